"""Admits a message: checks its limits and budget, and stores its run before anything is sent to a provider.

`prepare_run` does the costly part in a read transaction, so that no other writer waits for it. `start_runs` then only
checks that each conversation is as it was, counts the messages, and writes.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from msgspec import structs
from sqlalchemy import Connection

from formside.accounts import users
from formside.accounts.rate_limits import MessageLimits
from formside.accounts.users import User
from formside.audit import links, log
from formside.audit.log import AuditContext, AuditSubject, ChatRecord
from formside.cases import reading as case_reading
from formside.chat import conversations
from formside.chat.conversations import Conversation
from formside.chat.events import Event
from formside.chat.request.assemble import PreparedRequest
from formside.chat.request.prepare import UnattendedOptions, prepare_request
from formside.chat.run import store as runs
from formside.chat.run.saves import Run
from formside.chat.run.store import NewRun, Prompt
from formside.db import Database, batching
from formside.db.optimistic import Outdated, retry_if_outdated
from formside.forms import store as forms
from formside.i18n import _
from formside.problems import Conflict
from formside.usage import budgets, quotas

MAX_PERSONAL = 2000
BATCH_SIZE = 12


class _PromptEntry(NamedTuple):
    """A prompt's entry for the audit log, with its texts masked."""

    context: AuditContext
    fields: dict[str, Any]


class PendingRun(NamedTuple):
    """A run that is prepared, and not stored yet."""

    user: User
    conversation: Conversation  # as it was read
    prompt: Prompt
    prepared: PreparedRequest
    has_budget: bool
    audit_entry: _PromptEntry | None

    def to_new_run(self) -> NewRun:
        conversation, plan, entry = self.conversation, self.prepared.plan, self.audit_entry
        if entry or plan.may_be_masked:
            conversation = structs.replace(conversation, personal=plan.personal[:MAX_PERSONAL])
        return runs.build_new_run(conversation, self.prompt, self.prepared.context, entry.context if entry else None)

    def list_links(self) -> list[links.AuditLink]:
        """List what leads to this conversation in the audit log: its user, its case and the submission under review."""
        keys: dict[links.Kind, str | None] = {
            "user": self.user.id,
            "case": self.prepared.context.case_ref,
            "review": self.conversation.submission_id,
        }
        return [
            links.AuditLink(self.user.workspace, self.conversation.reference, kind, key)
            for kind, key in keys.items()
            if key
        ]


class StartedRun(NamedTuple):
    conversation: Conversation
    run: Run
    events: list[Event]
    prepared: PreparedRequest


class AdmissionQueue:
    """Admits messages in the order of their arrival. A crowd waits here, so that running answers do not."""

    def __init__(self, db: Database, limits: MessageLimits) -> None:
        self._db = db
        self._limits = limits
        # PostgreSQL works on several transactions at once, and one that locked several users could deadlock.
        self._batcher = batching.Batcher(self._admit_batch, BATCH_SIZE if db.is_sqlite else 1)

    async def admit(
        self, user: User, conversation_id: str, prompt: Prompt, unattended: UnattendedOptions | None = None
    ) -> StartedRun | Run:
        """Prepare and store a message's run. If its `client_id` has been seen before, give that earlier run."""
        prepare = batching.bind_context(prepare_run, user, conversation_id, prompt, self._limits, unattended)
        return await retry_if_outdated(partial(self._batcher.submit, prepare))

    async def _admit_batch(
        self, preparations: Sequence[Callable[[Connection], PendingRun | Run]]
    ) -> list[StartedRun | Run | Exception]:
        outcomes = await self._db.read(batching.run_queries, preparations)
        pending = [each for each in outcomes if isinstance(each, PendingRun)]
        started = iter(await self._db.write(start_runs, pending, self._limits) if pending else ())
        return [next(started) if isinstance(each, PendingRun) else each for each in outcomes]


