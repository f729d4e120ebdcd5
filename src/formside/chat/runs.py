"""A run's life in the database: its start, its lease, and its end when its own server cannot give it one."""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Annotated, NamedTuple

from msgspec import Meta
from sqlalchemy import Connection, bindparam, insert, select, update

from formside.accounts import users
from formside.accounts.allowances import MessageLimits
from formside.accounts.users import User
from formside.audit import links, log
from formside.audit.log import Audited, Note, Subject
from formside.chat import budgets, saves, turn
from formside.chat import conversations as stored
from formside.chat.assemble import Assembled
from formside.chat.conversations import Conversation, conversations, runs
from formside.chat.earlier import as_title
from formside.chat.events import (
    Change,
    Event,
    Message,
    Remark,
    RunChange,
    State,
    WholeMessage,
    answer_id,
    numbered,
)
from formside.chat.saves import ADD_EVENTS, CONVERSATION, Run, Save, event_rows
from formside.chat.spending import Account
from formside.chat.turn import Unattended
from formside.db import hints, locked, new_id, now
from formside.forms import store
from formside.forms.sheet import Values
from formside.i18n import N_, _
from formside.problems import Conflict
from formside.shapes import Shape, Title

MAX_PROMPT = 100_000
MAX_ATTACHMENTS = 4
MAX_PERSONAL = 2000
LEASE = timedelta(seconds=6)

_ADD_RUN = insert(runs)
_SAME = select(runs.c.id, runs.c.base_sequence).where(
    runs.c.conversation_id == bindparam("conversation"), runs.c.client_id == bindparam("client")
)


class Prompt(Shape, frozen=True):
    text: Annotated[str, Meta(max_length=MAX_PROMPT, pattern=r"\S", description=N_("Write a message first."))]
    values: Values | None = None  # without them, those that the conversation began with
    attachments: Annotated[tuple[str, ...], Meta(max_length=MAX_ATTACHMENTS)] = ()
    client_id: Title | None = None
    fill: bool = False  # Fill from document: the text is only shown


class Started(NamedTuple):
    run: Run
    assembled: Assembled | None  # None when the clientId was seen before
    events: list[Event]
    allowed: tuple[tuple[str, str], ...] = ()
    account: Account | None = None


def start(
    connection: Connection,
    user: User,
    conversation_id: str,
    prompt: Prompt,
    limits: MessageLimits,
    unattended: Unattended | None = None,
) -> Started:
    """Store the prompt, and audit it, before anything is sent to a provider."""
    users.lock(connection, user)
    conversation = stored.get(connection, user, conversation_id)
    if conversation.form:
        store.hold(connection, user.workspace, conversation.form)
    if earlier := _earlier(connection, conversation, prompt.client_id):
        return Started(earlier, None, [])
    if conversation.active_run:
        raise Conflict(_("An answer is still being written. Wait for it, or stop it."), code="run_active")
    budgets.check(connection, user.workspace, conversation.form)
    limits.take(connection, user, conversation.form)
    assembled, personal_now = turn.prepare(
        connection,
        user,
        conversation,
        prompt.text,
        prompt.values,
        prompt.attachments,
        unattended or Unattended(),
        fill=prompt.fill,
    )
    personal, audited = conversation.personal, None
    if assembled.plan.is_audited:
        personal = tuple(dict.fromkeys([*personal_now, *personal]))[:MAX_PERSONAL]
        audited = Audited(user.workspace, _subject(conversation, assembled), known(user, personal))

    run, attachments = Run(new_id(), conversation.id, conversation.sequence), tuple(dict.fromkeys(prompt.attachments))
    opening: list[Change] = [
        RunChange(state="running"),
        WholeMessage(message=stored.prompt_message(run.id, prompt.text, attachments, fill=prompt.fill)),
        WholeMessage(message=Message(id=answer_id(run.id), role="assistant", state="running")),
    ]
    first_events = numbered(opening, run.id, run.base_sequence)
    row = {"id": run.id, "conversation_id": conversation.id, "base_sequence": run.base_sequence, "state": "running"}
    row |= {"client_id": prompt.client_id, "prompt": prompt.text, "text": "", "reasoning": "", "notices": ()}
    row |= {
        "attachments": attachments,
        "pictures": assembled.material.attached,
        "fill": prompt.fill,
        "audited": audited,
    }
    connection.execute(_ADD_RUN, row)
    connection.execute(ADD_EVENTS, event_rows(run, first_events))
    changed = {"active_run": run.id, "lease": now() + LEASE, "sequence": first_events[-1].sequence, "used": now()}
    if conversation.agent_id:
        changed["documents"] = tuple(document.id for document in assembled.material.to_read)
    if conversation.title == "":
        changed["title"] = as_title(prompt.text)
    connection.execute(CONVERSATION, {"target": conversation.id, "personal": personal, **changed})
    hints.send(connection, [conversation.id])
    if audited:
        details = assembled.for_audit()
        if unattended and unattended.history:  # the log has no entries of its own for these turns
            details["history"] = "\n\n".join(f"{each.prompt}\n\n{each.answer}" for each in unattended.history)
        links.add(connection, user.workspace, conversation.reference, user=user.id, case=assembled.material.case_ref)
        log.record(connection, audited, Note("prompt", prompt.text, details))
    account = Account(user.workspace, conversation.form, conversation.agent_id, assembled.model_name)
    return Started(run, assembled, first_events, conversation.allowed, account)


