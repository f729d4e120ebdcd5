"""A message is checked, resolved, fitted and stored in one transaction, before anything is sent to a provider.

The designer's inspector calls `for_control` and stops there, so it cannot disagree with what a run sends.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct, structs
from sqlalchemy import Connection

from formside.accounts import users
from formside.accounts.allowances import MessageLimits
from formside.accounts.users import User
from formside.audit import links, log
from formside.audit.log import Audited, Note, Subject
from formside.chat import budgets, conversations, material, plan, runs, surroundings
from formside.chat.assemble import Assembled, assemble
from formside.chat.conversations import Conversation
from formside.chat.events import Event
from formside.chat.material import Material
from formside.chat.plan import Plan
from formside.chat.proposals.example import EXAMPLE
from formside.chat.runs import Prompt
from formside.chat.saves import Run
from formside.chat.steps import Turn
from formside.forms import store as forms
from formside.forms.controls import Chat
from formside.forms.sheet import Values
from formside.forms.stock import Stock
from formside.forms.versions import Opened
from formside.i18n import _
from formside.problems import Conflict, Fault, Invalid
from formside.tools.offers import Kit, Selection

MAX_PERSONAL = 2000


class Unattended(Struct, frozen=True):
    """A run that nobody watches, so a tool that needs permission is denied."""

    provider: str | None = None  # in place of the control's
    model: str | None = None
    history: Sequence[Turn] | None = None  # in place of the stored one; oldest first


class Started(NamedTuple):
    conversation: Conversation
    run: Run
    events: list[Event]
    assembled: Assembled


def start(
    connection: Connection,
    user: User,
    conversation_id: str,
    prompt: Prompt,
    limits: MessageLimits,
    unattended: Unattended | None = None,
) -> Started | Run:
    """Gives only the earlier run, if the prompt's `client_id` has been seen before."""
    users.lock(connection, user)
    conversation = conversations.get(connection, user, conversation_id)
    if conversation.form:
        forms.hold(connection, user.workspace, conversation.form)
    if earlier := runs.find(connection, conversation, prompt.client_id):
        return earlier
    if conversation.active_run:
        raise Conflict(_("An answer is still being written. Wait for it, or stop it."), code="run_active")
    budgets.check(connection, user.workspace, conversation.form)
    limits.take(connection, user, conversation.form)

    assembled = prepare(connection, user, conversation, prompt, unattended)

    audited = None
    if assembled.plan.is_audited:
        personal = tuple(dict.fromkeys([*assembled.plan.personal, *conversation.personal]))
        conversation = structs.replace(conversation, personal=personal[:MAX_PERSONAL])
        audited = Audited(user.workspace, _subject(conversation, assembled), conversation.to_mask(user))
    run, events = runs.add(connection, conversation, prompt, assembled.material, audited)
    if audited:
        details = assembled.for_audit()
        if unattended and unattended.history:  # the log has no entries of its own for these turns
            details["history"] = "\n\n".join(f"{each.prompt}\n\n{each.answer}" for each in unattended.history)
        links.add(connection, user.workspace, conversation.reference, user=user.id, case=assembled.material.case_ref)
        log.record(connection, audited, Note("prompt", prompt.text, details))
    return Started(conversation, run, events, assembled)


def prepare(
    connection: Connection, user: User, conversation: Conversation, prompt: Prompt, unattended: Unattended | None = None
) -> Assembled:
    values, instead = prompt.values or conversation.first_values, unattended or Unattended()
    history = conversations.history(connection, conversation) if instead.history is None else reversed(instead.history)
    if conversation.agent_id:
        if prompt.fill:
            raise plan.nothing_to_fill()
        stock = Stock.for_chat(connection, user.workspace, agent_id=conversation.agent_id)
        resolved = plan.of_agent(stock, conversation.agent_id, conversation.provider, values.variables, "variables")
        kit = Kit(resolved.toolsets, user, conversation.selection)
        gathered = material.for_agent(connection, kit, resolved, conversation.documents, prompt.attachments)
        return _fitted(connection, resolved, gathered, history, prompt.text)
    opened, chat = surroundings.control_of(connection, user, conversation)
    if instead.provider or instead.model:
        chat = structs.replace(chat, provider=instead.provider or chat.provider, model=instead.model)
    values = structs.replace(values, conversations={chat.name: conversation.id} | values.conversations)
    return for_control(connection, user, opened, chat, values, prompt, history, conversation.selection)


def for_control(
    connection: Connection,
    user: User,
    opened: Opened,
    chat: Chat,
    values: Values,
    prompt: Prompt,
    history: Iterable[Turn] = (),
    selection: Selection = "all",
) -> Assembled:
    sheet = surroundings.sheet_for(connection, user, opened, values, entered={chat.name: prompt.text})
    resolved, text = plan.resolve(chat, sheet, surroundings.stock_of(connection, user, chat)), prompt.text
    if prompt.fill:
        resolved, text = plan.to_fill(resolved)
    kit = Kit(resolved.toolsets, user, selection)
    gathered = material.for_control(connection, kit, opened.definition, chat, resolved, text, prompt.attachments)
    if prompt.fill and not (gathered.document or gathered.attached):
        raise Invalid(Fault("fill", _("Add the document first.")), code="no_document")
    return _fitted(connection, resolved, gathered, [EXAMPLE] if prompt.fill else history if chat.persist else (), text)


def _fitted(
    connection: Connection, resolved: Plan, gathered: Material, history: Iterable[Turn], text: str
) -> Assembled:
    if resolved.agent:
        built_in = material.built_in_inputs(connection, resolved.agent, gathered, text)
        resolved = plan.with_agent_prompt(resolved, built_in, gathered.kit.user.for_expressions)
    return assemble(resolved, gathered, history, text)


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
