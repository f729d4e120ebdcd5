"""Starting a conversation, with a form's control or with an agent, and what its window shows before any message."""

from msgspec import UNSET, UnsetType, structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import users, workspaces
from formside.accounts.users import User
from formside.agents import store as agents
from formside.agents.definition import Agent
from formside.audit.readings import ReadItem
from formside.chat import conversations
from formside.chat.conversations import Conversation
from formside.chat.designing import store as designing
from formside.chat.designing.change import DESIGNER
from formside.chat.request import form_context, plan
from formside.db import Database
from formside.db.optimistic import Outdated, retry_if_outdated
from formside.expressions import as_text
from formside.forms import store as forms
from formside.forms import versions
from formside.forms.branding import store as brands
from formside.forms.branding.brand import Brand
from formside.forms.controls import Chat
from formside.forms.controls.chat import DEFAULT_HEADER
from formside.forms.controls.style import Style
from formside.forms.design.publishing import possible_providers
from formside.forms.resources import WorkspaceResources
from formside.forms.runtime.evaluation import Values
from formside.forms.runtime.form_states import round_size
from formside.forms.translations import runtime_words
from formside.forms.versions import FormAtVersion, RequestedVersion
from formside.i18n import FormLanguage, _
from formside.problems import FieldError, TooLarge, raise_if_errors
from formside.providers import store as providers
from formside.serialization import JsonStruct
from formside.submissions import reading
from formside.submissions import store as submissions
from formside.usage import quotas

MAX_FIRST_VALUES = 1_000_000  # they are stored with the conversation


class ChatBrand(JsonStruct, frozen=True):
    """What a chat's window takes from its form's brand, apart from the colours, which are in its style."""

    font: str | None
    radius: int
    card_radius: int

    @classmethod
    def from_brand(cls, brand: Brand) -> "ChatBrand":
        return cls(brand.font if brand.shipped_font else None, brand.control_radius, brand.card_radius)


class WindowLanguage(JsonStruct, frozen=True):
    """The language of a form that has its own, with the window's words in it."""

    tag: str
    direction: str
    words: dict[str, str]


class Opening(JsonStruct, frozen=True, kw_only=True):
    id: str = ""
    header: str
    welcome: str
    input_help: str
    audited: bool
    reference: str | None = None
    response_format: str = "html"
    learn_more: str = ""
    takes_images: bool
    takes_files: bool = False  # any document, and not only images
    can_fill: bool = False  # from a document
    suggestions: tuple[str, ...] = ()
    has_tools: bool
    show_tool_progress: bool
    style: Style = Style()
    brand: ChatBrand | None = None
    avatar_url: str | None = None
    has_newer_version: bool = False  # than the one that this conversation keeps
    provider: str | None = None  # the one that was chosen of an agent's, while it can be used
    language: WindowLanguage | UnsetType = UNSET


async def start_with_control(
    db: Database,
    user: User,
    form: str,
    version: RequestedVersion,
    control: str,
    values: Values,
    submission_id: str | None = None,
) -> Opening:
    """Start a conversation with a form's chat, which may be about a submission. Evaluating comes before the write."""

    def prepare(connection: Connection) -> tuple[FormAtVersion, Chat, Opening]:
        _refuse_large_values(values)
        if user.only_form:
            versions.VISITOR_WRITES.check(connection, user.id)
        opened = form_context.open_form(connection, user, form, version, submission_id)
        chat = form_context.get_chat_control(opened, control)
        return opened, chat, _build_control_opening(connection, user, opened, chat, values)

    def store(connection: Connection, opened: FormAtVersion, chat: Chat, opening: Opening) -> Opening:
        users.lock(connection, user)
        forms.lock_shared(connection, user.workspace, form)
        now, before = forms.get(connection, user.workspace, form), opened.form
        if (now.id, now.version, now.online) != (before.id, before.version, before.online):
            raise Outdated
        versions.check_visitor_write_limit(connection, user)
        quotas.charge_visitor(connection, user, quotas.Amount(round_size(len(serialization.encode(values).encode()))))
        if submission_id:
            submissions.get(connection, opened.form, submission_id, lock=True)  # so that its deletion sees this chat
            reading.record_reading(connection, user, "submission.read", ReadItem(form, submission_id))
        else:
            versions.pin(connection, user, opened)
        conversation = conversations.add(
            connection,
            user,
            form_id=opened.form.id,
            version=opened.version,
            control=chat.name,
            submission_id=submission_id,
            is_markdown=opening.response_format == "html",
            persists=chat.persist,
            first_values=values,
        )
        return _complete_opening(connection, user, opening, conversation)

    async def attempt() -> Opening:
        return await db.write(store, *await db.read(prepare))

    return await retry_if_outdated(attempt)


def start_with_agent(
    connection: Connection, user: User, agent_id: str, provider: str | None, values: Values, *, is_listed: bool = True
) -> Opening:
    """Start a conversation with an agent. It has no form to evaluate, so one short write does it all."""
    _refuse_large_values(values)
    users.lock(connection, user)
    if user.only_form:
        raise agents.not_found_error()
    resources = WorkspaceResources.load_for_chat(connection, user.workspace, agent_id=agent_id)
    resolved = plan.resolve_agent(resources, agent_id, provider, values.variables, "variables")
    unknown = values.variables.keys() - resolved.inputs.keys()
    raise_if_errors(
        FieldError(f"variables.{name}", _("The agent has no input “%(name)s”.", name=name)) for name in unknown
    )
    opening = _build_agent_opening(user, resources.agents[agent_id], provider)
    columns = {"agent_id": agent_id, "provider": provider, "title": "" if is_listed else None}
    conversation = conversations.add(connection, user, **columns, is_markdown=True, persists=True, first_values=values)
    return _complete_opening(connection, user, opening, conversation)


