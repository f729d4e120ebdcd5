"""What a tool's schema says about an argument that a designer pins."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from formside import serialization
from formside.tools.interface import Tool

_MAX_DEPTH = 4  # of unions and references, which can lead in a circle
_JSON_TYPES: dict[type, str] = {
    str: "string",
    bool: "boolean",
    int: "number",
    float: "number",
    Decimal: "number",
    type(None): "null",
}


class ArgumentShape(NamedTuple):
    types: frozenset[str]  # JSON's, with integers as numbers; empty if the schema does not say
    choices: tuple[Any, ...]  # if it takes only these, and perhaps null

    @property
    def only_type(self) -> str | None:
        """Its one type besides null, if it has just one."""
        others = self.types - {"null"}
        return min(others) if len(others) == 1 else None

    @property
    def first_value(self) -> object:
        """What a new pin holds."""
        if "null" in self.types and self.only_type != "string":
            return None
        return self.choices[0] if self.choices else False if self.only_type == "boolean" else ""


def can_bind(tool: Tool, argument: str) -> bool:
    """Whether a pin still fixes something. If its argument has been renamed, the model would set that instead."""
    takes_any = not tool.parameters and tool.schema.get("additionalProperties") is not False
    return argument in tool.parameters or takes_any


def describe_argument(tool: Tool, argument: str) -> ArgumentShape:
    types, choices, is_open = set(), [], False
    for variant in _list_variants(tool, tool.parameters.get(argument)):
        listed = [variant["const"]] if "const" in variant else variant.get("enum")
        if isinstance(listed, list):
            types |= {_JSON_TYPES.get(type(each), "object") for each in listed}
            choices += [each for each in listed if each is not None]
        elif declared := variant.get("type"):
            names = declared if isinstance(declared, list) else [declared]
            types |= {"number" if each == "integer" else str(each) for each in names}
            is_open |= declared != "null"
        else:
            return ArgumentShape(frozenset(), ())
    return ArgumentShape(frozenset(types), () if is_open else tuple(choices))


def fit_value(tool: Tool, argument: str, value: object) -> object:
    """Convert a pinned value to the type that the tool wants, where its meaning is plain. Any other stays as it is."""
    types, choices = describe_argument(tool, argument)
    if isinstance(value, int | float | Decimal) and "string" in types and _JSON_TYPES[type(value)] not in types:
        return serialization.encode(value)
    if not isinstance(value, str) or not types or value in choices or ("string" in types and not choices):
        return value
    if not value.strip():
        return None if "null" in types else False if "boolean" in types else value
    with suppress(msgspec.DecodeError, RecursionError):
        if _JSON_TYPES.get(type(parsed := msgspec.json.decode(value))) in types - {"string"}:
            return parsed
    return value


def _list_variants(tool: Tool, schema: object, depth: int = 0) -> Iterator[dict[str, Any]]:
    """List the schemas of which a value must fit one. An empty one stands for any that cannot be followed."""
    match schema:
        case _ if depth > _MAX_DEPTH:
            yield {}
        case {"$ref": str(reference)}:
            target: object = tool.schema
            for step in reference.removeprefix("#/").split("/"):
                target = target.get(step) if isinstance(target, dict) else None
            yield from _list_variants(tool, target, depth + 1)
        case {"anyOf": [*members]} | {"oneOf": [*members]} | {"allOf": [_] as members}:
            for member in members:
                yield from _list_variants(tool, member, depth + 1)
        case _:
            yield schema if isinstance(schema, dict) else {}
