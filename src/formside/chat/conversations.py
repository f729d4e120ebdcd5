"""Stored conversations, with their runs and events. A run answers one prompt, and its row holds both."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from msgspec import Struct
from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    Column,
    Connection,
    Integer,
    Row,
    Table,
    Text,
    UniqueConstraint,
    and_,
    bindparam,
    func,
    insert,
    or_,
    select,
    update,
)

from formside import markdown
from formside.accounts.users import User
from formside.audit.log import AuditContext
from formside.audit.references import generate_reference
from formside.chat.designing.change import DESIGNER, DesignChange
from formside.chat.events import (
    Citation,
    Event,
    Feedback,
    Figure,
    Message,
    RunStatus,
    Snapshot,
    StatusMessage,
    ToolUse,
    answer_id,
    prompt_message,
)
from formside.chat.personal_values import list_values_to_mask
from formside.chat.proposals.proposal import Proposal
from formside.chat.turns import ToolStep, Turn
from formside.db import Json, Timestamp, metadata, new_id, now, owner_column
from formside.forms import access, policies
from formside.forms.runtime.evaluation import Values
from formside.forms.store import forms
from formside.i18n import _
from formside.problems import NotFound
from formside.providers.masking.placeholders import StoredPlaceholder
from formside.providers.messages import Picture
from formside.submissions import reading
from formside.tools.access import ToolSelection

REPLAY_PAGE = 500
_HISTORY_PAGE = 50
_ANSWER_PARTS = (
    "text",
    "reasoning",
    "notices",
    "tools",
    "sources",
    "unsupported",
    "proposals",
    "outputs",
    "targets",
    "feedback",
)


class Conversation(Struct, frozen=True):
    id: str
    form: str | None
    form_version: int | None  # the latest that is published
    is_form_online: bool | None
    version: int | None  # a preview follows the draft
    control: str | None
    submission_id: str | None  # that a reviewer's chat is about
    agent_id: str | None  # in place of a form's control
    provider: str | None  # which of the agent's
    title: str | None  # None keeps it off the Chat page
    documents: tuple[str, ...]  # attached so far, and sent as text
    reference: str
    is_markdown: bool
    persists: bool
    first_values: Values
    personal: tuple[str, ...]  # the values marked so in any audited or masked turn: a later one can repeat them
    selection: ToolSelection
    allowed: tuple[tuple[str, str], ...]  # each server and tool that the user has allowed for this conversation
    sequence: int
    active_run: str | None

    def values_to_mask(self, user: User) -> dict[str, str]:
        """Give the values that the audit log must not show, each with its label."""
        return list_values_to_mask(user, self.personal)


conversations = Table(
    "conversations",
    metadata,
    Column("id", Text, primary_key=True),
    owner_column("user_id", "users.id", index=True),
    owner_column("form_id", "forms.id", index=True, nullable=True),
    Column("version", Integer),
    Column("control", Text),
    Column("submission_id", Text, index=True),
    owner_column("agent_id", "agents.id", index=True, nullable=True),
    Column("provider", Text),
    Column("title", Text),
    Column("documents", Json(tuple[str, ...]), nullable=False),
    Column("reference", Text, nullable=False),
    Column("is_markdown", Boolean, nullable=False),
    Column("persists", Boolean, nullable=False),
    Column("first_values", Json(Values), nullable=False),
    Column("personal", Json(tuple[str, ...]), nullable=False),
    Column("placeholders", Json(tuple[StoredPlaceholder, ...])),
    Column("design_change", Json(DesignChange)),  # the last that the designer's Copilot has proposed
    Column("selection", Json(ToolSelection), nullable=False),
    Column("allowed", Json(tuple[tuple[str, str], ...]), nullable=False),
    Column("used", Timestamp, nullable=False, index=True),
    Column("sequence", BigInteger, nullable=False),
    # Only the active run may write, and only while its server keeps renewing the lease.
    Column("active_run", Text),
    Column("lease", Timestamp, index=True),
    Column("last_save", Text),  # a database can commit one and fail before it says so; the retry must then do nothing
)

runs = Table(
    "runs",
    metadata,
    Column("id", Text, primary_key=True),
    owner_column("conversation_id", "conversations.id"),
    Column("base_sequence", BigInteger, nullable=False),
    Column("client_id", Text),
    Column("state", Text, nullable=False),
    Column("error", Json(StatusMessage)),
    Column("prompt", Text, nullable=False),
    Column("attachments", Json(tuple[str, ...]), nullable=False),
    Column("pictures", Json(tuple[Picture, ...]), nullable=False),  # those that are sent as images
    Column("fill", Boolean, nullable=False),
    Column("filled_from", Json(tuple[str, ...])),  # the documents that Fill from document was given
    Column("preview_values", Json(Values)),  # those sent with a prompt to a draft, for Save as check
    Column("text", Text, nullable=False),
    Column("reasoning", Text, nullable=False),
    Column("notices", Json(tuple[StatusMessage, ...])),
    Column("tools", Json(tuple[ToolUse, ...])),  # as the user sees them
    Column("steps", Json(tuple[ToolStep, ...])),  # as the model does
    Column("decisions", Json(dict[str, str])),  # by call
    Column("sources", Json(tuple[Citation, ...])),
    Column("unsupported", Json(tuple[Figure, ...])),
    Column("proposals", Json(tuple[Proposal, ...])),
    Column("outputs", Json(dict[str, Any])),
    Column("targets", Json(dict[str, str])),  # of the outputs
    Column("feedback", Json(Feedback)),
    Column("audited", Json(AuditContext)),
    Column("sent", Json(dict[str, str])),  # for the audit log: what became known after the prompt, until the run ends
    UniqueConstraint("conversation_id", "base_sequence"),
    UniqueConstraint("conversation_id", "client_id"),
)

events = Table(
    "events",
    metadata,
    owner_column("conversation_id", "conversations.id", primary_key=True),
    Column("sequence", BigInteger, primary_key=True),
    Column("run", Text, nullable=False),
    Column("is_last", Boolean, nullable=False),
    Column("json", Text, nullable=False),
)

_COLUMNS = dict(conversations.c.items(), form=forms.c.key, form_version=forms.c.version, is_form_online=forms.c.online)
_OWN_CONVERSATION = (
    select(*(_COLUMNS[name] for name in Conversation.__struct_fields__))
    .outerjoin_from(conversations, forms)
    .where(conversations.c.id == bindparam("id"), conversations.c.user_id == bindparam("user"))
)
_HAS_ENDED_WELL = or_(runs.c.state == "complete", runs.c.state == "cancelled")  # IN is compiled again for each use
_ANSWERED_TURNS = (
    select(runs.c.base_sequence, runs.c.prompt, runs.c.text, runs.c.pictures, runs.c.steps, runs.c.sources)
    .where(runs.c.conversation_id == bindparam("id"), runs.c.base_sequence < bindparam("before"))
    # However a run ended, the model must know what its tools have done.
    .where(or_(and_(_HAS_ENDED_WELL, runs.c.text != ""), runs.c.steps.is_not(None)))
    .order_by(runs.c.base_sequence.desc())
    .limit(_HISTORY_PAGE)
)
_REPLAY = (
    select(*(events.c[name] for name in Event._fields))
    .where(events.c.conversation_id == bindparam("id"), events.c.sequence > bindparam("after"))
    .order_by(events.c.sequence)
    .limit(REPLAY_PAGE)
)
_CURSORS = (
    func.unnest(bindparam("ids", type_=ARRAY(Text)), bindparam("cursors", type_=ARRAY(BigInteger)))
    .table_valued("id", "cursor")
    .render_derived()
)
_NEW_EVENTS = (
    select(events.c.conversation_id, *(events.c[name] for name in Event._fields))
    .join(_CURSORS, events.c.conversation_id == _CURSORS.c.id)
    .where(events.c.sequence.between(_CURSORS.c.cursor + 1, _CURSORS.c.cursor + REPLAY_PAGE))
    .order_by(events.c.sequence)
)


def add(connection: Connection, user: User, /, **columns: object) -> Conversation:
    row = {"id": (conversation_id := new_id()), "user_id": user.id, "reference": generate_reference(), "used": now()}
    empty = {"documents": (), "personal": (), "selection": "all", "allowed": (), "sequence": 0}
    connection.execute(insert(conversations), row | empty | columns)
    return get(connection, user, conversation_id)


def find(connection: Connection, user: User, conversation_id: str) -> Conversation | None:
    query = _OWN_CONVERSATION.where(conversations.c.form_id == user.only_form) if user.only_form else _OWN_CONVERSATION
    if user.reaches_back_to:
        query = query.where(conversations.c.used >= user.reaches_back_to)
    row = connection.execute(query, {"id": conversation_id, "user": user.id}).first()
    if row and row.submission_id and not reading.is_staff_reader(connection, user, row.key, row.submission_id):
        return None
    if row and row.control == DESIGNER and not _is_editor(connection, user, conversation_id):
        return None
    return Conversation(*row) if row else None


def get(connection: Connection, user: User, conversation_id: str) -> Conversation:
    if conversation := find(connection, user, conversation_id):
        return conversation
    raise NotFound(_("There is no such conversation."), code="conversation_not_found")


def change(connection: Connection, conversation: Conversation, /, **columns: object) -> None:
    connection.execute(update(conversations).filter_by(id=conversation.id).values(columns))


def find_run_of_answer(
    connection: Connection, conversation: Conversation, message_id: str
) -> Row[*tuple[Any, ...]] | None:
    """Find the run that wrote an answer: its id, feedback, proposals and audit context."""
    run_id = message_id.partition("-")[0]
    query = select(*runs.c["id", "feedback", "proposals", "audited"]).filter_by(conversation_id=conversation.id)
    return connection.execute(query.filter_by(id=run_id)).first() if message_id == answer_id(run_id) else None


def load_snapshot(connection: Connection, conversation: Conversation) -> Snapshot:
    rows = _list_runs(connection, conversation)
    messages = []
    for run in rows:
        parts = {name: part for name in _ANSWER_PARTS if (part := getattr(run, name))}
        messages.append(prompt_message(run.id, run.prompt, run.attachments, fill=run.fill))
        messages.append(Message(id=answer_id(run.id), role="assistant", state=run.state, **parts))
    last = RunStatus(id=rows[-1].id, state=rows[-1].state, error=rows[-1].error) if rows else None
    turns = [Turn(run.prompt, run.text) for run in rows]
    shown = _build_properties(conversation, turns, as_html=conversation.is_markdown)
    return Snapshot(sequence=conversation.sequence, run=last, messages=messages, properties=shown)


def load_plain_properties(connection: Connection, conversation: Conversation) -> dict[str, str]:
    """Load the chat's properties as a text control or a prompt gets them."""
    turns = [Turn(run.prompt, run.text) for run in _list_runs(connection, conversation)]
    return _build_properties(conversation, turns, as_html=False)


