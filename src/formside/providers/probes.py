"""Tries what a provider can do: a plain answer, a tool call, a schema and an image."""

import io
import re
from collections.abc import AsyncIterator, Collection, Iterable
from typing import Literal, NamedTuple

from msgspec import structs

from formside.documents.store import Document
from formside.i18n import _
from formside.providers.gateway import ProviderGateway
from formside.providers.messages import (
    Delta,
    Finish,
    ModelMessage,
    ModelName,
    ModelRequest,
    Picture,
    ProviderError,
    StreamEvent,
    ToolCalls,
)
from formside.providers.store import StoredProvider
from formside.providers.types import Ability, model_for
from formside.tools.interface import Tool

MAX_TOKENS = 2000  # reasoning counts towards it

_CITY = {
    "type": "object",
    "properties": {"city": {"type": "string"}},
    "required": ["city"],
    "additionalProperties": False,
}
_WEATHER = Tool("get_weather", "", "Get the weather in a city.", _CITY)
# Any other failure, such as a busy server, says nothing about what the model can do.
_REFUSALS = ("provider_refused", "provider_not_found", "provider_needs_responses")


class ProbeResult(NamedTuple):
    ability: Ability
    verdict: Literal["works", "lacks", "unknown"]
    reason: str = ""


async def probe_answer(gateway: ProviderGateway, stored: StoredProvider) -> str:
    """Ask a short question, and give the name of the model that answered. Raises `ProviderError`."""
    request = structs.replace(_build_request(stored, "Reply with the word OK."), max_tokens=16)
    names = [event.name for event in await _ask(gateway, stored, request) if isinstance(event, ModelName)]
    return names[0] if names else request.model or stored.title


async def probe_abilities(gateway: ProviderGateway, stored: StoredProvider) -> AsyncIterator[ProbeResult]:
    """Try a tool call, a schema and an image, one after another, since a new key often has a low rate limit."""
    provider = stored.provider
    if provider.calls_tools:
        request = structs.replace(_build_request(stored, "What is the weather in Oslo?"), tools=(_WEATHER,))
        yield await _probe(gateway, stored, "tools", request, rf"^{_WEATHER.name}\(", _("It did not call the tool."))
    else:
        yield ProbeResult("tools", "lacks", _("This type of provider is given no tools."))

    request = _build_request(stored, 'Which city is the capital of Norway? Answer in JSON, with the key "city".')
    request = structs.replace(request, schema=_CITY)
    yield await _probe(gateway, stored, "schema", request, r'\{\s*"city"\s*:', _("It did not answer in the schema."))

    if provider.local_model:
        yield ProbeResult("images", "unknown", _("Not tried, since its vision model is a download of its own."))
    elif provider.takes_pictures:
        request = _build_request(stored, "What colour is this image? Answer in English.", _draw_red_square())
        yield await _probe(
            gateway, stored, "images", request, r"(?i)\bred\b", _("It did not see what the image shows.")
        )
    else:
        yield ProbeResult("images", "unknown", _("Not tried, since no vision model is set."))


def list_lacks(results: Iterable[ProbeResult], before: Collection[Ability]) -> list[Ability]:
    """List what a provider lacks. Where a probe could not tell, what was known before holds."""
    return [
        each.ability
        for each in results
        if each.verdict == "lacks" or (each.verdict == "unknown" and each.ability in before)
    ]


async def _probe(
    gateway: ProviderGateway, stored: StoredProvider, ability: Ability, request: ModelRequest, expected: str, miss: str
) -> ProbeResult:
    """Send a request, and look for the pattern `expected` in its reply. A call reads as `name(arguments)`."""
    reply, is_cut_short = "", False
    try:
        for event in await _ask(gateway, stored, request):
            match event:
                case Delta("text", text):
                    reply += text
                case ToolCalls(calls):
                    reply = f"{calls[0].name}({calls[0].arguments})"
                case Finish(reason):
                    is_cut_short = reason == "length"
    except ProviderError as error:
        is_refused = error.code in _REFUSALS or "not supported" in error.detail  # llama.cpp says so with a 500
        return ProbeResult(ability, "lacks" if is_refused else "unknown", error.detail)
    if re.search(expected, reply):
        return ProbeResult(ability, "works")
    if is_cut_short:
        return ProbeResult(ability, "unknown", _("The answer was cut short at the length limit."))
    return ProbeResult(ability, "lacks", miss)


async def _ask(gateway: ProviderGateway, stored: StoredProvider, request: ModelRequest) -> list[StreamEvent]:
    """Send a request, and send it again if its connection broke: llama.cpp closes one that it said it would keep."""
    try:
        return [event async for event in gateway.stream(stored, request)]
    except ProviderError as error:
        if error.code != "provider_cut_off":
            raise
    return [event async for event in gateway.stream(stored, request)]


def _build_request(stored: StoredProvider, question: str, *pictures: Picture) -> ModelRequest:
    return ModelRequest(
        (ModelMessage("system", "Be brief."), ModelMessage("user", question, pictures)),
        model_for(stored.provider, has_pictures=bool(pictures)),
        max_tokens=stored.provider.max_tokens or (100 if stored.provider.local_model else MAX_TOKENS),
    )


def _draw_red_square() -> Picture:
    from PIL import Image  # the web server needs it for nothing else

    Image.new("RGB", (128, 128), "red").save(file := io.BytesIO(), "PNG")
    return Picture(Document("test", "image/png", 1, "test.png"), "image/png", file.getvalue())
