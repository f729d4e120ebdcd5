"""What a change of configuration would break in published forms: the faults that they have after it, and not before."""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

from msgspec import structs
from sqlalchemy import Connection

from formside.accounts.groups import EMBEDDED, VISITORS
from formside.agents.definition import Agent
from formside.expressions import Name, as_text
from formside.forms.controls import Chat
from formside.forms.design import publishing
from formside.forms.design.definition import Definition
from formside.forms.globals import Global
from formside.forms.option_lists import OptionList
from formside.forms.resources import WorkspaceResources
from formside.i18n import _
from formside.providers.store import StoredProvider
from formside.search.collections import Collection
from formside.tools.server_types import find_grant
from formside.tools.servers import StoredServer
from formside.workflows import dependants

Resource: TypeAlias = Agent | StoredProvider | StoredServer | Collection | Global | OptionList

_RESOURCE_FIELDS = {
    Agent: "agents",
    StoredProvider: "providers",
    StoredServer: "servers",
    Collection: "collections",
    Global: "globals",
    OptionList: "option_lists",
}
_OUTSIDERS = {VISITORS, EMBEDDED}


class Breakage(NamedTuple):
    form: str
    title: str
    fault: str


def find(connection: Connection, workspace: str, key: str, changed: Resource) -> list[Breakage]:
    """List what would break if `changed` were saved under `key`."""
    before = WorkspaceResources.load(connection, workspace)
    return _compare(connection, workspace, before, _replace_resource(before, key, changed))


def find_caused_by_server(connection: Connection, workspace: str, server: StoredServer) -> list[Breakage]:
    """List what is broken by a server's last answer, which cannot be known before the server is saved and asked."""
    after = WorkspaceResources.load(connection, workspace)
    not_asked = structs.replace(server, tools=None, last_error=None)
    return _compare(connection, workspace, _replace_resource(after, server.key, not_asked), after)


def _replace_resource(resources: WorkspaceResources, key: str, resource: Resource) -> WorkspaceResources:
    field = _RESOURCE_FIELDS[type(resource)]
    changes: dict[str, Any] = {field: {**getattr(resources, field), key: resource}}
    return resources._replace(**changes)


def _compare(
    connection: Connection, workspace: str, before: WorkspaceResources, after: WorkspaceResources
) -> list[Breakage]:
    found = {
        Breakage(form.key, form.title, fault)
        for form, _version, definition, *_rest in dependants.list_versions_in_use(connection, workspace)
        for fault in _list_new_faults(definition, before, after)
    }
    return sorted(found)


def _list_new_faults(definition: Definition, before: WorkspaceResources, after: WorkspaceResources) -> Iterator[str]:
    yield from set(_list_faults(definition, after)) - set(_list_faults(definition, before))
    for source in definition.option_sources:
        for group in _find_lost_groups(source.key if source.kind == "collection" else None, before, after):
            yield _("The group “%(group)s” no longer gets options from the collection.", group=group)
    for chat in definition.chats:
        yield from _list_retyped_inputs(chat, before, after)
        yield from _list_lost_readers(chat, before, after)
        yield from _list_lost_tools(chat, before, after)


def _list_faults(definition: Definition, resources: WorkspaceResources) -> Iterator[str]:
    yield from (error.message for error in publishing.validate_for_publishing(definition, resources))
    yield from (warning.message for warning in publishing.find_warnings(definition, resources))
    yield from _list_providers_out_of_reach(definition, resources)


def _list_providers_out_of_reach(definition: Definition, resources: WorkspaceResources) -> Iterator[str]:
    """Find each chat whose provider is named by a global, and is not among those that it may pick."""
    for use in definition.uses:
        if isinstance(use.owner, Chat) and use.field.key == "provider":
            match use.field.parse_expression(use.owner):
                case Name(("globals", name)) if name in resources.globals:
                    if (key := as_text(resources.globals[name].current)) not in use.owner.allowed_providers:
                        yield _("This chat may not use the provider “%(key)s”.", key=key[:64])


def _list_retyped_inputs(chat: Chat, before: WorkspaceResources, after: WorkspaceResources) -> Iterator[str]:
    had, has = _get_input_types(chat, before), _get_input_types(chat, after)
    for name in chat.inputs.keys() & had.keys() & has.keys():
        if had[name] != has[name]:
            yield _("The agent’s input “%(name)s” has another type than the form was published with.", name=name)


def _list_lost_readers(chat: Chat, before: WorkspaceResources, after: WorkspaceResources) -> Iterator[str]:
    for group in _find_lost_groups(chat.knowledge.collection if chat.knowledge else None, before, after):
        yield _("The group “%(group)s” no longer gets answers from the collection.", group=group)


def _find_lost_groups(key: str | None, before: WorkspaceResources, after: WorkspaceResources) -> set[str]:
    """Find the groups that lose a collection, apart from those that the designer's warnings speak of."""
    if key is None or key not in before.collections:
        return set()
    return set(before.collections[key].readers) - {*after.collections[key].readers, "member", *_OUTSIDERS}


def _list_lost_tools(chat: Chat, before: WorkspaceResources, after: WorkspaceResources) -> Iterator[str]:
    agents = before.agents_of_providers(publishing.possible_providers(chat))
    chosen: dict[str, tuple[str, ...] | None] = {key: None for agent in agents for key in agent.server_keys}
    chosen |= {use.server: use.tools for use in chat.mcp_servers or ()}
    for key in chosen.keys() & before.servers.keys():
        had, has, only = before.servers[key], after.servers[key], chosen[key]
        if has.last_error and not had.last_error:
            yield _("Its chat takes tools from %(server)s, whose last request failed.", server=has.title)
        offered = [tool.name for tool in had.tools or () if only is None or tool.name in only]
        if lost := [name for name in offered if _is_grant_narrowed(name, had, has)]:
            yield _("Some users lose these tools of %(server)s: %(tools)s.", server=has.title, tools=", ".join(lost))


def _is_grant_narrowed(tool: str, before: StoredServer, after: StoredServer) -> bool:
    had, has = find_grant(before.grants, tool), find_grant(after.grants, tool)
    if has is None:
        return not _OUTSIDERS.isdisjoint(had or ())
    return had is None or not set(had) <= set(has)


def _get_input_types(chat: Chat, resources: WorkspaceResources) -> dict[str, str]:
    agents = resources.agents_of_providers(publishing.possible_providers(chat))
    return {each.name: each.type for agent in agents for each in agent.inputs}
