"""What the user makes of proposals. The server keeps it, so a submission can say what came from the Copilot."""

from collections.abc import Iterable
from typing import Annotated, Any

from msgspec import Meta, structs
from sqlalchemy import Connection, select, update

from formside import shapes
from formside.accounts import users
from formside.accounts.users import User
from formside.audit import log
from formside.chat import conversations, surroundings
from formside.chat.conversations import Conversation, runs
from formside.chat.proposals.proposal import Decision, Proposal, note
from formside.db import locked
from formside.forms import copilot
from formside.forms.controls import Repeat
from formside.forms.credits import Accepted
from formside.forms.sheet import Sheet, Values
from formside.i18n import _
from formside.problems import Conflict, Fault, Invalid, NotFound
from formside.shapes import Shape

_MAY_BECOME = {
    "proposed": ("accepted", "rejected"),
    "undone": ("accepted", "rejected"),
    "accepted": ("undone",),
    "rejected": ("undone",),
}


class Verdict(Shape, frozen=True):
    decision: Decision
    positions: Annotated[tuple[int, ...], Meta(max_length=2000)]  # in the message's `proposals`
    values: Values | None = None  # the form's, as they are now


class Settled(Shape, frozen=True):
    proposals: tuple[Proposal, ...]
    values: dict[str, Any]  # the controls to set


def decide(connection: Connection, user: User, conversation_id: str, message_id: str, verdict: Verdict) -> Settled:
    """A proposal that is already decided so is passed over, and so a repeated request adds no second row."""
    users.lock(connection, user)
    conversation = conversations.get(connection, user, conversation_id)
    connection.execute(locked(select(conversations.conversations.c.id).filter_by(id=conversation.id)))  # as a save does
    run = conversations.run_of_answer(connection, conversation, message_id)
    if not (run and run.proposals):
        raise NotFound(_("There is no such proposal."))
    if not set(verdict.positions) <= set(range(len(run.proposals))):
        raise Invalid(Fault("positions", _("There is no such proposal.")))

    opened, _chat = surroundings.control_of(connection, user, conversation)
    values = verdict.values or conversation.first_values
    form = _Form(surroundings.sheet_for(connection, user, opened, structs.replace(values, conversations={})), values)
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
        audited = structs.replace(run.audited, known=conversation.to_mask(user))
        log.record(connection, audited, note(verdict.decision, decided, among=proposals))
    return Settled(tuple(proposals), form.changes)


def accepted(connection: Connection, chats: Iterable[Conversation]) -> dict[str, list[Accepted]]:
    """By conversation, oldest first."""
    found: dict[str, list[Accepted]] = {chat.id: [] for chat in chats}
    query = select(runs.c.conversation_id, runs.c.proposals).where(
        runs.c.conversation_id.in_(found), runs.c.proposals.is_not(None)
    )
    for conversation_id, proposals in connection.execute(query.order_by(runs.c.base_sequence)) if found else ():
        found[conversation_id] += (
            Accepted(each.control, each.value, each.verified) for each in proposals if each.state == "accepted"
        )
    return found


class _Form:
    """The form's values as JSON, with the changes that a decision makes."""

    def __init__(self, sheet: Sheet, values: Values) -> None:
        self._sheet = sheet
        self._given = values.controls
        self.changes: dict[str, Any] = {}

    def enter(self, proposal: Proposal) -> Any:
        """Gives what it replaces."""
        name = proposal.control
        control = copilot.fillable(self._sheet.definition).get(name)
        if not control or isinstance(control, Repeat) != proposal.is_row:  # a draft can change under its preview
            raise Conflict(_("The form no longer has “%(label)s”.", label=proposal.label))
        if not isinstance(control, Repeat):
            replaced, self.changes[name] = self._held(name), proposal.value
            return replaced
        if len(rows := copilot.begun(self._held(name) or [])) >= control.max_rows:
            raise Conflict(_("There can be up to %(limit)d rows.", limit=control.max_rows))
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
        elif (position := copilot.position_of(proposal.value, held or [])) is not None:
            self.changes[name] = [*held[:position], *held[position + 1 :]]

    def _held(self, name: str) -> Any:
        """A hidden control has no value in the sheet, but keeps what was typed."""
        if name in self.changes:
            return self.changes[name]
        cell = self._sheet.cell(name)
        given = self._given.get(name) if not cell.visible else cell.given_rows or cell.value
        return shapes.to_plain(given)
