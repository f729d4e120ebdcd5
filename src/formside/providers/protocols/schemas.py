"""Fits an answer's JSON Schema to what a vendor takes. Formside checks every value itself, so a looser one is safe."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias

from formside import serialization
from formside.providers.quirks import Quirk

Schema: TypeAlias = dict[str, Any]

_NEEDS_ESCAPING = re.compile(r'["\\\x00-\x1f]')


class AnswerFormat(NamedTuple):
    """How a request asks for JSON: by a schema, or else by words at the end of the prompt."""

    schema: Schema | None = None
    words: str = ""


def choose_format(schema: Schema | None, quirks: Quirk) -> AnswerFormat:
    if not schema:
        return AnswerFormat()
    if quirks & (Quirk.NO_JSON_SCHEMA | Quirk.SCHEMA_REFUSED):
        return AnswerFormat(words=f"Answer with nothing but JSON in this shape:\n{describe_shape(schema)}")
    return AnswerFormat(rewrite(schema, _drop_quoted_enum) if Quirk.NO_QUOTES_IN_ENUMS in quirks else schema)


def describe_shape(schema: Schema) -> str:
    """Write a schema as a sketch of its JSON. That is shorter, and a small model does not copy it as its answer."""
    match schema:
        case {"anyOf": choices}:
            return " or ".join(map(describe_shape, choices))
        case {"enum": values}:
            return " or ".join(map(serialization.encode, values))
        case {"properties": properties}:
            members = (f"{serialization.encode(name)}: {describe_shape(each)}" for name, each in properties.items())
            return "{" + ", ".join(members) + "}"
        case {"items": items}:
            return f"[{describe_shape(items)}, ...]"
    kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    return " or ".join(kinds) + (" (as YYYY-MM-DD)" if schema.get("format") == "date" else "")


def rewrite(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """Apply a change to a schema, and to each schema within it."""
    inner: Schema = {}
    if "properties" in schema:
        inner["properties"] = {name: rewrite(each, change) for name, each in schema["properties"].items()}
    if "items" in schema:
        inner["items"] = rewrite(schema["items"], change)
    if "anyOf" in schema:
        inner["anyOf"] = [rewrite(each, change) for each in schema["anyOf"]]
    return change(schema | inner)


def count_unions(schema: Schema) -> int:
    return sum("anyOf" in each or isinstance(each.get("type"), list) for each in _walk(schema))


def _walk(schema: Schema) -> Iterator[Schema]:
    yield schema
    for each in filter(None, [*schema.get("properties", {}).values(), schema.get("items"), *schema.get("anyOf", ())]):
        yield from _walk(each)


def _drop_quoted_enum(schema: Schema) -> Schema:
    is_refused = any(_NEEDS_ESCAPING.search(str(value)) for value in schema.get("enum", ()))
    return {name: value for name, value in schema.items() if name != "enum"} if is_refused else schema
