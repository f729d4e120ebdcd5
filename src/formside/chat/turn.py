"""From what is stored to the request for one turn. The designer's inspector takes the same way, and stops there."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import structs
from sqlalchemy import Connection

from formside import shapes
from formside.accounts import workspaces
from formside.accounts.users import User
from formside.chat import conversations, material, plan
from formside.chat.assemble import Assembled, assemble
from formside.chat.conversations import Conversation
from formside.chat.steps import Turn
from formside.forms import globals as global_variables
from formside.forms import versions
from formside.forms.controls import Chat
from formside.forms.controls.style import Style
from formside.forms.sheet import Sheet, Surroundings, Values
from formside.forms.versions import Opened, Wanted
from formside.i18n import _
from formside.problems import NotFound, TooLarge, refuse
from formside.providers import store as providers
from formside.shapes import Shape
from formside.tools import servers
from formside.tools.offers import Kit, Selection

MAX_FIRST_VALUES = 1_000_000  # they are stored with the conversation


class Opening(Shape, frozen=True):
    """What a chat window shows before its first message."""

    id: str
    header: str
    welcome: str
    input_help: str
    audited: bool
    reference: str | None
    response_format: str
    learn_more: str
    takes_images: bool
    suggestions: tuple[str, ...]
    has_tools: bool
    show_tool_progress: bool
    style: Style


def open_conversation(
    connection: Connection, user: User, form: str, version: Wanted, control: str, values: Values
) -> Opening:
    if len(shapes.encode(values)) > MAX_FIRST_VALUES:
        raise TooLarge(_("This is over the limit of %(limit)d MB.", limit=MAX_FIRST_VALUES // 1_000_000))
    versions.let_store(connection, user)
    opened = versions.begin(connection, user, form, version)
    chat = chat_of(opened, control)
    greeting = _greet(connection, user, opened, chat, values)
    conversation = conversations.add(connection, user, opened, chat, values, is_markdown=greeting.is_markdown)
    return _opening(connection, user, conversation, chat, greeting)


def reopen(connection: Connection, user: User, conversation_id: str) -> Opening:
    conversation = conversations.get(connection, user, conversation_id)
    opened, chat = control_of(connection, user, conversation)
    values = structs.replace(conversation.first_values, conversations={})  # those may have been cleared since
    return _opening(connection, user, conversation, chat, _greet(connection, user, opened, chat, values))


def kit_of(connection: Connection, user: User, conversation_id: str) -> Kit:
    """For listing the tools: nothing is pinned."""
    conversation = conversations.get(connection, user, conversation_id)
    _opened, chat = control_of(connection, user, conversation)
    return Kit(plan.toolsets(chat, _servers_of(connection, user, chat), pinned={}), user, conversation.selection)


def control_of(connection: Connection, user: User, conversation: Conversation) -> tuple[Opened, Chat]:
    opened = versions.open_for(connection, user, conversation.form, conversation.version or "draft")
    return opened, chat_of(opened, conversation.control)


def _greet(connection: Connection, user: User, opened: Opened, chat: Chat, values: Values) -> plan.Greeting:
    return plan.greet(chat, sheet_for(connection, user, opened, values), providers.every(connection, user.workspace))


def _servers_of(connection: Connection, user: User, chat: Chat) -> dict[str, servers.Configured]:
    keys = [use.server for use in chat.mcp_servers or ()]
    return servers.every(connection, user.workspace, keys) if keys else {}


def _opening(
    connection: Connection, user: User, conversation: Conversation, chat: Chat, greeting: plan.Greeting
) -> Opening:
    return Opening(
        id=conversation.id,
        header=greeting.header,
        welcome=greeting.welcome,
        input_help=greeting.input_help,
        audited=chat.audit,
        reference=conversation.reference if chat.audit else None,
        response_format="html" if greeting.is_markdown else "none",
        takes_images=bool(chat.source and chat.source.kind == "inlineImage"),
        learn_more=workspaces.get(connection, user.workspace).responsible_ai_url or "/responsible-ai",
        suggestions=chat.suggestions,
        has_tools=bool(chat.mcp_servers),
        show_tool_progress=chat.show_tool_progress,
        style=chat.style,
    )


def prepare(
    connection: Connection,
    user: User,
    opened: Opened,
    chat: Chat,
    values: Values,
    prompt: str,
    history: Iterable[Turn],
    attachments: Sequence[str] = (),
    selection: Selection = "all",
) -> tuple[Sheet, Assembled]:
    sheet = sheet_for(connection, user, opened, values, entered={chat.name: prompt})
    resolved = plan.resolve(
        chat, sheet, providers.every(connection, user.workspace), _servers_of(connection, user, chat)
    )
    gathered = material.gather(connection, user, opened.definition, chat, resolved, attachments, selection)
    return sheet, assemble(resolved, gathered, history if chat.persist else (), prompt)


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
