"""Decisions on proposals that are made on a form's own page. One transaction stores the decision and the values."""

from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.users import User
from formside.chat import conversations
from formside.chat.proposals import decisions
from formside.chat.proposals.decisions import PlannedDecision, ProposalDecision
from formside.forms.runtime import accepted_proposals
from formside.forms.runtime.evaluation import EvaluatedForm, Values
from formside.forms.runtime.interaction import FormRuntime
from formside.web.form_fields import FormFields


def apply_decision(connection: Connection, user: User, runtime: FormRuntime, fields: FormFields) -> PlannedDecision:
    """Change the form as the posted decision says. The caller stores both."""
    conversation_id = runtime.form_state.conversations.get(fields.get_text("control"), "")
    conversation = conversations.get(connection, user, conversation_id)
    values = serialization.parse(serialization.to_plain(runtime.values_for_chats()), Values)
    posted = serialization.parse(serialization.read_json(fields.get_raw("decision").encode()), ProposalDecision)
    request = structs.replace(posted, values=values, client_id=None)
    evaluated = EvaluatedForm(runtime.definition, values, runtime.context)
    planned = decisions.plan_decision(connection, conversation, fields.get_text("message"), request, evaluated)

    for proposal in (planned.before[position] for position in planned.decided):
        if request.decision == "accepted":
            accepted_proposals.accept(runtime, conversation_id, proposal.to_accepted())
        elif proposal.state == "accepted":
            accepted_proposals.take_back(runtime, conversation_id, proposal.to_accepted())
            if proposal.control in planned.result.defaults:
                runtime.restore_default(proposal.control)
            elif proposal.control in planned.result.values and not proposal.is_row:
                runtime.enter_values({proposal.control: proposal.replaced})
    return planned
