"""A run's life in the database: its start, its lease, and its end when its own server cannot give it one."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Annotated, NamedTuple

from msgspec import Meta
from sqlalchemy import Connection, bindparam, delete, insert, select, update

from formside.accounts import users
from formside.accounts.users import User
from formside.audit.log import AuditContext, ChatRecord
from formside.chat.conversations import Conversation, conversations, runs
from formside.chat.events import (
    Change,
    Event,
    Message,
    RunChange,
    RunState,
    StatusMessage,
    WholeMessage,
    answer_id,
    number_events,
    prompt_message,
)
from formside.chat.history import as_title
from formside.chat.request.prompt_context import PromptContext
from formside.chat.run import saves
from formside.chat.run.saves import ADD_EVENTS, UPDATE_CONVERSATION, Run, RunSave, event_rows
from formside.db import for_update, new_id, notify, now
from formside.forms.runtime.evaluation import Values
from formside.i18n import N_, _
from formside.serialization import JsonStruct, Title

MAX_PROMPT = 100_000
MAX_ATTACHMENTS = 4
LEASE = timedelta(seconds=6)

_ADD_RUN = insert(runs).values(state="running", text="", reasoning="")
_BY_CLIENT_ID = select(runs.c.id, runs.c.base_sequence).where(
    runs.c.conversation_id == bindparam("conversation"), runs.c.client_id == bindparam("client")
)


class Prompt(JsonStruct, frozen=True):
    text: Annotated[str, Meta(max_length=MAX_PROMPT, pattern=r"\S", description=N_("Write a message first."))]
    values: Values | None = None  # without them, those that the conversation began with
    attachments: Annotated[tuple[str, ...], Meta(max_length=MAX_ATTACHMENTS)] = ()
    client_id: Title | None = None
    fill: bool = False  # Fill from document: the text is only shown
    refuse_if_audited: bool = False  # from a window that shows no audit notice


class NewRun(NamedTuple):
    """A prompt with an empty answer, as it will be stored."""

    conversation: Conversation
    run: Run
    events: list[Event]
    row: dict[str, object]
    changed_columns: dict[str, object]  # of its conversation


def build_new_run(
    conversation: Conversation, prompt: Prompt, context: PromptContext, audited: AuditContext | None
) -> NewRun:
    run, attachments = Run(new_id(), conversation.id, conversation.sequence), tuple(dict.fromkeys(prompt.attachments))
    opening: list[Change] = [
        RunChange(state="running"),
        WholeMessage(message=prompt_message(run.id, prompt.text, attachments, fill=prompt.fill)),
        WholeMessage(message=Message(id=answer_id(run.id), role="assistant", state="running")),
    ]
    first_events = number_events(opening, run.id, run.base_sequence)
    row = {
        "id": run.id,
        "conversation_id": conversation.id,
        "base_sequence": run.base_sequence,
        "client_id": prompt.client_id,
        "prompt": prompt.text,
        "attachments": attachments,
        "pictures": context.attached,
        "fill": prompt.fill,
        "filled_from": tuple(document.id for document in context.documents) if prompt.fill else None,
        "preview_values": prompt.values if conversation.form and not conversation.version else None,
        "audited": audited,
    }
    changed = {
        "active_run": run.id,
        "sequence": first_events[-1].sequence,
        "documents": tuple(document.id for document in context.to_read if document not in context.sources),
        "title": as_title(prompt.text) if conversation.title == "" else conversation.title,
        "personal": conversation.personal,
    }
    return NewRun(conversation, run, first_events, row, changed)


def add(connection: Connection, new_runs: Sequence[NewRun]) -> None:
    """Store runs, and give each its conversation's lease."""
    times = {"used": now(), "lease": now() + LEASE}
    connection.execute(_ADD_RUN, [new.row for new in new_runs])
    connection.execute(ADD_EVENTS, [row for new in new_runs for row in event_rows(new.run, new.events)])
    connection.execute(
        UPDATE_CONVERSATION, [{"target": new.conversation.id, **new.changed_columns, **times} for new in new_runs]
    )
    notify.send(connection, [new.conversation.id for new in new_runs])


def find(connection: Connection, conversation: Conversation, client_id: str | None) -> Run | None:
    row = (
        client_id and connection.execute(_BY_CLIENT_ID, {"conversation": conversation.id, "client": client_id}).first()
    )
    return Run(row.id, conversation.id, row.base_sequence) if row else None


def renew_leases(connection: Connection, own_runs: Collection[Run]) -> set[str]:
    """Extend the leases of this server's runs. Gives those that have not been ended from outside."""
    held = select(conversations.c.id).where(conversations.c.id.in_([run.conversation for run in own_runs]))
    held = for_update(
        held.where(conversations.c.active_run.in_([run.id for run in own_runs])).order_by(conversations.c.id)
    )
    renewal = update(conversations).where(conversations.c.id.in_(held)).values(lease=now() + LEASE)
    return set(connection.scalars(renewal.returning(conversations.c.active_run)))


def clear(connection: Connection, user: User, conversation_id: str) -> None:
    users.lock(connection, user)
    force_end(connection, conversation_id, "cancelled")  # one that started a moment ago
    connection.execute(delete(conversations).filter_by(id=conversation_id))


def cancel_all(connection: Connection, **owner: str) -> None:
    """End the runs of a `form_id`, an `agent_id` or a `user_id`."""
    answering = select(conversations.c.id).filter_by(**owner).where(conversations.c.lease.is_not(None))
    for conversation_id in connection.scalars(for_update(answering.order_by(conversations.c.id))).all():
        force_end(connection, conversation_id, "cancelled")


def list_abandoned(connection: Connection, lapsed_by: datetime) -> list[str]:
    """List the conversations whose run has lost its server."""
    return list(connection.scalars(select(conversations.c.id).where(conversations.c.lease < lapsed_by)))


def interrupt(connection: Connection, conversation_id: str, lapsed_by: datetime) -> list[Event]:
    """End an abandoned run, unless its lease has been renewed or the next run has begun since it was found."""
    lapsed = select(conversations.c.id).filter_by(id=conversation_id).where(conversations.c.lease < lapsed_by)
    return force_end(connection, conversation_id, "interrupted") if connection.scalar(for_update(lapsed)) else []


def force_end(connection: Connection, conversation_id: str, state: RunState) -> list[Event]:
    """End a conversation's run, if it has one, without the server that is running it."""
    row = connection.execute(for_update(select(conversations).filter_by(id=conversation_id))).first()
    if not (row and row.active_run):
        return []
    run = Run(row.active_run, row.id, row.sequence)
    ending = RunChange(state=state, error=interrupted_message() if state == "interrupted" else None)
    response = ChatRecord("response", outcome=state, error=ending.error.code if ending.error else None)
    tools = connection.scalar(select(runs.c.tools).filter_by(id=run.id))
    changes, records = saves.build_final_changes(run, tools or (), ending, response)
    last_events = number_events(changes, run.id, row.sequence)
    saves.commit(connection, [RunSave(new_id(), run, changes, last_events, records)])
    return last_events


def interrupted_message() -> StatusMessage:
    return StatusMessage(code="interrupted", detail=_("The server stopped while it was answering. Try again."))