def start_with_designer(connection: Connection, user: User, key: str) -> Opening:
    """Start an editor's conversation about a form's design, or give the one that they have."""
    users.lock(connection, user)
    forms.lock_shared(connection, user.workspace, key)
    form = versions.open_for_user(connection, user, key, "draft").form
    if not (conversation_id := designing.find_conversation_id(connection, user, form)):
        columns = {"form_id": form.id, "control": DESIGNER, "first_values": Values()}
        conversation_id = conversations.add(connection, user, **columns, is_markdown=True, persists=True).id
    return reopen(connection, user, conversation_id)


def reopen(connection: Connection, user: User, conversation_id: str) -> Opening:
    conversation = conversations.get(connection, user, conversation_id)
    values = structs.replace(conversation.first_values, conversations={})  # those may have been cleared since
    if conversation.agent_id:
        agent = agents.get(connection, user.workspace, conversation.agent_id)
        usable = agent.select_usable_providers(providers.list_all(connection, user.workspace))
        opening = _build_agent_opening(user, agent, conversation.provider if conversation.provider in usable else None)
    elif conversation.control == DESIGNER:
        opening = _build_designer_opening()
    else:
        opening = _build_control_opening(
            connection, user, *form_context.load_chat_control(connection, user, conversation), values
        )
    return _complete_opening(connection, user, opening, conversation)


def _build_control_opening(
    connection: Connection, user: User, opened: FormAtVersion, chat: Chat, values: Values
) -> Opening:
    def resolve_text(attribute: str, default: str) -> str:
        return (
            default if getattr(chat, attribute) is None else as_text(plan.resolve_setting(chat, evaluated, attribute))
        )

    evaluated, resources = (
        form_context.evaluate_for_chat(connection, user, opened, chat, values),
        form_context.load_resources(connection, user, chat),
    )
    possible = [resources.providers[key].provider for key in possible_providers(chat) if key in resources.providers]
    has_no_format = bool(possible) and not any(each.takes_response_format for each in possible)
    safeguards = form_context.load_safeguards(connection, user, opened, chat)
    # A reviewer's chat is part of the Inbox, which has no brand.
    brand = None if opened.submission_id else brands.resolve_brand(connection, user.workspace, opened.definition)
    return Opening(
        header=resolve_text("header", "") or _(DEFAULT_HEADER),
        welcome=resolve_text("welcome", _format_greeting(user)),
        input_help=resolve_text("input_help", _("Ask a question")),
        audited=form_context.may_be_audited(resources, chat) or bool(safeguards and safeguards.is_audited),
        response_format="html" if has_no_format else chat.response_format,
        takes_images=bool(chat.source and (chat.source.kind == "inlineImage" or chat.source.takes_files)),
        takes_files=bool(chat.source and chat.source.takes_files),
        can_fill=chat.fills_from_document,
        suggestions=chat.suggestions,
        has_tools=bool(resources.servers) or any(agent.tool_names for agent in resources.agents.values()),
        show_tool_progress=chat.show_tool_progress,
        style=brand.colour_chat(chat.style) if brand else chat.style,
        brand=ChatBrand.from_brand(brand) if brand else None,
        has_newer_version=safeguards is not None and not opened.submission_id,
        language=_describe_language(opened.language) if opened.language else UNSET,
    )


def _describe_language(language: FormLanguage) -> WindowLanguage:
    return WindowLanguage(language.html_tag, language.direction, runtime_words.gather_chat_words(language))


def _build_agent_opening(user: User, agent: Agent, provider: str | None) -> Opening:
    """Describe an agent's chat window. This needs no provider, so a chat can be read after its own has gone."""
    return Opening(
        header=agent.title,
        welcome=_format_greeting(user),
        input_help=_("Ask a question"),
        audited=agent.audit,
        takes_images=True,
        takes_files=True,
        has_tools=bool(agent.tool_names or agent.server_keys),
        show_tool_progress=True,
        style=Style(icon="bot"),
        avatar_url=agent.own_avatar,
        provider=provider,
    )


def _build_designer_opening() -> Opening:
    return Opening(
        header=_("Copilot"),
        welcome=_(
            "Describe a form or a change, such as “a claim for lost luggage, with receipts and a manager’s approval "
            "over 500”. Or attach a paper form. Nothing changes until you accept."
        ),
        input_help=_("What do you need?"),
        audited=True,
        takes_images=True,
        takes_files=True,
        has_tools=False,
        show_tool_progress=True,
    )


def _complete_opening(connection: Connection, user: User, opening: Opening, conversation: Conversation) -> Opening:
    return structs.replace(
        opening,
        id=conversation.id,
        reference=conversation.reference if opening.audited else None,
        learn_more=workspaces.get(connection, user.workspace).responsible_ai_url or "/responsible-ai",
    )


def _format_greeting(user: User) -> str:
    if user.name:
        return _("Hello %(name)s, how can I help you today?", name=user.name)
    return _("Hello, how can I help you today?")


def _refuse_large_values(values: Values) -> None:
    if len(serialization.encode(values)) > MAX_FIRST_VALUES:
        raise TooLarge(_("This is over the limit of %(limit)d MB.", limit=MAX_FIRST_VALUES // 1_000_000))
