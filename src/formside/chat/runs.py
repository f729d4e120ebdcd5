"""A run's life in the database: its start, its saves, and its end, each with the events and audit entries it makes."""

from collections.abc import Collection
from datetime import timedelta
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct, structs
from sqlalchemy import Connection, bindparam, insert, select, update

from formside.accounts import users
from formside.accounts.throttle import Limit
from formside.accounts.users import User
from formside.audit import log
from formside.audit.log import Audited, Note, Subject, Usage
from formside.chat import conversations as stored
from formside.chat import turn
from formside.chat.assemble import Assembled
from formside.chat.conversations import conversations, events, runs
from formside.chat.events import (
    Append,
    Change,
    Event,
    Message,
    Notice,
    Remark,
    RunChange,
    State,
    WholeMessage,
    answer_id,
    numbered,
)
from formside.db import locked, new_id, now
from formside.forms import store, versions
from formside.forms.sheet import Values
from formside.i18n import N_, _
from formside.problems import Conflict
from formside.shapes import Shape, Title

MAX_PROMPT = 100_000
MAX_ATTACHMENTS = 4
MAX_PERSONAL = 2000
LEASE = timedelta(seconds=6)


class Prompt(Shape, frozen=True):
    text: Annotated[str, Meta(max_length=MAX_PROMPT, pattern=r"\S", description=N_("Write a message first."))]
    values: Values | None = None  # without them, those that the conversation began with
    attachments: Annotated[tuple[str, ...], Meta(max_length=MAX_ATTACHMENTS)] = ()
    client_id: Title | None = None


class Run(NamedTuple):
    id: str
    conversation: str
    base_sequence: int


class Started(NamedTuple):
    run: Run
    assembled: Assembled | None  # None when the clientId was seen before
    events: list[Event]


class Call(Struct, frozen=True):
    """How one call to the provider went, for the audit log."""

    outcome: str
    error: Remark | None = None
    model: str | None = None
    usage: Usage | None = None


class Save(NamedTuple):
    run: Run
    changes: list[Change]
    events: list[Event]
    calls: list[Call]


def start(connection: Connection, user: User, conversation_id: str, prompt: Prompt, limit: Limit) -> Started:
    """Store the prompt, and audit it, before anything is sent to a provider."""
    users.lock(connection, user)
    conversation = stored.get(connection, user, conversation_id)
    store.hold(connection, user.workspace, conversation.form)
    if prompt.client_id:
        same = select(runs.c.id, runs.c.base_sequence).filter_by(
            conversation_id=conversation.id, client_id=prompt.client_id
        )
        if earlier := connection.execute(same).first():
            return Started(Run(earlier.id, conversation.id, earlier.base_sequence), None, [])
    opened = versions.open_for(connection, user, conversation.form, conversation.version or "draft")
    if conversation.active_run:
        raise Conflict(_("An answer is still being written. Wait for it, or stop it."), code="run_active")
    limit.take(connection, user.id)

    chat = turn.chat_of(opened, conversation.control)
    values = prompt.values or conversation.first_values
    values = structs.replace(values, conversations={chat.name: conversation.id} | values.conversations)
    history = stored.history(connection, conversation)
    sheet, assembled = turn.prepare(connection, user, opened, chat, values, prompt.text, history, prompt.attachments)

    audited, personal = None, conversation.personal
    if chat.audit:
        personal = tuple(dict.fromkeys([*sheet.personal(), *personal]))[:MAX_PERSONAL]
        subject = Subject(
            form=conversation.form,
            form_version=conversation.version,
            control=chat.name,
            reference=conversation.reference,
            provider=assembled.plan.provider.key,
            model=assembled.model_name,
        )
        audited = Audited(user.workspace, subject, dict.fromkeys(personal, "PERSONAL") | user.identifiers)

    run = Run(new_id(), conversation.id, conversation.sequence)
    opening: list[Change] = [
        RunChange(state="running"),
        WholeMessage(message=stored.prompt_message(run.id, prompt.text, assembled.material.attached)),
        WholeMessage(message=Message(id=answer_id(run.id), role="assistant", state="running")),
    ]
    first_events = numbered(opening, run.id, run.base_sequence)
    row = {"id": run.id, "conversation_id": conversation.id, "base_sequence": run.base_sequence, "state": "running"}
    row |= {"client_id": prompt.client_id, "prompt": prompt.text, "text": "", "reasoning": "", "notices": ()}
    connection.execute(insert(runs), row | {"pictures": assembled.material.attached, "audited": audited})
    connection.execute(insert(events), [_event_row(run, event) for event in first_events])
    taken = {"active_run": run.id, "lease": now() + LEASE, "sequence": first_events[-1].sequence}
    connection.execute(_CONVERSATION, {"target": conversation.id, "personal": personal, **taken})
    if audited:
        log.record(connection, audited, Note("prompt", prompt.text))
    return Started(run, assembled, first_events)


