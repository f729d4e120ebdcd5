"""Puts tool calls together from the pieces of a stream. Vendors differ in which of index and id they give, and when."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct

from formside import serialization
from formside.i18n import _
from formside.providers.messages import ProviderError, ToolCall, ToolCallStarted

MAX_CALLS = 32  # in one step
MAX_ARGUMENTS = 1_000_000  # characters, in one step


class _Function(Struct):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class ToolCallDelta(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None


@dataclass
class _PartialCall:
    index: int | None
    id: str | None
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    echo: dict[str, Any] = field(default_factory=dict)

    def is_continued_by(self, delta: ToolCallDelta, name: str | None) -> bool:
        if delta.index not in (None, self.index):
            return False
        if delta.id and self.id and (name or delta.index is None):
            return delta.id == self.id
        return not (name and self.name) or (name == self.name and delta.index is not None)


class ToolCallAccumulator:
    def __init__(self) -> None:
        self._partial_calls: list[_PartialCall] = []
        self._named: list[_PartialCall] = []
        self._length = 0

    def add(self, delta: ToolCallDelta) -> ToolCallStarted | None:
        function = delta.function or _Function()
        call = next(
            (each for each in reversed(self._partial_calls) if each.is_continued_by(delta, function.name)), None
        )
        if not call:
            self._partial_calls.append(call := _PartialCall(delta.index, delta.id))
        text = (
            serialization.encode(function.arguments)
            if isinstance(function.arguments, dict)
            else function.arguments or ""
        )
        call.arguments.append(text)
        self._length += len(text)
        if len(self._partial_calls) > MAX_CALLS or self._length > MAX_ARGUMENTS:
            detail = _("The model asked for more than %(calls)d tools, or 1 MB of arguments, at once.", calls=MAX_CALLS)
            raise ProviderError("too_many_calls", detail)
        if delta.extra_content is not None:
            call.echo = {"extra_content": delta.extra_content}
        if call.name or not function.name:
            return None
        call.name = function.name
        self._named.append(call)
        return ToolCallStarted(call.name)

    def start(self, index: int, call_id: str | None, name: str | None) -> ToolCallStarted | None:
        return self.add(ToolCallDelta(index, call_id, _Function(name)))

    def add_arguments(self, index: int, text: str) -> None:
        self.add(ToolCallDelta(index, function=_Function(arguments=text)))

    def build_calls(self) -> tuple[ToolCall, ...]:
        calls: dict[str, ToolCall] = {}
        for each in self._named:
            call_id = each.id if each.id and each.id not in calls else f"call_{secrets.token_hex(8)}"
            calls[call_id] = ToolCall(call_id, each.name, "".join(each.arguments), each.echo)
        return tuple(calls.values())
