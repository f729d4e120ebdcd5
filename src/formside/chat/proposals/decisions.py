"""Accepts, rejects and undoes proposals. Decisions are stored, so a submission can say what came from the Copilot."""

from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, structs
from sqlalchemy import Connection, Row, select, update

from formside.accounts import users
from formside.accounts.users import User
from formside.audit import log
from formside.chat import conversations
from formside.chat.conversations import Conversation, runs
from formside.chat.proposals.form_changes import FormChanges, find_blocked, require_fillable
from formside.chat.proposals.proposal import Decision, Proposal, build_audit_record
from formside.chat.request import form_context
from formside.db import Database, for_update
from formside.db.optimistic import Outdated, retry_if_outdated
from formside.forms.runtime.context import require_unchanged
from formside.forms.runtime.evaluation import EvaluatedForm, ExpressionContext, Values
from formside.forms.runtime.form_states import AcceptedProposal
from formside.forms.versions import FormAtVersion
from formside.i18n import _
from formside.problems import FieldError, Invalid, NotFound
from formside.serialization import JsonStruct, Title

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
    client_id: Title | None = None  # with the same one, a decision whose reply was lost gives its values again


class DecisionResult(JsonStruct, frozen=True):
    proposals: tuple[Proposal, ...]
    values: dict[str, Any]  # the controls to set
    defaults: tuple[str, ...] = ()  # those of them that follow their default again


class PlannedDecision(NamedTuple):
    """A decision that has been worked out, and is not stored yet."""

    conversation_id: str
    message_id: str
    request: ProposalDecision
    before: tuple[Proposal, ...]
    decided: list[int]  # the positions of those whose state changes
    result: DecisionResult


async def decide(
    db: Database, user: User, conversation_id: str, message_id: str, request: ProposalDecision
) -> DecisionResult:
    """Accept, reject or undo proposals. One that is already in that state is skipped, so no row is added twice."""

    def plan(connection: Connection) -> tuple[FormAtVersion, ExpressionContext, PlannedDecision]:
        conversation = conversations.get(connection, user, conversation_id)
        _get_run(connection, conversation, message_id, request)  # its refusals come first
        opened, _chat = form_context.load_chat_control(connection, user, conversation)
        values = structs.replace(request.values or conversation.first_values, conversations={})
        evaluated = form_context.evaluate_form(connection, user, opened, values)
        return opened, evaluated.context, plan_decision(connection, conversation, message_id, request, evaluated)

    def store(
        connection: Connection, opened: FormAtVersion, context: ExpressionContext, planned: PlannedDecision
    ) -> DecisionResult:
        users.lock(connection, user)
        require_unchanged(connection, user, opened, context)
        store_decision(connection, user, planned)
        return planned.result

    async def attempt() -> DecisionResult:
        return await db.write(store, *await db.compute(plan))

    return await retry_if_outdated(attempt, queue=conversation_id)


def plan_decision(
    connection: Connection,
    conversation: Conversation,
    message_id: str,
    request: ProposalDecision,
    evaluated: EvaluatedForm,
) -> PlannedDecision:
    """Work out what a decision does to the proposals and to the form's values."""
    run = _get_run(connection, conversation, message_id, request)
    proposals, changes, decision = list(run.proposals), FormChanges(evaluated), request.decision
    chosen = sorted(set(request.positions), reverse=decision == "undone")
    undecided = [at for at in chosen if decision in _MAY_BECOME[proposals[at].state]]
    if decision == "accepted":
        others = [
            each
            for row in _load_proposals(connection, [conversation.id])
            if row.id != run.id
            for each in row.proposals
            if each.state == "accepted"
        ]
        undecided = _filter_acceptable(evaluated, proposals, undecided, others, has_values=request.values is not None)

    for position in chosen:
        proposal = proposals[position]
        is_repeated = bool(request.client_id) and (proposal.client_id, proposal.state) == (request.client_id, decision)
        if position in undecided:
            changes_form = "accepted" in (decision, proposal.state)
            proposal = changes.note_replaced(proposal) if decision == "accepted" else proposal
            proposals[position] = structs.replace(
                proposal, state=decision, is_blocked=False, client_id=request.client_id if changes_form else None
            )
        else:
            changes_form = is_repeated
        if changes_form and decision == "accepted":
            changes.enter(proposal)
        elif changes_form:
            changes.undo(proposal)
    result = DecisionResult(tuple(proposals), changes.values, tuple(changes.defaults))
    return PlannedDecision(conversation.id, message_id, request, run.proposals, undecided, result)


def store_decision(connection: Connection, user: User, planned: PlannedDecision) -> None:
    """Store and audit a decision. Raises `Outdated` if the proposals have changed since it was planned."""
    conversation = conversations.get(connection, user, planned.conversation_id)
    # Lock the conversation, as saving a run does.
    connection.execute(for_update(select(conversations.conversations.c.id).filter_by(id=conversation.id)))
    run = _get_run(connection, conversation, planned.message_id, planned.request)
    if run.proposals != planned.before:
        raise Outdated
    proposals = planned.result.proposals
    connection.execute(update(runs).filter_by(id=run.id).values(proposals=proposals))
    if run.audited and planned.decided:
        audited = structs.replace(run.audited, known=conversation.values_to_mask(user))
        decided = [proposals[position] for position in planned.decided]
        log.record(connection, audited, build_audit_record(planned.request.decision, decided, among=proposals))


def list_accepted(connection: Connection, chats: Iterable[Conversation]) -> dict[str, list[AcceptedProposal]]:
    """List the accepted proposals of each conversation, oldest first."""
    found: dict[str, list[AcceptedProposal]] = {chat.id: [] for chat in chats}
    for run in _load_proposals(connection, list(found)) if found else ():
        found[run.conversation_id] += (each.to_accepted() for each in run.proposals if each.state == "accepted")
    return found


def _filter_acceptable(
    evaluated: EvaluatedForm,
    proposals: list[Proposal],
    positions: list[int],
    others: list[Proposal],
    *,
    has_values: bool,
) -> list[int]:
    """Give the positions that can be accepted now, and mark in `proposals` why the others cannot.

    Without the form's present values, nothing is known to be hidden.
    """
    form = FormChanges(evaluated)
    passed: dict[int, Proposal] = {}
    for position in positions:
        require_fillable(evaluated, proposal := proposals[position])
        siblings = [each for at, each in enumerate(proposals) if at < position or each.state == "accepted"]
        if proposal.is_row and form.has_row(proposal, siblings, others):
            proposals[position] = structs.replace(proposal, is_held=True)
        else:
            passed[position] = proposal
    for position in find_blocked(evaluated, passed) if has_values else ():
        proposals[position] = structs.replace(passed.pop(position), is_blocked=True)
    return list(passed)


def _load_proposals(connection: Connection, conversation_ids: list[str]) -> Iterable[Row[*tuple[Any, ...]]]:
    """Load the runs that made proposals, oldest first."""
    query = select(*runs.c["id", "conversation_id", "proposals"]).where(
        runs.c.conversation_id.in_(conversation_ids), runs.c.proposals.is_not(None)
    )
    return connection.execute(query.order_by(runs.c.base_sequence)).all()


def _get_run(
    connection: Connection, conversation: Conversation, message_id: str, request: ProposalDecision
) -> Row[*tuple[Any, ...]]:
    run = conversations.find_run_of_answer(connection, conversation, message_id)
    if not (run and run.proposals):
        raise NotFound(_("There is no such proposal."))
    if not set(request.positions) <= set(range(len(run.proposals))):
        raise Invalid(FieldError("positions", _("There is no such proposal.")))
    return run
