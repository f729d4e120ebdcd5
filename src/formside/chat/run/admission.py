"""Admits a message: checks its limits and budget, and stores its run before anything is sent to a provider.

`prepare_run` does the costly part in a read transaction, so that no other writer waits for it. `start_run` then only
checks that the conversation is as it was, counts the message, and writes.
"""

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
from formside.chat.run.store import Prompt
from formside.db import Database
from formside.db.optimistic import Outdated, retry_if_outdated
from formside.forms import store as forms
from formside.i18n import _
from formside.problems import Conflict
from formside.usage import budgets, quotas

MAX_PERSONAL = 2000


class _PromptEntry(NamedTuple):
    """A prompt's entry for the audit log, with its texts masked."""

    context: AuditContext
    fields: dict[str, Any]


class PendingRun(NamedTuple):
    """A run that is prepared, and not stored yet."""

    conversation: Conversation  # as it was read
    prompt: Prompt
    prepared: PreparedRequest
    has_budget: bool
    audit_entry: _PromptEntry | None


class StartedRun(NamedTuple):
    conversation: Conversation
    run: Run
    events: list[Event]
    prepared: PreparedRequest


async def admit(
    db: Database,
    user: User,
    conversation_id: str,
    prompt: Prompt,
    limits: MessageLimits,
    unattended: UnattendedOptions | None = None,
) -> StartedRun | Run:
    """Prepare and store a message's run. If the prompt's `client_id` has been seen before, give that earlier run."""

    async def attempt() -> StartedRun | Run:
        pending = await db.read(prepare_run, user, conversation_id, prompt, limits, unattended)
        return pending if isinstance(pending, Run) else await db.write(start_run, user, pending, limits)

    return await retry_if_outdated(attempt)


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
    return PendingRun(conversation, prompt, prepared, has_budget, entry)


def start_run(connection: Connection, user: User, pending: PendingRun, limits: MessageLimits) -> StartedRun:
    """Count a prepared message, and store its run. Raises `Outdated` if it must be prepared again."""
    conversation, prompt, prepared, has_budget, entry = pending
    if connection.dialect.name != "sqlite":  # where a write already holds every row
        users.lock(connection, user)
        if conversation.form:
            forms.lock_shared(connection, user.workspace, conversation.form)
    # Every run moves the sequence, so an equal conversation has no active run, and none with this `client_id`.
    # It also holds its form's version and state, and is deleted with its user, form or agent.
    if conversations.find(connection, user, conversation.id) != conversation:
        raise Outdated
    if has_budget:
        budgets.check(connection, user.workspace, conversation.form)
    limits.consume(connection, user, conversation.form)
    quotas.charge_visitor(connection, user, quotas.Amount(len(prompt.text.encode())))

    if entry or prepared.plan.may_be_masked:
        conversation = structs.replace(conversation, personal=prepared.plan.personal[:MAX_PERSONAL])
    run, events = runs.add(connection, conversation, prompt, prepared.context, entry.context if entry else None)
    if entry:
        about = {"case": prepared.context.case_ref, "review": conversation.submission_id}
        links.add(connection, user.workspace, conversation.reference, user=user.id, **about)
        log.append(connection, user.workspace, **entry.fields)
    if case := prepared.context.found_case:
        case_reading.record_in_transaction(connection, user, [case])
    return StartedRun(conversation, run, events, prepared)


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
