"""Restores the values in a reply to a masked request: in its streamed text, and in the JSON that it writes."""

import json
import re
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Any

from formside.providers.masking.placeholders import JSON_NUMBER, PLACEHOLDER, Placeholders
from formside.providers.messages import Delta, ProviderError, StreamEvent

_UNFINISHED = re.compile(r"\\?\[[A-Z]{0,8}(?:\\?_\d{0,7})?\\?\Z|\\\Z")
_LONGEST = 24  # characters of a placeholder
_JSON_TOKEN = re.compile(
    rf'(?P<string>"(?:[^"\\]++|\\.)*+(?:"|\\?\Z))(?P<colon>\s*+:)?|{PLACEHOLDER.pattern}', re.DOTALL
)


async def restore_stream(
    stream: AsyncGenerator[StreamEvent], placeholders: Placeholders
) -> AsyncGenerator[StreamEvent]:
    """Restore the values in a reply's text and reasoning. What may begin a placeholder waits for more."""
    held = {part: Delta(part, "") for part in ("reasoning", "text")}
    failure = None
    async with aclosing(stream):
        try:
            async for event in stream:
                if not isinstance(event, Delta):
                    yield event
                    continue
                text = held[event.part].text + event.text
                unfinished = _UNFINISHED.search(text, max(len(text) - _LONGEST, 0))
                cut = unfinished.start() if unfinished else len(text)
                held[event.part] = Delta(event.part, text[cut:])
                if cut:
                    yield Delta(event.part, placeholders.restore(text[:cut]))
        except ProviderError as error:
            failure = error
    for rest in held.values():
        if rest.text:
            yield rest
    if failure:
        raise failure


def restore_json(written: str, schema: dict[str, Any], placeholders: Placeholders) -> str:
    """Restore the values in a model's JSON, which need not be valid, with the escapes that they need there.

    A placeholder becomes a number where the schema wants one, whether or not the model put it in quotes.
    """
    types = list(_list_property_types(schema))
    numeric = {name for name, kind in types if kind in ("number", "integer")}
    numeric -= {name for name, kind in types if kind == "string"}
    key = None

    def restore_token(found: re.Match[str]) -> str:
        nonlocal key
        try:
            plain = json.loads(found["string"], strict=False) if found["string"] else found[0]
        except ValueError:
            return found[0]
        if colon := found["colon"] or "":
            key = plain
        if (restored := placeholders.restore(plain)) == plain:
            return found[0]
        is_number = not colon and key in numeric and JSON_NUMBER.fullmatch(restored)
        return restored if is_number else json.dumps(restored) + colon

    return _JSON_TOKEN.sub(restore_token, written)


def _list_property_types(schema: Any, name: str = "") -> Iterator[tuple[str, object]]:
    """Yield each type that a schema allows at any depth, with the name of the property that it belongs to."""
    if isinstance(schema, list):
        for each in schema:
            yield from _list_property_types(each, name)
    elif isinstance(schema, dict):
        kinds = schema.get("type")
        yield from ((name, kind) for kind in (kinds if isinstance(kinds, list) else [kinds]))
        for keyword, inner in schema.items():
            if keyword == "properties" and isinstance(inner, dict):
                for property_name, each in inner.items():
                    yield from _list_property_types(each, property_name)
            else:
                yield from _list_property_types(inner, name)
