"""Loads what a chat control needs of its form, as one user may see it: the control, its resources and the values."""

from collections.abc import Mapping

from sqlalchemy import Connection

from formside import i18n
from formside.accounts.users import User
from formside.chat import conversations
from formside.chat.conversations import Conversation
from formside.chat.request import plan, reviewer_chat
from formside.chat.request.safeguards import Safeguards
from formside.forms import versions
from formside.forms.controls import Chat
from formside.forms.design.definition import Definition
from formside.forms.design.publishing import possible_providers
from formside.forms.resources import WorkspaceResources
from formside.forms.runtime.context import load_expression_context
from formside.forms.runtime.evaluation import EvaluatedForm, Values
from formside.forms.translations import choosing
from formside.forms.versions import FormAtVersion, RequestedVersion
from formside.i18n import _
from formside.problems import NotFound, raise_if_errors
from formside.tools.access import ToolAccess, Toolset


def load_tool_access(connection: Connection, user: User, conversation_id: str) -> ToolAccess:
    """Load all the tools that a run could have, whatever the values, for the composer's menu."""
    conversation = conversations.get(connection, user, conversation_id)
    by_server = {toolset.server.key: toolset for toolset in load_possible_toolsets(connection, user, conversation)}
    return ToolAccess(tuple(by_server.values()), user, conversation.selection)


def load_possible_toolsets(connection: Connection, user: User, conversation: Conversation) -> tuple[Toolset, ...]:
    if conversation.agent_id:
        return _list_toolsets(
            WorkspaceResources.load_for_chat(connection, user.workspace, agent_id=conversation.agent_id)
        )
    opened, chat = load_chat_control(connection, user, conversation)
    toolsets = _list_toolsets(load_resources(connection, user, chat), chat)
    safeguards = load_safeguards(connection, user, opened, chat)
    return safeguards.narrow(toolsets) if safeguards else toolsets


def load_safeguards(connection: Connection, user: User, opened: FormAtVersion, chat: Chat) -> Safeguards | None:
    """Load what the latest version decides for a chat, if `opened` is an older one.

    If no chat has that name any more, it may have been renamed, so all the latest version's chats count.
    """
    if opened.version in (None, opened.form.version):
        return None
    latest = versions.get_definition(connection, opened.form, opened.form.version or 0).without_checks
    successors = [each for each in latest.chats if each.name == chat.name] or latest.chats
    loaded = [(load_resources(connection, user, each), each) for each in successors]
    return Safeguards(
        is_audited=any(may_be_audited(resources, each) for resources, each in loaded),
        mask_outgoing=any(each.mask_outgoing for each in successors),
        toolsets=tuple(toolset for resources, each in loaded for toolset in _list_toolsets(resources, each)),
        latest=latest,
    )


def may_be_audited(resources: WorkspaceResources, chat: Chat) -> bool:
    return chat.audit or any(agent.audit for agent in resources.agents.values())


def _list_toolsets(resources: WorkspaceResources, chat: Chat | None = None) -> tuple[Toolset, ...]:
    return tuple(
        toolset
        for agent in resources.agents.values() or [None]
        for toolset in plan.resolve_toolsets(resources, agent, chat)
    )


def load_resources(connection: Connection, user: User, chat: Chat) -> WorkspaceResources:
    keys = possible_providers(chat)
    resources = WorkspaceResources.load_for_chat(
        connection, user.workspace, keys, [use.server for use in chat.mcp_servers or ()]
    )
    calls_tools = any(resources.providers[key].provider.calls_tools for key in keys if key in resources.providers)
    return resources if calls_tools else resources._replace(servers={})


def load_chat_control(connection: Connection, user: User, conversation: Conversation) -> tuple[FormAtVersion, Chat]:
    opened = open_form(
        connection, user, conversation.form or "", conversation.version or "draft", conversation.submission_id
    )
    return opened, get_chat_control(opened, conversation.control or "")


def open_form(
    connection: Connection, user: User, key: str, version: RequestedVersion, submission_id: str | None
) -> FormAtVersion:
    if submission_id:
        return reviewer_chat.open_submission(connection, user, key, submission_id)
    opened = choosing.localize(versions.open_for_user(connection, user, key, version))
    i18n.use_form_language(opened.language)
    return opened


def get_chat_control(opened: FormAtVersion, name: str) -> Chat:
    """Get a chat that fits how the form was opened. A reviewer's needs a submission, or a designer's draft."""
    chat, is_for_reviewers = opened.definition.find(name), name in opened.definition.office_controls
    if isinstance(chat, Chat) and (opened.version is None or is_for_reviewers == bool(opened.submission_id)):
        return reviewer_chat.with_defaults(chat, opened.definition) if is_for_reviewers else chat
    raise NotFound(_("The form has no chat control “%(name)s”.", name=name))


def evaluate_for_chat(
    connection: Connection, user: User, opened: FormAtVersion, chat: Chat, values: Values, prompt: str | None = None
) -> EvaluatedForm:
    """Evaluate the form as this chat's user sees it: its submitter, or a reviewer."""
    entered = {} if prompt is None else {chat.name: prompt}
    if chat.name not in opened.definition.office_controls:
        return evaluate_form(connection, user, opened, values, entered)
    if opened.submission_id:
        evaluated = reviewer_chat.evaluate_submission(connection, user, opened, values.controls)
        raise_if_errors(evaluated.find_malformed())
    else:
        evaluated = reviewer_chat.evaluate_sample(evaluate_form(connection, user, opened, values))
    # The controls have been worked out for the submitter. The chat's own settings speak to the reviewer.
    evaluated.context = evaluated.context._replace(user=user.for_expressions, chats={chat.name: {"prompt": prompt}})
    return evaluated


def evaluate_form(
    connection: Connection, user: User, opened: FormAtVersion, values: Values, entered: Mapping[str, str] = {}
) -> EvaluatedForm:
    """Apply a form's rules to the values that came with a message, and refuse those that are malformed.

    They need not be complete or valid yet. `entered` holds, by chat, a prompt that is not stored yet.
    """
    chats = find_own_conversations(connection, user, opened, values.conversations)
    if foreign := values.conversations.keys() - chats.keys():
        raise NotFound(_("There is no such conversation of the chat “%(name)s”.", name=min(foreign)[:64]))
    properties = load_chat_properties(connection, opened.definition, chats)
    for name, prompt in entered.items():
        properties[name] = properties.get(name, {}) | {"prompt": prompt}
    context = load_expression_context(connection, user, opened.definition, properties)
    evaluated = EvaluatedForm(opened.definition, values, context)
    raise_if_errors(evaluated.find_malformed())
    return evaluated


def find_own_conversations(
    connection: Connection, user: User, opened: FormAtVersion, ids: Mapping[str, str]
) -> dict[str, Conversation]:
    """Find those of the conversations that are this user's, and belong to the control that they are listed under."""
    found = {name: conversations.find(connection, user, ids[name]) for name in ids if name in opened.definition.placed}
    return {name: each for name, each in found.items() if each and (each.form, each.control) == (opened.form.key, name)}


def load_chat_properties(
    connection: Connection, definition: Definition, chats: Mapping[str, Conversation]
) -> dict[str, dict[str, str]]:
    """Load the prompt, the response and the conversation of each chat that the form's expressions read."""
    reads = {reference[:2] for reference in definition.reads}
    return {
        name: conversations.load_plain_properties(connection, conversation)
        for name, conversation in chats.items()
        if ("controls", name) in reads
    }
