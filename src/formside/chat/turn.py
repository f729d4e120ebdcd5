"""From what is stored to the request for one turn. The designer's inspector takes the same way, and stops there."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct, structs
from sqlalchemy import Connection

from formside.accounts.users import User
from formside.chat import conversations, material, plan
from formside.chat.assemble import Assembled, assemble
from formside.chat.conversations import Conversation
from formside.chat.material import Material
from formside.chat.plan import Plan
from formside.chat.proposals.example import EXAMPLE
from formside.chat.steps import Turn
from formside.forms import globals as global_variables
from formside.forms import versions
from formside.forms.controls import Chat
from formside.forms.publishing import providers_of
from formside.forms.sheet import Sheet, Surroundings, Values
from formside.forms.stock import Stock
from formside.forms.versions import Opened
from formside.i18n import _
from formside.problems import Fault, Invalid, NotFound, refuse
from formside.tools.offers import Kit, Selection


class Prepared(NamedTuple):
    assembled: Assembled
    personal: list[str]  # the values that the form marks so


class Unattended(Struct, frozen=True):
    """A run that nobody watches, so a tool that needs permission is denied."""

    provider: str | None = None  # in place of the control's
    model: str | None = None
    history: Sequence[Turn] | None = None  # in place of the stored one; oldest first


def prepare(
    connection: Connection,
    user: User,
    conversation: Conversation,
    prompt: str,
    values: Values | None = None,
    attachments: Sequence[str] = (),
    unattended: Unattended = Unattended(),  # noqa: B008  (it is frozen)
    *,
    fill: bool = False,
) -> Prepared:
    values, given = values or conversation.first_values, unattended.history
    history = conversations.history(connection, conversation) if given is None else reversed(given)
    if conversation.agent_id:
        if fill:
            raise plan.nothing_to_fill()
        stock = Stock.for_chat(connection, user.workspace, agent_id=conversation.agent_id)
        resolved = plan.of_agent(stock, conversation.agent_id, conversation.provider, values.variables, "variables")
        kit = Kit(resolved.toolsets, user, conversation.selection)
        gathered = material.for_agent(connection, kit, resolved, conversation.documents, attachments)
        return Prepared(_assembled(connection, resolved, gathered, history, prompt), [])
    opened, chat = control_of(connection, user, conversation)
    if unattended.provider or unattended.model:
        chat = structs.replace(chat, provider=unattended.provider or chat.provider, model=unattended.model)
    values = structs.replace(values, conversations={chat.name: conversation.id} | values.conversations)
    return for_control(
        connection, user, opened, chat, values, prompt, history, attachments, conversation.selection, fill=fill
    )


def for_control(
    connection: Connection,
    user: User,
    opened: Opened,
    chat: Chat,
    values: Values,
    prompt: str,
    history: Iterable[Turn] = (),
    attachments: Sequence[str] = (),
    selection: Selection = "all",
    *,
    fill: bool = False,
) -> Prepared:
    sheet = sheet_for(connection, user, opened, values, entered={chat.name: prompt})
    resolved = plan.resolve(chat, sheet, stock_of(connection, user, chat))
    if fill:
        resolved, prompt = plan.to_fill(resolved)
    kit = Kit(resolved.toolsets, user, selection)
    gathered = material.for_control(connection, kit, opened.definition, chat, resolved, prompt, attachments)
    if fill and not (gathered.document or gathered.attached):
        raise Invalid(Fault("fill", _("Add the document first.")), code="no_document")
    remembered = [EXAMPLE] if fill else history if chat.persist else ()
    return Prepared(_assembled(connection, resolved, gathered, remembered, prompt), sheet.personal())


def _assembled(
    connection: Connection, resolved: Plan, gathered: Material, history: Iterable[Turn], prompt: str
) -> Assembled:
    if resolved.agent:
        built_in = material.built_in_inputs(connection, resolved.agent, gathered, prompt)
        resolved = plan.with_agent_prompt(resolved, built_in, gathered.kit.user.for_expressions)
    return assemble(resolved, gathered, history, prompt)


def kit_of(connection: Connection, user: User, conversation_id: str) -> Kit:
    """For the composer's menu: all the tools that a run could have, whatever the values."""
    conversation = conversations.get(connection, user, conversation_id)
    chat = None if conversation.agent_id else control_of(connection, user, conversation)[1]
    stock = (
        stock_of(connection, user, chat)
        if chat
        else Stock.for_chat(connection, user.workspace, agent_id=conversation.agent_id)
    )
    possible = (toolset for agent in stock.agents.values() or [None] for toolset in plan.toolsets(stock, agent, chat))
    return Kit(tuple({toolset.server.key: toolset for toolset in possible}.values()), user, conversation.selection)


def stock_of(connection: Connection, user: User, chat: Chat) -> Stock:
    return Stock.for_chat(
        connection, user.workspace, providers_of(chat), [use.server for use in chat.mcp_servers or ()]
    )


def control_of(connection: Connection, user: User, conversation: Conversation) -> tuple[Opened, Chat]:
    opened = versions.open_for(connection, user, conversation.form or "", conversation.version or "draft")
    return opened, chat_of(opened, conversation.control or "")


def chat_of(opened: Opened, name: str) -> Chat:
    if isinstance(chat := opened.definition.find(name), Chat):
        return chat
    raise NotFound(_("The form has no chat control “%(name)s”.", name=name))


def sheet_for(
    connection: Connection, user: User, opened: Opened, values: Values, entered: Mapping[str, str] = {}
) -> Sheet:
    """The form's values, refused if they are malformed. They need not be complete or valid yet."""
    chats = own_chats(connection, user, opened, values.conversations)
    if foreign := values.conversations.keys() - chats.keys():
        raise NotFound(_("There is no such conversation of the chat “%(name)s”.", name=min(foreign)[:64]))
    sheet = Sheet(opened.definition, values, surroundings(connection, user, opened, chats, entered))
    refuse(sheet.malformed())
    return sheet


def own_chats(connection: Connection, user: User, opened: Opened, ids: Mapping[str, str]) -> dict[str, Conversation]:
    """Those of these conversations that are this user's, with the control that they are listed under."""
    found = {name: conversations.find(connection, user, ids[name]) for name in ids if name in opened.definition.placed}
    return {name: each for name, each in found.items() if each and (each.form, each.control) == (opened.form.key, name)}


def surroundings(
    connection: Connection,
    user: User,
    opened: Opened,
    chats: Mapping[str, Conversation],
    entered: Mapping[str, str] = {},
) -> Surroundings:
    """Loads only what the form's expressions read. `entered` holds a prompt that is not stored yet."""
    reads = {reference[:2] for reference in opened.definition.reads}
    properties = {
        name: conversations.plain_properties(connection, conversation)
        for name, conversation in chats.items()
        if ("controls", name) in reads
    }
    for name, prompt in entered.items():
        properties[name] = properties.get(name, {}) | {"prompt": prompt}
    reads_globals = any(reference[0] == "globals" for reference in reads)
    globals_ = global_variables.every(connection, user.workspace) if reads_globals else {}
    return Surroundings(user.for_expressions, globals_, properties, user.claims.variables)
