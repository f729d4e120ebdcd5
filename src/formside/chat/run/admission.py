"""Admits a message: checks its limits and budget, and stores its run before anything is sent to a provider."""

from typing import NamedTuple

from msgspec import structs
from sqlalchemy import Connection

from formside.accounts import users
from formside.accounts.rate_limits import MessageLimits
from formside.accounts.users import User
from formside.audit import links, log
from formside.audit.log import AuditContext, AuditSubject, ChatRecord
from formside.chat import conversations
from formside.chat.conversations import Conversation
from formside.chat.events import Event
from formside.chat.request.assemble import PreparedRequest
from formside.chat.request.prepare import UnattendedOptions, prepare_request
from formside.chat.run import store as runs
from formside.chat.run.saves import Run
from formside.chat.run.store import Prompt
from formside.forms import store as forms
from formside.i18n import _
from formside.problems import Conflict
from formside.usage import budgets

MAX_PERSONAL = 2000


class StartedRun(NamedTuple):
    conversation: Conversation
    run: Run
    events: list[Event]
    prepared: PreparedRequest


def start_run(
    connection: Connection,
    user: User,
    conversation_id: str,
    prompt: Prompt,
    limits: MessageLimits,
    unattended: UnattendedOptions | None = None,
) -> StartedRun | Run:
    """Gives only the earlier run, if the prompt's `client_id` has been seen before."""
    users.lock(connection, user)
    conversation = conversations.get(connection, user, conversation_id)
    if conversation.form:
        forms.lock_shared(connection, user.workspace, conversation.form)
    if earlier := runs.find(connection, conversation, prompt.client_id):
        return earlier
    if conversation.active_run:
        raise Conflict(_("An answer is still being written. Wait for it, or stop it."), code="run_active")
    budgets.check(connection, user.workspace, conversation.form)
    limits.consume(connection, user, conversation.form)

    prepared = prepare_request(connection, user, conversation, prompt, unattended)

    audited = None
    if prepared.plan.is_audited:
        personal = tuple(dict.fromkeys([*prepared.plan.personal, *conversation.personal]))
        conversation = structs.replace(conversation, personal=personal[:MAX_PERSONAL])
        audited = AuditContext(user.workspace, _subject(conversation, prepared), conversation.values_to_mask(user))
    run, events = runs.add(connection, conversation, prompt, prepared.context, audited)
    if audited:
        details = prepared.audit_details()
        if unattended and unattended.history:  # the log has no entries of its own for these turns
            details["history"] = "\n\n".join(f"{each.prompt}\n\n{each.answer}" for each in unattended.history)
        links.add(connection, user.workspace, conversation.reference, user=user.id, case=prepared.context.case_ref)
        log.record(connection, audited, ChatRecord("prompt", prompt.text, details))
    return StartedRun(conversation, run, events, prepared)


def _subject(conversation: Conversation, prepared: PreparedRequest) -> AuditSubject:
    return AuditSubject(
        form=conversation.form,
        form_version=conversation.version,
        control=conversation.control,
        agent=prepared.plan.agent.id if prepared.plan.agent else None,
        reference=conversation.reference,
        turn=conversation.sequence,
        provider=prepared.plan.provider.key,
        model=prepared.model_name,
    )
