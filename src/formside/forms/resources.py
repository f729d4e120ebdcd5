"""The providers, agents, servers, globals, option lists and collections of a workspace, which a form can name."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from sqlalchemy import Connection

from formside.accounts import users
from formside.agents import store as agents
from formside.agents.definition import Agent
from formside.forms import globals as global_variables
from formside.forms import option_lists
from formside.forms.branding import store as brands
from formside.forms.branding.brand import Brand
from formside.forms.controls import Choice
from formside.forms.controls.options import OptionSource
from formside.forms.globals import Global
from formside.forms.option_lists import LoadedOptions, OptionList
from formside.providers import store as providers
from formside.search import collections, field_values
from formside.search.collections import Collection
from formside.tools import servers


class WorkspaceResources(NamedTuple):
    providers: Mapping[str, providers.StoredProvider]
    agents: Mapping[str, Agent]
    servers: Mapping[str, servers.StoredServer]
    globals: Mapping[str, Global] = {}
    collections: Mapping[str, Collection] = {}
    fields: Mapping[str, Mapping[str, str]] = {}  # the types of each collection's
    staffed_groups: frozenset[str] = frozenset()  # those that have an enabled member
    mailed_groups: frozenset[str] = frozenset()  # those in which one has an e-mail address
    option_lists: Mapping[str, OptionList] = {}
    large_collections: frozenset[str] = frozenset()  # those with more records than can be options
    brand: Brand = Brand()
    logo_ids: frozenset[str] = frozenset()

    @classmethod
    def load(cls, connection: Connection, workspace: str) -> Self:
        tables = providers, agents, servers, global_variables, collections
        resources = cls(*(table.list_all(connection, workspace) for table in tables))
        return resources._replace(
            fields={
                key: field_values.list_field_types(connection, each.id) for key, each in resources.collections.items()
            },
            staffed_groups=users.list_staffed_groups(connection, workspace),
            mailed_groups=users.list_staffed_groups(connection, workspace, users.users.c.email.is_not(None)),
            option_lists=option_lists.list_all(connection, workspace),
            brand=brands.get(connection, workspace),
            logo_ids=brands.list_logo_ids(connection, workspace),
            large_collections=frozenset(
                key
                for key, each in resources.collections.items()
                if option_lists.has_too_many_records(connection, each.id)
            ),
        )

    @classmethod
    def load_for_chat(
        cls,
        connection: Connection,
        workspace: str,
        provider_keys: Iterable[str] = (),
        server_keys: Iterable[str] = (),
        agent_id: str | None = None,
    ) -> Self:
        """Load only what one message can need, which for most is one query."""
        resources = cls(providers.list_all(connection, workspace), {}, {})
        ids = {agent_id, *map(resources.agent_id, provider_keys)} - {None}
        reachable = (
            {id: each for id, each in agents.list_all(connection, workspace).items() if id in ids} if ids else {}
        )
        keys = {*server_keys, *(key for agent in reachable.values() for key in agent.server_keys)}
        return cls(resources.providers, reachable, servers.list_all(connection, workspace, keys) if keys else {})

    @property
    def validated_parts(self) -> object:
        """The parts that `publishing.validate_for_publishing` reads, for comparing with a later load."""
        agent_ids = {key: self.agent_id(key) for key in self.providers}
        return self.globals, agent_ids, self.agents, set(self.servers), set(self.collections), self.option_lists

    @property
    def listed_options(self) -> LoadedOptions:
        """The options of the shared lists. A collection's are not among them, since they depend on who reads it."""
        return {OptionSource("list", key): each.options for key, each in self.option_lists.items()}

    def fill_options(self, choice: Choice) -> Choice:
        return choice.with_options(self.listed_options) if choice.stored_source else choice

    def agent_id(self, provider_key: str) -> str | None:
        found = self.providers.get(provider_key)
        return found.provider.agent_id if found else None

    def agents_of_providers(self, provider_keys: Iterable[str]) -> list[Agent]:
        return [self.agents[id] for id in map(self.agent_id, provider_keys) if id and id in self.agents]