def _earlier(connection: Connection, conversation: Conversation, client_id: str | None) -> Run | None:
    row = client_id and connection.execute(_SAME, {"conversation": conversation.id, "client": client_id}).first()
    return Run(row.id, conversation.id, row.base_sequence) if row else None


def _subject(conversation: Conversation, assembled: Assembled) -> Subject:
    return Subject(
        form=conversation.form,
        form_version=conversation.version,
        control=conversation.control,
        agent=assembled.plan.agent.id if assembled.plan.agent else None,
        reference=conversation.reference,
        turn=conversation.sequence,
        provider=assembled.plan.provider.key,
        model=assembled.model_name,
    )


def known(user: User, personal: tuple[str, ...]) -> dict[str, str]:
    """What to mask in the audit log, each with its label."""
    return dict.fromkeys(personal, "PERSONAL") | user.identifiers


def renew(connection: Connection, mine: Collection[Run]) -> set[str]:
    """Extend the leases of this server's runs. Gives those that have not been ended from outside."""
    held = select(conversations.c.id).where(conversations.c.id.in_([run.conversation for run in mine]))
    held = locked(held.where(conversations.c.active_run.in_([run.id for run in mine])).order_by(conversations.c.id))
    renewal = update(conversations).where(conversations.c.id.in_(held)).values(lease=now() + LEASE)
    return set(connection.scalars(renewal.returning(conversations.c.active_run)))


def clear(connection: Connection, user: User, conversation_id: str) -> None:
    users.lock(connection, user)
    end_from_outside(connection, conversation_id, "cancelled")  # one that started a moment ago
    stored.remove(connection, conversation_id)


def cancel_all(connection: Connection, **owner: str) -> None:
    """End the runs of a `form_id` or a `user_id`."""
    answering = select(conversations.c.id).filter_by(**owner).where(conversations.c.lease.is_not(None))
    for conversation_id in connection.scalars(locked(answering.order_by(conversations.c.id))).all():
        end_from_outside(connection, conversation_id, "cancelled")


def abandoned(connection: Connection, lapsed_by: datetime) -> list[str]:
    """The conversations whose run has lost its server."""
    return list(connection.scalars(select(conversations.c.id).where(conversations.c.lease < lapsed_by)))


def interrupt(connection: Connection, conversation_id: str, lapsed_by: datetime) -> list[Event]:
    """Unless, since it was found abandoned, its lease has been renewed or its next run has begun."""
    lapsed = select(conversations.c.id).filter_by(id=conversation_id).where(conversations.c.lease < lapsed_by)
    return end_from_outside(connection, conversation_id, "interrupted") if connection.scalar(locked(lapsed)) else []


def end_from_outside(connection: Connection, conversation_id: str, state: State) -> list[Event]:
    """End a conversation's run, if it has one, without the server that is running it."""
    row = connection.execute(locked(select(conversations).filter_by(id=conversation_id))).first()
    if not (row and row.active_run):
        return []
    run = Run(row.active_run, row.id, row.sequence)
    ending = RunChange(state=state, error=interruption() if state == "interrupted" else None)
    response = Note("response", outcome=state, error=ending.error.code if ending.error else None)
    tools = connection.scalar(select(runs.c.tools).filter_by(id=run.id))
    changes, notes = saves.closing(run, tools or (), ending, response)
    last_events = numbered(changes, run.id, row.sequence)
    saves.commit(connection, [Save(run, changes, last_events, notes)])
    return last_events


def interruption() -> Remark:
    return Remark(code="interrupted", detail=_("The server stopped while it was answering. Try again."))
