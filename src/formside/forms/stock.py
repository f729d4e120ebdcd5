"""All of a workspace that a form can name."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from sqlalchemy import Connection

from formside.agents import store as agents
from formside.agents.definition import Agent
from formside.forms import globals as global_variables
from formside.forms.globals import Global
from formside.providers import store as providers
from formside.providers.kinds import AgentProvider
from formside.search import collections, values
from formside.search.collections import Collection
from formside.tools import servers


class Stock(NamedTuple):
    providers: Mapping[str, providers.Configured]
    agents: Mapping[str, Agent]
    servers: Mapping[str, servers.Configured]
    globals: Mapping[str, Global] = {}
    collections: Mapping[str, Collection] = {}
    fields: Mapping[str, Mapping[str, str]] = {}  # the types of each collection's

    @classmethod
    def of(cls, connection: Connection, workspace: str) -> Self:
        tables = providers, agents, servers, global_variables, collections
        stock = cls(*(table.every(connection, workspace) for table in tables))
        return stock._replace(
            fields={key: values.fields(connection, each.id) for key, each in stock.collections.items()}
        )

    @classmethod
    def for_chat(
        cls,
        connection: Connection,
        workspace: str,
        provider_keys: Iterable[str] = (),
        server_keys: Iterable[str] = (),
        agent_id: str | None = None,
    ) -> Self:
        """Only what one message can need, which for most is one query."""
        stock = cls(providers.every(connection, workspace), {}, {})
        ids = {agent_id, *map(stock.agent_id, provider_keys)} - {None}
        reachable = {id: each for id, each in agents.every(connection, workspace).items() if id in ids} if ids else {}
        keys = {*server_keys, *(key for agent in reachable.values() for key in agent.server_keys)}
        return cls(stock.providers, reachable, servers.every(connection, workspace, keys) if keys else {})

    def agent_id(self, provider_key: str) -> str | None:
        found = self.providers.get(provider_key)
        return found.provider.agent if found and isinstance(found.provider, AgentProvider) else None

    def agents_behind(self, provider_keys: Iterable[str]) -> list[Agent]:
        return [self.agents[id] for id in map(self.agent_id, provider_keys) if id and id in self.agents]