def load_last_outputs(connection: Connection, user: User, conversation_id: str) -> dict[str, Any]:
    if not find(connection, user, conversation_id):
        return {}
    latest = select(runs.c.outputs).filter_by(conversation_id=conversation_id).order_by(runs.c.base_sequence.desc())
    return connection.scalar(latest.limit(1)) or {}


def load_placeholders(connection: Connection, conversation_id: str) -> tuple[StoredPlaceholder, ...]:
    return connection.scalar(select(conversations.c.placeholders).filter_by(id=conversation_id)) or ()


def iter_history(connection: Connection, conversation: Conversation) -> Iterator[Turn]:
    """Yield the answered turns, newest first. They are read as they are needed, so a long past costs nothing."""
    before = conversation.sequence
    while before:
        rows = connection.execute(_ANSWERED_TURNS, {"id": conversation.id, "before": before}).all()
        for _sequence, prompt, text, pictures, steps, sources in rows:
            yield Turn(prompt, text, pictures, steps or (), tuple(each.text for each in sources or ()))
        before = rows[-1].base_sequence if len(rows) == _HISTORY_PAGE else 0


def load_events(connection: Connection, conversation: Conversation, after: int) -> list[Event]:
    return [Event(*row) for row in connection.execute(_REPLAY, {"id": conversation.id, "after": after})]


