"""What the user makes of proposals. The server keeps it, so a submission can say what came from the Copilot."""

from collections.abc import Iterable
from typing import Annotated, Any

from msgspec import Meta, structs
from sqlalchemy import Connection, Row, select, update

from formside import serialization
from formside.accounts import users
from formside.accounts.users import User
from formside.audit import log
from formside.chat import conversations
from formside.chat.conversations import Conversation, runs
from formside.chat.proposals.proposal import Decision, Proposal, build_audit_record
from formside.chat.request import form_context
from formside.db import Database, for_update
from formside.db.optimistic import retry_if_outdated
from formside.forms.design import copilot_access
from formside.forms.runtime.context import require_unchanged
from formside.forms.runtime.evaluation import EvaluatedForm, Values
from formside.forms.runtime.form_states import AcceptedProposal
from formside.forms.versions import FormAtVersion
from formside.i18n import _
from formside.problems import Conflict, FieldError, Invalid, NotFound
from formside.serialization import JsonStruct

_MAY_BECOME = {
    "proposed": ("accepted", "rejected"),
    "undone": ("accepted", "rejected"),
    "accepted": ("undone",),
    "rejected": ("undone",),
}


class ProposalDecision(JsonStruct, frozen=True):
    decision: Decision
    positions: Annotated[tuple[int, ...], Meta(max_length=2000)]  # in the message's `proposals`
    values: Values | None = None  # the form's, as they are now


class DecisionResult(JsonStruct, frozen=True):
    proposals: tuple[Proposal, ...]
    values: dict[str, Any]  # the controls to set


async def decide(
    db: Database, user: User, conversation_id: str, message_id: str, request: ProposalDecision
) -> DecisionResult:
    """Accept, reject or undo proposals. One that is already in that state is skipped, so no row is added twice."""

    def evaluate(connection: Connection) -> tuple[FormAtVersion, EvaluatedForm]:
        conversation = conversations.get(connection, user, conversation_id)
        _get_run(connection, conversation, message_id, request)  # its refusals come first
        opened, _chat = form_context.load_chat_control(connection, user, conversation)
        values = structs.replace(request.values or conversation.first_values, conversations={})
        return opened, form_context.evaluate_form(connection, user, opened, values)

    async def attempt() -> DecisionResult:
        opened, evaluated = await db.read(evaluate)
        return await db.write(
            _store_decision, user, conversation_id, message_id, request, opened=opened, evaluated=evaluated
        )

    return await retry_if_outdated(attempt)


def _get_run(
    connection: Connection, conversation: Conversation, message_id: str, request: ProposalDecision
) -> Row[*tuple[Any, ...]]:
    run = conversations.find_run_of_answer(connection, conversation, message_id)
    if not (run and run.proposals):
        raise NotFound(_("There is no such proposal."))
    if not set(request.positions) <= set(range(len(run.proposals))):
        raise Invalid(FieldError("positions", _("There is no such proposal.")))
    return run


def _store_decision(
    connection: Connection,
    user: User,
    conversation_id: str,
    message_id: str,
    request: ProposalDecision,
    *,
    opened: FormAtVersion,
    evaluated: EvaluatedForm,
) -> DecisionResult:
    users.lock(connection, user)
    require_unchanged(connection, user, opened, evaluated.context)
    conversation = conversations.get(connection, user, conversation_id)
    # Lock the conversation, as saving a run does.
    connection.execute(for_update(select(conversations.conversations.c.id).filter_by(id=conversation.id)))
    run = _get_run(connection, conversation, message_id, request)

    form = _FormValues(evaluated, request.values or conversation.first_values)
    proposals, decided = list(run.proposals), []
    for position in sorted(set(request.positions), reverse=request.decision == "undone"):
        proposal = proposals[position]
        if request.decision not in _MAY_BECOME[proposal.state]:
            continue
        if request.decision == "accepted":
            proposal = structs.replace(proposal, replaced=form.enter(proposal))
        elif proposal.state == "accepted":
            form.undo(proposal)
        proposals[position] = structs.replace(proposal, state=request.decision)
        decided.append(proposal)
    connection.execute(update(runs).filter_by(id=run.id).values(proposals=tuple(proposals)))
    if run.audited and decided:
        audited = structs.replace(run.audited, known=conversation.values_to_mask(user))
        log.record(connection, audited, build_audit_record(request.decision, decided, among=proposals))
    return DecisionResult(tuple(proposals), form.changes)


def list_accepted(connection: Connection, chats: Iterable[Conversation]) -> dict[str, list[AcceptedProposal]]:
    """List the accepted proposals of each conversation, oldest first."""
    found: dict[str, list[AcceptedProposal]] = {chat.id: [] for chat in chats}
    query = select(runs.c.conversation_id, runs.c.proposals).where(
        runs.c.conversation_id.in_(found), runs.c.proposals.is_not(None)
    )
    for conversation_id, proposals in connection.execute(query.order_by(runs.c.base_sequence)) if found else ():
        found[conversation_id] += (
            AcceptedProposal(each.control, each.value, each.verified) for each in proposals if each.state == "accepted"
        )
    return found


class _FormValues:
    """The form's values as JSON, with the changes that a decision makes."""

    def __init__(self, evaluated: EvaluatedForm, values: Values) -> None:
        self._evaluated = evaluated
        self._given = values.controls
        self.changes: dict[str, Any] = {}

    def enter(self, proposal: Proposal) -> Any:
        """Put a proposal into the form, and give the value that it replaces."""
        name = proposal.control
        definition = self._evaluated.definition
        repeat = definition.repeats.get(name)
        # A draft can change under its preview.
        if name not in copilot_access.fillable_controls(definition) or bool(repeat) != proposal.is_row:
            raise Conflict(_("The form no longer has “%(label)s”.", label=proposal.label))
        if not repeat:
            replaced, self.changes[name] = self._current_value(name), proposal.value
            return replaced
        if len(rows := copilot_access.drop_blank_rows(self._current_value(name) or [])) >= repeat.max_rows:
            raise Conflict(repeat.describe_row_limit())
        self.changes[name] = [*rows, proposal.value]
        return None

    def undo(self, proposal: Proposal) -> None:
        """Take a proposal out of the form again, unless the user has typed over it."""
        name = proposal.control
        if name not in self._evaluated.definition.placed:
            return
        held = self._current_value(name)
        if not proposal.is_row:
            if held in (proposal.value, proposal.replaced):  # the second, where a site does not hand its values back
                self.changes[name] = proposal.replaced
        elif (position := copilot_access.find_row(proposal.value, held or [])) is not None:
            self.changes[name] = [*held[:position], *held[position + 1 :]]

    def _current_value(self, name: str) -> Any:
        """Give a control's value. A hidden one has none after evaluation, but keeps what was typed."""
        if name in self.changes:
            return self.changes[name]
        state = self._evaluated.control_state(name)
        given = self._given.get(name) if not state.visible else state.given_rows or state.value
        return serialization.to_plain(given)
