"""Reads the server-sent events in which the streamed protocols answer."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator
from typing import Any, ClassVar

import httpx2
import msgspec

from formside import storable
from formside.i18n import _
from formside.providers.messages import ProviderError, StreamEvent, ToolCalls
from formside.providers.protocols.tool_call_deltas import ToolCallAccumulator

MAX_EVENT = 8_000_000  # bytes; the last event of a Responses stream repeats the whole answer and every tool


class StreamReader(ABC):
    """Translates the chunks of one reply into events. The reply is complete once it `is_finished`, or at [DONE]."""

    decoder: ClassVar[msgspec.json.Decoder[Any]]

    def __init__(self) -> None:
        self.is_finished = False
        self.calls = ToolCallAccumulator()

    @abstractmethod
    def translate(self, chunk: Any) -> Iterator[StreamEvent]:
        """Yield the events of one decoded chunk."""

    @abstractmethod
    def build_echo(self) -> dict[str, Any]:
        """Give the reasoning that must be sent back with the results of this reply's tool calls."""

    async def read(self, response: httpx2.Response) -> AsyncIterator[StreamEvent]:
        async for sent in httpx2.EventSource(response, MAX_EVENT):
            if (data := sent.data.strip()) == "[DONE]":
                self.is_finished = True
                break
            if not data:
                continue
            try:
                chunk = self.decoder.decode(storable.clean_json(data.encode()))
            except msgspec.DecodeError:
                detail = _("The provider sent something that is not an answer.")
                raise ProviderError("provider_protocol", detail) from None
            for event in self.translate(chunk):
                yield event
        if not self.is_finished:
            detail = _("The provider stopped before the answer was complete. Try again.")
            raise ProviderError("provider_cut_off", detail)
        if calls := self.calls.build_calls():
            yield ToolCalls(calls, self.build_echo())
