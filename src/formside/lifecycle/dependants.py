"""Where a piece of configuration is used. It cannot be taken from a published form, or from an agent."""

from collections.abc import Callable, Collection

from sqlalchemy import Connection

from formside.accounts import workspaces
from formside.accounts.users import User
from formside.agents.definition import Agent
from formside.forms import fillings, versions
from formside.forms.controls import Chat
from formside.forms.definition import Definition
from formside.forms.publishing import providers_of
from formside.forms.stock import Stock
from formside.i18n import _
from formside.problems import Conflict


def refuse_if_needed(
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
    refuse_if_used(connection, user.workspace, key, uses)
    if titles := [agent.title for agent in stock.agents.values() if key in of_agent(agent)]:
        raise Conflict(
            _("“%(key)s” is used by an agent: %(agents)s.", key=key, agents=", ".join(titles)), code="in_use"
        )


def refuse_if_used(connection: Connection, workspace: str, key: str, uses: Callable[[Definition], bool]) -> None:
    workspaces.lock(connection, workspace)
    online = versions.online(connection, workspace) + fillings.older_versions(connection, workspace)
    if users := {f"{definition.title} ({form.key})": None for form, _version, definition in online if uses(definition)}:
        detail = _("“%(key)s” is used by a published form: %(forms)s.", key=key, forms=", ".join(users))
        raise Conflict(detail, code="in_use")
