"""Makes a check of a preview's conversation."""

from msgspec import structs
from sqlalchemy import Connection, select

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.users import User
from formside.chat import conversations
from formside.chat.conversations import Conversation, runs
from formside.chat.events import Message
from formside.chat.request import form_context
from formside.db import Database
from formside.db.optimistic import Outdated, retry_if_outdated
from formside.forms import document_access, store
from formside.forms.design import edits
from formside.forms.design.saved_checks import MAX_EXPECTATIONS, Check, Expectation
from formside.forms.runtime.evaluation import Values
from formside.forms.store import Form, ValidDraft
from formside.i18n import _
from formside.problems import Conflict
from formside.tools.interface import PROPOSE_TOOL

_NAME_LENGTH = 60


async def record_check(db: Database, user: User, conversation_id: str, values: Values | None) -> int:
    """Add a preview's conversation to the checks of its form's draft, and give the new check's position.

    The check expects the tools and the verified values of the last answer.
    """

    def save(connection: Connection, form: Form, draft: ValidDraft) -> int:
        workspaces.lock(connection, user.workspace)
        conversations.get(connection, user, conversation_id)  # an erased conversation must not live on as a check
        if store.find(connection, user.workspace, form.key, lock=True) != form:
            raise Outdated
        document_access.save_valid_form(connection, user, form.key, draft)
        return len(draft.definition.checks) - 1

    async def attempt() -> int:
        return await db.write(save, *await db.read(_build_draft, user, conversation_id, values))

    return await retry_if_outdated(attempt)


def _build_draft(
    connection: Connection, user: User, conversation_id: str, values: Values | None
) -> tuple[Form, ValidDraft]:
    conversation = conversations.get(connection, user, conversation_id)
    if not conversation.form or conversation.version:
        raise Conflict(_("Only a preview of the draft can become a check."))
    messages = conversations.load_snapshot(connection, conversation).messages
    if not messages or messages[-1].state != "complete":
        raise Conflict(_("Wait for a whole answer first."))
    opened, chat = form_context.load_chat_control(connection, user, conversation)
    *earlier, prompt = messages[::2] if chat.persist and not messages[-2].fill else messages[-2:-1]
    if prompt.attachments[1:] or any(each.attachments for each in earlier):
        raise Conflict(_("A check can have one image, with its last prompt."))
    values = values or _load_last_values(connection, conversation)
    check = Check(
        name=" ".join(prompt.text.split())[:_NAME_LENGTH],
        chat=chat.name,
        fill=prompt.fill,
        prompt="" if prompt.fill else prompt.text,
        image=next(iter(prompt.attachments), None),
        earlier=tuple(each.text for each in earlier if not each.fill),
        controls=values.controls,  # with those that were emptied, or their defaults would come back
        variables=values.variables,
        author=user.id,
    )
    check = structs.replace(check, expect=_derive_expectations(messages[-1]))
    check = serialization.parse(serialization.to_plain(check), Check)  # which applies its limits
    return opened.form, store.validate_draft(
        connection, user.workspace, edits.add_check(opened.designed or opened.definition, check)
    )


def _load_last_values(connection: Connection, conversation: Conversation) -> Values:
    """Give the values that the last prompt was sent with. The form may hold others by now, such as accepted ones."""
    query = select(runs.c.preview_values).filter_by(conversation_id=conversation.id)
    return connection.scalar(query.order_by(runs.c.base_sequence.desc()).limit(1)) or conversation.first_values


def _derive_expectations(answer: Message) -> tuple[Expectation, ...]:
    tools = dict.fromkeys(use.name for use in answer.tools if use.server and use.name != PROPOSE_TOOL)
    called = (Expectation("calls", name) for name in tools)
    found = (  # every editor reads a check, so a value from a case is left out
        Expectation("proposes", control=each.control, value=None if each.origin == "case" else each.value)
        for each in answer.proposals
        if each.verified
    )
    return (*called, *found)[:MAX_EXPECTATIONS]
