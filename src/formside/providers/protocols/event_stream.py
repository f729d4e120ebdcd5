"""Reads the server-sent events in which the streamed protocols answer."""

import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator
from itertools import groupby, takewhile
from typing import Any, ClassVar

import httpx2
import msgspec

from formside import storable
from formside.i18n import _
from formside.providers.errors import ProviderHTTPError
from formside.providers.messages import Delta, ProviderError, StreamEvent, ToolCalls
from formside.providers.protocols.tool_call_deltas import ToolCallAccumulator

MAX_EVENT = 8_000_000  # characters; the last event of a Responses stream repeats the whole answer and every tool
_DONE = "[DONE]"
_DATA_LINE = re.compile("^data: ?(.*)", re.MULTILINE)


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
        """Yield the events of a reply. Pieces of text that arrive together become one, which costs less further on."""
        async for arrived in _read_data(response):
            events: list[StreamEvent] = []
            failure = None
            try:
                for data in takewhile(_DONE.__ne__, arrived):
                    events += self.translate(self._decode(data))
            except (ProviderError, ProviderHTTPError) as error:
                failure = error  # the text before it is kept
            for event in _join_deltas(events):
                yield event
            if failure:
                raise failure
            if _DONE in arrived:
                self.is_finished = True
                break
        if not self.is_finished:
            detail = _("The provider stopped before the answer was complete. Try again.")
            raise ProviderError("provider_cut_off", detail)
        if calls := self.calls.build_calls():
            yield ToolCalls(calls, self.build_echo())

    def _decode(self, data: str) -> Any:
        try:
            return self.decoder.decode(storable.clean_json(data.encode()) if "\\u" in data else data)
        except msgspec.DecodeError:
            raise ProviderError("provider_protocol", _("The provider sent something that is not an answer.")) from None


async def _read_data(response: httpx2.Response) -> AsyncIterator[list[str]]:
    """Yield the data of the events that each read completes. `httpx2.EventSource` hides which arrived together."""
    if response.headers.get("content-type", "").partition(";")[0].strip().lower() != "text/event-stream":
        raise httpx2.SSEError("The reply is not a stream of events")
    unfinished, ends_in_cr = "", False
    async for received in response.aiter_text():
        text = received.removeprefix("\n") if ends_in_cr else received
        ends_in_cr = received.endswith("\r")
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        ends_event = "\n\n" in unfinished[-1:] + text  # so that a long event is not searched again and again
        unfinished += text
        *events, unfinished = unfinished.split("\n\n") if ends_event else [unfinished]
        if max(map(len, [*events, unfinished])) > MAX_EVENT:
            raise httpx2.SSEError("An event is too long")
        yield [data for event in events if (data := "\n".join(_DATA_LINE.findall(event)).strip())]


def _join_deltas(events: list[StreamEvent]) -> Iterator[StreamEvent]:
    for part, same in groupby(events, lambda event: event.part if isinstance(event, Delta) else None):
        if part:
            yield Delta(part, "".join([event.text for event in same if isinstance(event, Delta)]))
        else:
            yield from same
