"""Prepares a request's messages for any protocol. Earlier turns may have been answered by another vendor."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

from msgspec import structs

from formside import serialization
from formside.providers.messages import ModelMessage, ModelRequest

USUAL_CALL_ID = re.compile(r"[\w-]{1,64}", re.ASCII)


def find_prompt(messages: Sequence[ModelMessage]) -> int:
    """Give the position of the prompt. What follows it are the steps of the answer that is being written."""
    return max(position for position, message in enumerate(messages) if message.role == "user")


def join_prompt(request: ModelRequest, last_words: str = "") -> list[ModelMessage]:
    """List the messages, with the context in the prompt's: some chat templates refuse two from the user in a row."""
    messages = list(request.messages)
    prompt = messages[position := find_prompt(messages)]
    text = "\n\n".join(filter(None, [request.context, prompt.content, last_words]))
    messages[position] = structs.replace(prompt, content=text)
    return messages


def drop_reasoning(messages: Sequence[ModelMessage], *, before: int) -> list[ModelMessage]:
    """Take what a vendor wants sent back out of the messages before a position."""
    bare = [
        structs.replace(each, echo={}, calls=tuple(structs.replace(call, echo={}) for call in each.calls))
        for each in messages[:before]
    ]
    return [*bare, *messages[before:]]


def fit_call_ids(messages: Iterable[ModelMessage], pattern: re.Pattern[str]) -> Iterator[ModelMessage]:
    """Give another id to each tool call whose own is used twice, or does not match `pattern`."""
    used: set[str] = set()
    renamed: dict[str, str] = {}
    spare_ids = (id for number in count(1) if (id := f"call{number:05}") not in used)
    for message in messages:
        for call in message.calls:
            renamed[call.id] = call.id if call.id not in used and pattern.fullmatch(call.id) else next(spare_ids)
            used.add(renamed[call.id])
        calls = tuple(structs.replace(call, id=renamed[call.id]) for call in message.calls)
        yield structs.replace(message, calls=calls, answers=message.answers and renamed[message.answers])


def fill_in_calls(echoed: Iterable[dict[str, Any] | None], calls: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Rebuild a reply in its own order, from its echoed parts, among which each None stands for the next call."""
    remaining = iter(calls)
    parts = [serialization.to_builtins(part) if part else next(remaining, None) for part in echoed]
    return [*filter(None, parts), *remaining]
