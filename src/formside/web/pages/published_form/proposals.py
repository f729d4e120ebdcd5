"""Proposals on a form's own page. One transaction stores a decision on them and the values that it changes."""

from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.users import User
from formside.chat import conversations
from formside.chat.proposals import decisions, review
from formside.chat.proposals.decisions import DecisionResult, PlannedDecision, ProposalDecision
from formside.chat.proposals.proposal import Proposal
from formside.forms.runtime import accepted_proposals
from formside.forms.runtime.evaluation import EvaluatedForm, Values
from formside.forms.runtime.interaction import FormRuntime
from formside.web.form_fields import FormFields
from formside.web.pages.published_form.suggestions import FormSuggestions


def load_suggestions(
    connection: Connection, user: User, runtime: FormRuntime, decision: PlannedDecision | None
) -> FormSuggestions:
    reviews = []
    for chat in runtime.definition.chats:
        if chat.fill and runtime.evaluated.control_state(chat.name).visible:
            conversation = conversations.find(connection, user, runtime.form_state.conversations.get(chat.name, ""))
            reviews.append(review.load_review(connection, user, chat, conversation, runtime.evaluated, decision))
    return FormSuggestions(runtime, reviews)


def apply_decision(connection: Connection, user: User, runtime: FormRuntime, fields: FormFields) -> PlannedDecision:
    """Change the form as the posted decision says. The caller stores both."""
    conversation_id = runtime.form_state.conversations.get(fields.get_text("control"), "")
    conversation = conversations.get(connection, user, conversation_id)
    values = serialization.parse(serialization.to_plain(runtime.values_for_chats()), Values)
    posted = serialization.parse(serialization.read_json(fields.get_raw("decision").encode()), ProposalDecision)
    request = structs.replace(posted, values=values, client_id=None)
    evaluated = EvaluatedForm(runtime.definition, values, runtime.context)
    planned = decisions.plan_decision(connection, conversation, fields.get_text("message"), request, evaluated)

    for position in planned.decided:
        if request.decision == "accepted":
            _enter(runtime, conversation_id, planned.result.proposals[position])
        elif planned.before[position].state == "accepted":
            _take_back(runtime, conversation_id, planned.before[position], planned.result)
    return planned


def _enter(runtime: FormRuntime, conversation_id: str, proposal: Proposal) -> None:
    if proposal.fills_own_row:
        accepted_proposals.accept_cells(runtime, conversation_id, proposal.to_accepted(), proposal.entered_cells)
    else:
        accepted_proposals.accept(runtime, conversation_id, proposal.to_accepted())


def _take_back(runtime: FormRuntime, conversation_id: str, proposal: Proposal, result: DecisionResult) -> None:
    if proposal.fills_own_row:
        cells, replaced = proposal.entered_cells, proposal.replaced or {}
        accepted_proposals.take_back_cells(runtime, conversation_id, proposal.to_accepted(), cells, replaced)
        return
    accepted_proposals.take_back(runtime, conversation_id, proposal.to_accepted())
    if proposal.control in result.defaults:
        runtime.restore_default(proposal.control)
    elif proposal.control in result.values and not proposal.is_row:
        runtime.enter_values({proposal.control: proposal.replaced})