def load_new_events(connection: Connection, cursors: Mapping[str, int]) -> dict[str, list[Event]]:
    """Load the events after a cursor, for many conversations in one query. It runs only on PostgreSQL."""
    found = defaultdict(list)
    for conversation_id, *event in connection.execute(
        _NEW_EVENTS, {"ids": list(cursors), "cursors": list(cursors.values())}
    ):
        found[conversation_id].append(Event(*event))
    return found


def _is_editor(connection: Connection, user: User, conversation_id: str) -> bool:
    form_id = connection.scalar(select(conversations.c.form_id).filter_by(id=conversation_id))
    return access.may_edit(user, policies.get(connection, form_id or ""))


def _list_runs(connection: Connection, conversation: Conversation) -> list[Any]:
    shown = select(*(column for column in runs.c if column.name not in ("steps", "audited", "sent")))
    return list(connection.execute(shown.filter_by(conversation_id=conversation.id).order_by(runs.c.base_sequence)))


def _build_properties(conversation: Conversation, turns: list[Turn], *, as_html: bool) -> dict[str, str]:
    answer: Callable[[str], str] = (
        markdown.to_html if as_html else markdown.to_text if conversation.is_markdown else str
    )
    prompt: Callable[[str], str] = markdown.to_paragraph if as_html else str
    response = next((answer(turn.answer) for turn in reversed(turns) if turn.answer), "")
    texts = (text for turn in turns for text in (prompt(turn.prompt), answer(turn.answer)) if text)
    whole = ("\n" if as_html else "\n\n").join(texts) if conversation.persists else response
    return {"prompt": turns[-1].prompt if turns else "", "response": response, "conversation": whole}
