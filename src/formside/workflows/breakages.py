"""What a change of configuration would break in published forms: the faults that they have after it, and not before."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from sqlalchemy import Connection

from formside.agents.definition import Agent
from formside.expressions import Name, as_text
from formside.forms.controls import Chat
from formside.forms.design import publishing
from formside.forms.design.definition import Definition
from formside.forms.globals import Global
from formside.forms.resources import WorkspaceResources
from formside.i18n import _
from formside.providers.store import StoredProvider
from formside.search.collections import Collection
from formside.workflows import dependants

Resource: TypeAlias = Agent | StoredProvider | Collection | Global

_RESOURCE_FIELDS = {Agent: "agents", StoredProvider: "providers", Collection: "collections", Global: "globals"}


class Breakage(NamedTuple):
    form: str
    title: str
    fault: str


def find(connection: Connection, workspace: str, key: str, changed: Resource) -> list[Breakage]:
    """List what would break if `changed` were saved under `key`."""
    before, field = WorkspaceResources.load(connection, workspace), _RESOURCE_FIELDS[type(changed)]
    after = before._replace(**{field: {**getattr(before, field), key: changed}})
    found = {
        Breakage(form.key, form.title, fault)
        for form, _version, definition in dependants.list_versions_in_use(connection, workspace)
        for fault in _list_new_faults(definition, before, after)
    }
    return sorted(found)


def _list_new_faults(definition: Definition, before: WorkspaceResources, after: WorkspaceResources) -> Iterator[str]:
    yield from set(_list_faults(definition, after)) - set(_list_faults(definition, before))
    for chat in definition.chats:
        had, has = _get_input_types(chat, before), _get_input_types(chat, after)
        for name in chat.inputs.keys() & had.keys() & has.keys():
            if had[name] != has[name]:
                yield _("The agent’s input “%(name)s” has another type than the form was published with.", name=name)
        if (key := chat.knowledge and chat.knowledge.collection) and key in before.collections:
            for group in set(before.collections[key].readers) - set(after.collections[key].readers):
                yield _("The group “%(group)s” no longer gets answers from the collection.", group=group)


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


def _get_input_types(chat: Chat, resources: WorkspaceResources) -> dict[str, str]:
    agents = resources.agents_of_providers(publishing.possible_providers(chat))
    return {each.name: each.type for agent in agents for each in agent.inputs}
