"""A workspace's agents, and their avatars."""

from collections.abc import Iterator, Mapping

from msgspec import structs
from sqlalchemy import Column, Connection, LargeBinary, Table, Text, bindparam, delete, select, update

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.users import User
from formside.agents.definition import Agent
from formside.audit import admin_log
from formside.db import Json, metadata, new_id, upsert, workspace_column
from formside.i18n import _
from formside.problems import FieldError, NotFound, raise_if_errors
from formside.providers import store as providers
from formside.tools import servers

agents = Table(
    "agents",
    metadata,
    Column("id", Text, primary_key=True),
    workspace_column(index=True),
    Column("revision", Text, nullable=False),  # new with every change
    Column("agent", Json(Agent), nullable=False),
    Column("avatar", LargeBinary),
)

_REVISIONS = select(agents.c.revision).where(agents.c.workspace == bindparam("workspace"))
# By workspace. An entry serves only while its revisions are the database's, so a change through any server ends it.
_cache: dict[str, tuple[set[str], Mapping[str, Agent]]] = {}


def list_all(connection: Connection, workspace: str) -> Mapping[str, Agent]:
    """List a workspace's agents by id, in order of title."""
    revisions, cached = _cache.get(workspace, (set(), {}))
    if revisions != set(connection.scalars(_REVISIONS, {"workspace": workspace})):
        rows = connection.execute(select(agents.c.id, agents.c.revision, agents.c.agent).filter_by(workspace=workspace))
        by_title = sorted(rows, key=lambda row: (row.agent.title.casefold(), row.id))
        cached = {row.id: row.agent for row in by_title}
        _cache[workspace] = {row.revision for row in by_title}, cached
    return cached


def list_titles(connection: Connection, workspace: str) -> dict[str, str]:
    """Map each agent's id to its title."""
    return {agent_id: agent.title for agent_id, agent in list_all(connection, workspace).items()}


def get(connection: Connection, workspace: str, agent_id: str) -> Agent:
    if agent := list_all(connection, workspace).get(agent_id):
        return agent
    raise not_found_error()


def not_found_error() -> NotFound:
    return NotFound(_("There is no such agent."), code="agent_not_found")


def save(connection: Connection, user: User, agent_id: str | None, agent: Agent, if_match: str | None = None) -> Agent:
    """Check and store an agent. Without an id, it is a new one."""
    workspaces.lock(connection, user.workspace)
    before = get(connection, user.workspace, agent_id) if agent_id else None
    serialization.require_etag_match(if_match, before)
    raise_if_errors([*agent.validate(), *_find_broken_links(connection, user.workspace, agent)])
    agent = agent.as_stored(agent_id := agent_id or new_id())
    stale_avatar = {"avatar": None} if not before or before.avatar_url != agent.avatar_url else {}
    upsert(connection, agents, id=agent_id, workspace=user.workspace, revision=new_id(), agent=agent, **stale_avatar)
    admin_log.record_change(connection, user, "agent", agent_id, before, agent)
    return agent


def remove(connection: Connection, user: User, agent_id: str) -> None:
    get(connection, user.workspace, agent_id)
    connection.execute(delete(agents).filter_by(id=agent_id))
    admin_log.record_admin_action(connection, user, "agent.deleted", agent_id)


def set_avatar(connection: Connection, user: User, agent_id: str, png: bytes | None) -> None:
    workspaces.lock(connection, user.workspace)
    url = f"/api/ai-agent/{agent_id}/avatar?v={new_id()}" if png else None
    save(connection, user, agent_id, structs.replace(get(connection, user.workspace, agent_id), avatar_url=url))
    connection.execute(update(agents).filter_by(id=agent_id).values(avatar=png))


def get_avatar(connection: Connection, workspace: str, agent_id: str) -> bytes:
    if png := connection.scalar(select(agents.c.avatar).filter_by(workspace=workspace, id=agent_id)):
        return bytes(png)
    raise not_found_error()


def _find_broken_links(connection: Connection, workspace: str, agent: Agent) -> Iterator[FieldError]:
    stored = providers.list_all(connection, workspace)
    for index, link in enumerate(agent.llm_instances):
        if link.id not in stored:
            yield FieldError(f"llmInstances[{index}].id", _("There is no provider “%(key)s”.", key=link.id))
        elif not stored[link.id].provider.serves_agents:
            yield FieldError(f"llmInstances[{index}].id", _("An agent cannot use a Custom LLM, or another agent."))
    listed = servers.list_all(connection, workspace, agent.server_keys)
    for index, link in enumerate(agent.mcp_servers):
        if link.id not in listed:
            yield FieldError(f"mcpServers[{index}].id", _("There is no MCP server “%(key)s”.", key=link.id))