def prepare_run(
    connection: Connection,
    user: User,
    conversation_id: str,
    prompt: Prompt,
    limits: MessageLimits,
    unattended: UnattendedOptions | None = None,
) -> PendingRun | Run:
    """Build a message's request and its audit entry, unless the message is a repeat or would be refused."""
    conversation = conversations.get(connection, user, conversation_id)
    if earlier := runs.find(connection, conversation, prompt.client_id):
        return earlier
    if conversation.active_run:
        raise Conflict(_("An answer is still being written. Wait for it, or stop it."), code="run_active")
    has_budget = budgets.check(connection, user.workspace, conversation.form)
    limits.check(connection, user, conversation.form)

    prepared = prepare_request(connection, user, conversation, prompt, unattended)
    if prepared.plan.is_audited and prompt.refuse_if_audited:
        detail = _("This conversation is now being audited. Your message has not been sent yet.")
        raise Conflict(detail, code="audit_started")
    entry = _build_audit_entry(user, conversation, prompt, prepared, unattended) if prepared.plan.is_audited else None
    return PendingRun(user, conversation, prompt, prepared, has_budget, entry)


def start_runs(connection: Connection, pending: Sequence[PendingRun], limits: MessageLimits) -> list[StartedRun]:
    """Count prepared messages, and store their runs. Raises `Outdated` if one must be prepared again."""
    if len({each.conversation.id for each in pending}) < len(pending):
        raise Outdated
    for each in pending:
        _count_message(connection, each, limits)
    new_runs = [each.to_new_run() for each in pending]
    runs.add(connection, new_runs)
    audited = [(each, each.audit_entry) for each in pending if each.audit_entry]
    links.add(connection, [link for each, _entry in audited for link in each.list_links()])
    log.append_all(connection, [(entry.context.workspace, entry.fields) for _each, entry in audited])
    for each in pending:
        if case := each.prepared.context.found_case:
            case_reading.record_in_transaction(connection, each.user, [case])
    return [
        StartedRun(new.conversation, new.run, new.events, each.prepared)
        for each, new in zip(pending, new_runs, strict=True)
    ]


def _count_message(connection: Connection, pending: PendingRun, limits: MessageLimits) -> None:
    """Check that what a message was prepared from still holds, and count it against its limits."""
    user, conversation = pending.user, pending.conversation
    if connection.dialect.name != "sqlite":  # where a write already holds every row
        users.lock(connection, user)
        if conversation.form:
            forms.lock_shared(connection, user.workspace, conversation.form)
    # Every run moves the sequence, so an equal conversation has no active run, and none with this `client_id`.
    # It also holds its form's version and state, and is deleted with its user, form or agent.
    if conversations.find(connection, user, conversation.id) != conversation:
        raise Outdated
    if pending.has_budget:
        budgets.check(connection, user.workspace, conversation.form)
    limits.consume(connection, user, conversation.form)
    quotas.charge_visitor(connection, user, quotas.Amount(len(pending.prompt.text.encode())))


def _build_audit_entry(
    user: User,
    conversation: Conversation,
    prompt: Prompt,
    prepared: PreparedRequest,
    unattended: UnattendedOptions | None,
) -> _PromptEntry:
    subject = AuditSubject(
        form=conversation.form,
        form_version=conversation.version,
        control=conversation.control,
        agent=prepared.plan.agent.id if prepared.plan.agent else None,
        reference=conversation.reference,
        turn=conversation.sequence,
        provider=None if prepared.fixed_reply else prepared.plan.provider.key,
        model=None if prepared.fixed_reply else prepared.model_name,
    )
    personal = prepared.plan.personal[:MAX_PERSONAL]
    context = AuditContext(
        user.workspace, subject, structs.replace(conversation, personal=personal).values_to_mask(user)
    )
    details = {} if prepared.fixed_reply else prepared.audit_details()
    if unattended and unattended.history:  # the log has no entries of its own for these turns
        details["history"] = "\n\n".join(f"{each.prompt}\n\n{each.answer}" for each in unattended.history)
    return _PromptEntry(context, log.mask_record(context, ChatRecord("prompt", prompt.text, details)))
