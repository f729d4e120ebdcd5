"""OpenAI's `/embeddings` route, which Azure, most other vendors and llama.cpp have too."""

from collections.abc import Mapping, Sequence
from typing import Annotated, NamedTuple

import httpx2
import msgspec
from msgspec import Meta, Struct

from formside import outbound
from formside.i18n import _
from formside.providers import errors
from formside.providers.messages import ProviderError, estimate_tokens
from formside.providers.protocols.interface import join_route

MAX_DIMENSIONS = 8192
MAX_BYTES_A_NUMBER = 40  # with room for indentation


class _Item(Struct):
    embedding: Annotated[list[float], Meta(min_length=1, max_length=MAX_DIMENSIONS)]
    index: int = 0


class _Usage(Struct):
    total_tokens: int | None = None


class _Reply(Struct):
    data: list[_Item]
    usage: _Usage | None = None


class Embeddings(NamedTuple):
    vectors: list[list[float]]
    tokens: int  # estimated, if the provider does not say


async def post_embeddings(
    client: httpx2.AsyncClient,
    address: str,
    headers: Mapping[str, str],
    model: str,
    texts: Sequence[str],
    seconds: float,
) -> Embeddings:
    """Ask for the texts' embeddings. Raises `ProviderHTTPError`, `ProviderError`, or what the transport raised."""
    url, body = join_route(address, "/embeddings"), {"model": model, "input": texts}
    async with client.stream("POST", url, headers=headers, json=body, timeout=seconds) as response:
        received = await outbound.read_limited(response, len(texts) * MAX_DIMENSIONS * MAX_BYTES_A_NUMBER) or b""
    if not response.is_success:
        raise errors.ProviderHTTPError(errors.decode_body(received.decode(errors="replace")), response.status_code)
    try:
        reply = msgspec.json.decode(received, type=_Reply)
    except (msgspec.DecodeError, UnicodeDecodeError):
        reply = _Reply([])
    items = sorted(reply.data, key=lambda item: item.index)
    if len(items) != len(texts) or len({len(item.embedding) for item in items}) > 1:
        raise ProviderError("provider_protocol", _("The provider’s reply does not have an embedding for each text."))
    reported = reply.usage.total_tokens if reply.usage else None
    return Embeddings([item.embedding for item in items], reported or sum(map(estimate_tokens, texts)))
