"""What the user makes of proposals. The server keeps it, so a submission can say what came from the Copilot."""

from collections.abc import Iterable
from typing import Annotated, Any

from msgspec import Meta, structs
from sqlalchemy import Connection, select, update

from formside import serialization
from formside.accounts import users
from formside.accounts.users import User
from formside.audit import log
from formside.chat import conversations
from formside.chat.conversations import Conversation, runs
from formside.chat.proposals.proposal import Decision, Proposal, build_audit_record
from formside.chat.request import form_context
from formside.db import for_update
from formside.forms.controls import Repeat
from formside.forms.design import copilot_access
from formside.forms.runtime.evaluation import EvaluatedForm, Values
from formside.forms.runtime.form_states import AcceptedProposal
from formside.i18n import _, ngettext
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


def decide(
    connection: Connection, user: User, conversation_id: str, message_id: str, verdict: ProposalDecision
) -> DecisionResult:
    """A proposal that is already decided so is passed over, and so a repeated request adds no second row."""
    users.lock(connection, user)
    conversation = conversations.get(connection, user, conversation_id)
    connection.execute(
        for_update(select(conversations.conversations.c.id).filter_by(id=conversation.id))
    )  # as a save does
    run = conversations.find_run_of_answer(connection, conversation, message_id)
    if not (run and run.proposals):
        raise NotFound(_("There is no such proposal."))
    if not set(verdict.positions) <= set(range(len(run.proposals))):
        raise Invalid(FieldError("positions", _("There is no such proposal.")))

    opened, _chat = form_context.load_chat_control(connection, user, conversation)
    values = verdict.values or conversation.first_values
    form = _Form(
        form_context.evaluate_form(connection, user, opened, structs.replace(values, conversations={})), values
    )
    proposals, decided = list(run.proposals), []
    for position in sorted(set(verdict.positions), reverse=verdict.decision == "undone"):
        proposal = proposals[position]
        if verdict.decision not in _MAY_BECOME[proposal.state]:
            continue
        if verdict.decision == "accepted":
            proposal = structs.replace(proposal, replaced=form.enter(proposal))
        elif proposal.state == "accepted":
            form.take_back(proposal)
        proposals[position] = structs.replace(proposal, state=verdict.decision)
        decided.append(proposal)
    connection.execute(update(runs).filter_by(id=run.id).values(proposals=tuple(proposals)))
    if run.audited and decided:
        audited = structs.replace(run.audited, known=conversation.values_to_mask(user))
        log.record(connection, audited, build_audit_record(verdict.decision, decided, among=proposals))
    return DecisionResult(tuple(proposals), form.changes)


def list_accepted(connection: Connection, chats: Iterable[Conversation]) -> dict[str, list[AcceptedProposal]]:
    """By conversation, oldest first."""
    found: dict[str, list[AcceptedProposal]] = {chat.id: [] for chat in chats}
    query = select(runs.c.conversation_id, runs.c.proposals).where(
        runs.c.conversation_id.in_(found), runs.c.proposals.is_not(None)
    )
    for conversation_id, proposals in connection.execute(query.order_by(runs.c.base_sequence)) if found else ():
        found[conversation_id] += (
            AcceptedProposal(each.control, each.value, each.verified) for each in proposals if each.state == "accepted"
        )
    return found


class _Form:
    """The form's values as JSON, with the changes that a decision makes."""

    def __init__(self, evaluated: EvaluatedForm, values: Values) -> None:
        self._sheet = evaluated
        self._given = values.controls
        self.changes: dict[str, Any] = {}

    def enter(self, proposal: Proposal) -> Any:
        """Gives what it replaces."""
        name = proposal.control
        control = copilot_access.fillable_controls(self._sheet.definition).get(name)
        if not control or isinstance(control, Repeat) != proposal.is_row:  # a draft can change under its preview
            raise Conflict(_("The form no longer has “%(label)s”.", label=proposal.label))
        if not isinstance(control, Repeat):
            replaced, self.changes[name] = self._held(name), proposal.value
            return replaced
        if len(rows := copilot_access.drop_blank_rows(self._held(name) or [])) >= control.max_rows:
            raise Conflict(
                ngettext("There can be up to %(num)s row.", "There can be up to %(num)s rows.", control.max_rows)
            )
        self.changes[name] = [*rows, proposal.value]
        return None

    def take_back(self, proposal: Proposal) -> None:
        """What the user has typed over it since stays."""
        name = proposal.control
        if name not in self._sheet.definition.placed:
            return
        held = self._held(name)
        if not proposal.is_row:
            if held in (proposal.value, proposal.replaced):  # the second, where a site does not hand its values back
                self.changes[name] = proposal.replaced
        elif (position := copilot_access.find_row(proposal.value, held or [])) is not None:
            self.changes[name] = [*held[:position], *held[position + 1 :]]

    def _held(self, name: str) -> Any:
        """A hidden control has no value in the sheet, but keeps what was typed."""
        if name in self.changes:
            return self.changes[name]
        cell = self._sheet.control_state(name)
        given = self._given.get(name) if not cell.visible else cell.given_rows or cell.value
        return serialization.to_plain(given)
