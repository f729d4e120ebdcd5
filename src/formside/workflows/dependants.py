"""Where a piece of configuration is used. It cannot be taken from a published form, or from an agent."""

from collections.abc import Callable, Collection

from sqlalchemy import Connection

from formside.accounts import workspaces
from formside.accounts.users import User
from formside.agents.definition import Agent
from formside.forms import versions
from formside.forms.controls import Chat
from formside.forms.design.definition import Definition
from formside.forms.design.publishing import possible_providers
from formside.forms.resources import WorkspaceResources
from formside.forms.runtime import form_states
from formside.i18n import _
from formside.problems import Conflict


def list_versions_in_use(connection: Connection, workspace: str) -> list[versions.FormAtVersion]:
    """List the versions that are online, and the older ones that someone is still filling in."""
    return versions.list_online(connection, workspace) + form_states.list_older_versions_in_use(connection, workspace)


def refuse_if_used_by_form_or_agent(
    connection: Connection,
    user: User,
    key: str,
    of_chat: Callable[[Chat], Collection[str]],
    of_agent: Callable[[Agent], Collection[str]],
) -> None:
    """Raise `Conflict` if a published form uses `key`, itself or through an agent, or else if any agent does."""

    def is_used_by(definition: Definition) -> bool:
        agents = (
            agent for chat in definition.chats for agent in resources.agents_of_providers(possible_providers(chat))
        )
        return any(key in keys for keys in (*map(of_chat, definition.chats), *map(of_agent, agents)))

    workspaces.lock(connection, user.workspace)
    resources = WorkspaceResources.load(connection, user.workspace)
    refuse_if_used_by_form(connection, user.workspace, key, is_used_by)
    if titles := [agent.title for agent in resources.agents.values() if key in of_agent(agent)]:
        raise Conflict(
            _("“%(key)s” is used by an agent: %(agents)s.", key=key, agents=", ".join(titles)), code="in_use"
        )


def refuse_if_used_by_form(
    connection: Connection, workspace: str, key: str, is_used_by: Callable[[Definition], bool]
) -> None:
    workspaces.lock(connection, workspace)
    online = list_versions_in_use(connection, workspace)
    if forms := {
        f"{definition.title} ({form.key})": None
        for form, _version, definition, *_rest in online
        if is_used_by(definition)
    }:
        detail = _("“%(key)s” is used by a published form: %(forms)s.", key=key, forms=", ".join(forms))
        raise Conflict(detail, code="in_use")
