"""What a chat stands in, as one user has it: its form, its providers and servers, and all that expressions read."""

from collections.abc import Mapping

from sqlalchemy import Connection

from formside.accounts.users import User
from formside.chat import conversations, plan
from formside.chat.conversations import Conversation
from formside.forms import globals as global_variables
from formside.forms import versions
from formside.forms.controls import Chat
from formside.forms.publishing import providers_of
from formside.forms.sheet import Sheet, Surroundings, Values
from formside.forms.stock import Stock
from formside.forms.versions import Opened
from formside.i18n import _
from formside.problems import NotFound, refuse
from formside.providers.kinds import Custom
from formside.tools.offers import Kit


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
    keys = providers_of(chat)
    stock = Stock.for_chat(connection, user.workspace, keys, [use.server for use in chat.mcp_servers or ()])
    calls_tools = any(not isinstance(stock.providers[key].provider, Custom) for key in keys if key in stock.providers)
    return stock if calls_tools else stock._replace(servers={})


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
    sheet = Sheet(opened.definition, values, of_form(connection, user, opened, chats, entered))
    refuse(sheet.malformed())
    return sheet


def own_chats(connection: Connection, user: User, opened: Opened, ids: Mapping[str, str]) -> dict[str, Conversation]:
    """Those of these conversations that are this user's, with the control that they are listed under."""
    found = {name: conversations.find(connection, user, ids[name]) for name in ids if name in opened.definition.placed}
    return {name: each for name, each in found.items() if each and (each.form, each.control) == (opened.form.key, name)}


def of_form(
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
