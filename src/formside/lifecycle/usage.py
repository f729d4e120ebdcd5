"""Changes to configuration that a published form could depend on. They are refused while one does."""

from collections.abc import Callable, Collection

from sqlalchemy import Connection

from formside import shapes
from formside.accounts import workspaces
from formside.accounts.users import User
from formside.agents import store as agents
from formside.agents.definition import Agent
from formside.audit import staff
from formside.cases import store as cases
from formside.chat import runs
from formside.forms import fillings, sharing, versions
from formside.forms import globals as global_variables
from formside.forms.controls import Chat
from formside.forms.definition import Definition
from formside.forms.globals import Global
from formside.forms.publishing import providers_of
from formside.forms.stock import Stock
from formside.i18n import _
from formside.problems import Conflict, Fault, Invalid
from formside.providers import store as providers
from formside.providers.kinds import AgentProvider, Provider
from formside.search import collections
from formside.tools import servers
from formside.vault import Vault


def save_provider(
    connection: Connection, vault: Vault, user: User, key: str, provider: Provider, if_match: str | None = None
) -> providers.Configured:
    workspaces.lock(connection, user.workspace)
    if isinstance(provider, AgentProvider) and provider.agent not in agents.every(connection, user.workspace):
        raise Invalid(Fault("agent", _("There is no such agent.")))
    return providers.save(connection, vault, user, key, provider, if_match)


def remove_provider(connection: Connection, user: User, key: str) -> None:
    _refuse_if_needed(connection, user, key, providers_of, lambda agent: agent.provider_keys)
    providers.remove(connection, user.workspace, key)
    staff.did(connection, user, "provider.deleted", key)


def remove_server(connection: Connection, user: User, key: str) -> None:
    def of_chat(chat: Chat) -> list[str]:
        return [use.server for use in chat.mcp_servers or ()]

    _refuse_if_needed(connection, user, key, of_chat, lambda agent: agent.server_keys)
    servers.remove(connection, user.workspace, key)
    staff.did(connection, user, "MCP server.deleted", key)


def remove_agent(connection: Connection, user: User, agent_id: str) -> None:
    """The providers that stand for it go with it."""
    workspaces.lock(connection, user.workspace)
    stock = Stock.of(connection, user.workspace)
    agents.get(connection, user.workspace, agent_id)
    for key in [key for key in stock.providers if stock.agent_id(key) == agent_id]:
        remove_provider(connection, user, key)
    runs.cancel_all(connection, agent_id=agent_id)
    agents.remove(connection, user, agent_id)


def remove_collection(connection: Connection, user: User, key: str) -> None:
    def uses(definition: Definition) -> bool:
        return any(chat.knowledge and chat.knowledge.collection == key for chat in definition.chats)

    _refuse_if_used(connection, user.workspace, key, uses)
    collections.remove(connection, user, key)


def remove_case(connection: Connection, user: User, ref: str) -> None:
    case = cases.get(connection, user, ref)

    def uses(definition: Definition) -> bool:
        named = (chat.case for chat in definition.chats if chat.case)
        return any(each.value == (case.key if each.by == "ref" else case.id) for each in named)

    _refuse_if_used(connection, user.workspace, ref, uses)
    cases.remove(connection, case)
    staff.did(connection, user, "case.deleted", ref)


def save_global(connection: Connection, user: User, key: str, variable: Global, if_match: str | None = None) -> Global:
    workspace = user.workspace
    workspaces.lock(connection, workspace)
    before = global_variables.find(connection, workspace, key)
    shapes.require_match(if_match, before)
    sharing.check(connection, user, variable, replaces=before)
    if before and before.type != variable.type:
        _refuse_if_used(connection, workspace, key, lambda definition: ("globals", key) in definition.reads)
    saved = global_variables.save(connection, workspace, key, variable)
    staff.changed(connection, user, "global", key, before, saved)
    return saved


def remove_global(connection: Connection, user: User, key: str) -> None:
    _refuse_if_used(connection, user.workspace, key, lambda definition: ("globals", key) in definition.reads)
    global_variables.remove(connection, user.workspace, key)
    staff.did(connection, user, "global.deleted", key)


def _refuse_if_needed(
    connection: Connection,
    user: User,
    key: str,
    of_chat: Callable[[Chat], Collection[str]],
    of_agent: Callable[[Agent], Collection[str]],
) -> None:
    """By a published form, itself or through an agent, or else by any agent."""

    def uses(definition: Definition) -> bool:
        behind = (agent for chat in definition.chats for agent in stock.agents_behind(providers_of(chat)))
        return any(key in keys for keys in (*map(of_chat, definition.chats), *map(of_agent, behind)))

    workspaces.lock(connection, user.workspace)
    stock = Stock.of(connection, user.workspace)
    _refuse_if_used(connection, user.workspace, key, uses)
    if titles := [agent.title for agent in stock.agents.values() if key in of_agent(agent)]:
        raise Conflict(
            _("“%(key)s” is used by an agent: %(agents)s.", key=key, agents=", ".join(titles)), code="in_use"
        )


def _refuse_if_used(connection: Connection, workspace: str, key: str, uses: Callable[[Definition], bool]) -> None:
    workspaces.lock(connection, workspace)
    online = versions.online(connection, workspace) + fillings.older_versions(connection, workspace)
    if users := {f"{definition.title} ({form.key})": None for form, _version, definition in online if uses(definition)}:
        detail = _("“%(key)s” is used by a published form: %(forms)s.", key=key, forms=", ".join(users))
        raise Conflict(detail, code="in_use")
