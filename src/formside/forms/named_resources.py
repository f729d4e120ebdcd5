"""What a definition names outside itself, by a key or an id that another workspace need not have."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from formside import serialization
from formside.documents.store import ID_PATTERN
from formside.forms.design.definition import Definition

_PLACES = {
    "provider": re.compile(r"controls\.\w+\.(provider|allowedProviders\.\d+)"),
    "collection": re.compile(r"controls\.\w+\.(knowledge\.collection|optionsFrom\.key)"),
    "server": re.compile(r"controls\.\w+\.mcpServers\.\d+\.server"),
    "group": re.compile(r"(review|notifications)\.\w+\.groups\.\d+"),
    "process": re.compile(r"case\.process"),
}
_CHILDREN = re.compile(r"(controls\.\w+\.)?controls")
_CAN_BE_NULL = re.compile(r"checks\..*|.*\.(document|default)")


class NamedResource(NamedTuple):
    kind: str  # a key of `_PLACES`
    key: str

    def __str__(self) -> str:
        return f"{self.kind}.{self.key}"


class _Text(NamedTuple):
    """A text in a definition's JSON."""

    place: str  # such as controls.copilot.provider. It stays the same when the control is moved
    holder: Any
    slot: str | int

    @property
    def value(self) -> str:
        return str(self.holder[self.slot])

    @property
    def resource(self) -> NamedResource | None:
        kind = next((kind for kind, pattern in _PLACES.items() if pattern.fullmatch(self.place)), None)
        is_of_other_options = self.slot == "key" and self.holder.get("kind") != "collection"
        return NamedResource(kind, self.value) if kind and not is_of_other_options else None


def list_resources(definition: Definition) -> dict[str, NamedResource]:
    """List the providers, collections, MCP servers, groups and process that a form names, by the places that do."""
    return {each.place: each.resource for each in _list_texts(serialization.to_plain(definition)) if each.resource}


def replace_resources(definition: Definition, new_keys: Mapping[NamedResource, str]) -> Definition:
    file = serialization.to_plain(definition)
    named = [(each, each.resource) for each in _list_texts(file) if each.resource]
    for text, resource in named:
        text.holder[text.slot] = new_keys.get(resource, resource.key)
    for listed in (text.holder for text, resource in named if isinstance(text.holder, list) and resource in new_keys):
        listed[:] = dict.fromkeys(listed)  # two may have become one
    return serialization.parse(file, Definition)


def list_documents(definition: Definition) -> dict[str, str]:
    """List the first document that each place names."""
    texts = _list_texts(serialization.to_plain(definition))
    return {each.place: found[0] for each in texts if (found := ID_PATTERN.search(each.value))}


def replace_documents(definition: Definition, replace: Callable[[str, str], str | None]) -> Definition:
    """Put another id, or none, for each document's. `replace` is given the id and its place."""
    file = serialization.to_plain(definition)
    for text in _list_texts(file):
        if ID_PATTERN.search(text.value):
            new = _replace_ids(text, replace)
            text.holder[text.slot] = None if not new and _CAN_BE_NULL.fullmatch(text.place) else new
    return serialization.parse(file, Definition)


def _replace_ids(text: _Text, replace: Callable[[str, str], str | None]) -> str:
    return ID_PATTERN.sub(lambda id: replace(id[0], text.place) or "", text.value)


def _list_texts(holder: Any, place: str = "") -> Iterator[_Text]:
    for index, value in holder.items() if isinstance(holder, dict) else enumerate(holder):
        step = value.get("name", index) if isinstance(holder, list) and isinstance(value, dict) else index
        here = serialization.join_path("controls" if _CHILDREN.fullmatch(place) else place, str(step))
        if isinstance(value, str):
            yield _Text(here, holder, index)
        elif isinstance(value, dict | list):
            yield from _list_texts(value, here)