_CONVERSATION = update(conversations).where(conversations.c.id == bindparam("target"))
_RUN = update(runs).where(runs.c.id == bindparam("target"))
_APPEND = _RUN.values(
    text=runs.c.text + bindparam("more_text"), reasoning=runs.c.reasoning + bindparam("more_reasoning")
)
_ACTIVE = locked(
    select(conversations.c.active_run)
    .where(conversations.c.id.in_(bindparam("ids", expanding=True)))
    .order_by(conversations.c.id)
)


def commit(connection: Connection, saves: list[Save]) -> set[str]:
    """Store the saves of many runs in a few statements. Gives the runs that were still allowed to write."""
    active = set(connection.scalars(_ACTIVE, {"ids": [save.run.conversation for save in saves]}))
    saves = [save for save in saves if save.run.id in active]
    if changed := [save for save in saves if save.events]:
        connection.execute(insert(events), [_event_row(save.run, event) for save in changed for event in save.events])
        connection.execute(_APPEND, [_appended(save) for save in changed])
        advanced = [{"target": save.run.conversation, "sequence": save.events[-1].sequence} for save in changed]
        connection.execute(_CONVERSATION, advanced)
    for save in saves:
        if save.calls or not all(isinstance(change, Append) for change in save.changes):
            _commit_rare(connection, save)
    return {save.run.id for save in saves}


def renew(connection: Connection, mine: Collection[Run]) -> set[str]:
    """Extend the leases of this server's runs. Gives those that have not been ended from outside."""
    held = update(conversations).where(
        conversations.c.id.in_([run.conversation for run in mine]),
        conversations.c.active_run.in_([run.id for run in mine]),
    )
    return set(connection.scalars(held.values(lease=now() + LEASE).returning(conversations.c.active_run)))


def clear(connection: Connection, user: User, conversation_id: str) -> None:
    users.lock(connection, user)
    end_from_outside(connection, conversation_id, "cancelled")  # one that started a moment ago
    stored.remove(connection, conversation_id)


def cancel_all(connection: Connection, **owner: str) -> None:
    """End the runs of a `form_id` or a `user_id`."""
    answering = select(conversations.c.id).filter_by(**owner).where(conversations.c.lease.is_not(None))
    for conversation_id in connection.scalars(locked(answering.order_by(conversations.c.id))).all():
        end_from_outside(connection, conversation_id, "cancelled")


def abandoned(connection: Connection, *, leases_count: bool) -> list[str]:
    """The conversations whose run has lost its server."""
    lapsed = conversations.c.lease < now() if leases_count else conversations.c.lease.is_not(None)
    return list(connection.scalars(select(conversations.c.id).where(lapsed)))


def end_from_outside(connection: Connection, conversation_id: str, state: State) -> list[Event]:
    """End a conversation's run, if it has one, without the server that is running it."""
    row = connection.execute(locked(select(conversations).filter_by(id=conversation_id))).first()
    if not (row and row.active_run):
        return []
    change = RunChange(state=state, error=interruption() if state == "interrupted" else None)
    last_events = numbered([change], row.active_run, row.sequence)
    commit(
        connection,
        [Save(Run(row.active_run, row.id, row.sequence), [change], last_events, [Call(state, change.error)])],
    )
    return last_events


def interruption() -> Remark:
    return Remark(code="interrupted", detail=_("The server stopped while it was answering. Try again."))


def _event_row(run: Run, event: Event) -> dict[str, object]:
    return {"conversation_id": run.conversation, **event._asdict()}


def _appended(save: Save) -> dict[str, str]:
    row = {"target": save.run.id, "more_text": "", "more_reasoning": ""}
    for change in save.changes:
        if isinstance(change, Append):
            row[f"more_{change.part}"] += change.text
    return row


def _commit_rare(connection: Connection, save: Save) -> None:
    run = connection.execute(select(runs.c.text, runs.c.notices, runs.c.audited).filter_by(id=save.run.id)).one()
    notices = (Remark(code=each.code, detail=each.detail) for each in save.changes if isinstance(each, Notice))
    columns: dict[str, object] = {"notices": (*run.notices, *notices)}
    if ending := next((change for change in save.changes if isinstance(change, RunChange)), None):
        columns |= {"state": ending.state, "error": ending.error, "audited": None}
        connection.execute(_CONVERSATION, {"target": save.run.conversation, "active_run": None, "lease": None})
    connection.execute(_RUN, {"target": save.run.id, **columns})
    for call in save.calls if run.audited else ():
        _audit(connection, run.audited, call, run.text)


def _audit(connection: Connection, audited: Audited, call: Call, text: str) -> None:
    error = call.error.code if call.error else None
    log.record(connection, audited, Note("response", text, {}, call.outcome, error, call.model, call.usage))
