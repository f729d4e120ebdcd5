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
from formside.i18n import _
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
    """Change the form as the posted decision says. The caller stores both.

    A button among the fields accepts only what the form still suggests: since it was drawn, the user may have typed
    into one of its fields, or replaced the file.
    """
    conversation_id = runtime.form_state.conversations.get(fields.get_text("control"), "")
    conversation = conversations.get(connection, user, conversation_id)
    values = serialization.parse(serialization.to_plain(runtime.values_for_chats()), Values)
    posted = serialization.parse(serialization.read_json(fields.get_raw("decision").encode()), ProposalDecision)
    message, positions = fields.get_text("message"), posted.positions
    if posted.decision == "accepted" and fields.get_text("from") == "fields":
        suggestions = load_suggestions(connection, user, runtime, None)
        positions = tuple(each for each in positions if suggestions.is_shown(message, each))
    request = structs.replace(posted, positions=positions, values=values, client_id=None)
    evaluated = EvaluatedForm(runtime.definition, values, runtime.context)
    planned = decisions.plan_decision(connection, conversation, message, request, evaluated)
    withdrawn = set(posted.positions) - set(positions)
    _report_withdrawn(runtime, [each for position, each in enumerate(planned.before) if position in withdrawn])

    for position in planned.decided:
        if request.decision == "accepted":
            _enter(runtime, conversation_id, planned.result.proposals[position])
        elif planned.before[position].state == "accepted":
            _take_back(runtime, conversation_id, planned.before[position], planned.result)
    return planned


def _report_withdrawn(runtime: FormRuntime, proposals: list[Proposal]) -> None:
    if labels := dict.fromkeys(each.label for each in proposals if each.state != "accepted"):
        runtime.failures.append(_("Not filled in, since the form has changed: %(labels)s", labels=", ".join(labels)))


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
