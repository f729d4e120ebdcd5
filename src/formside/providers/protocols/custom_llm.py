"""The Custom LLM format: one JSON request to the customer's own service, and one JSON reply."""

from collections.abc import AsyncIterator
from typing import Any

import httpx2
import msgspec
from msgspec import Struct

from formside import outbound, storable
from formside.i18n import _
from formside.providers.errors import ProviderHTTPError
from formside.providers.messages import Delta, ModelRequest, ProviderError, StreamEvent
from formside.providers.protocols.interface import ProviderProtocol
from formside.providers.quirks import Quirk

MAX_REPLY = 8_000_000


class _Reply(Struct, rename="camel"):
    output: str | None = None
    error_raised: bool | None = None
    status_code: int | str | None = None
    error_message: str | None = None


class CustomLLM(ProviderProtocol):
    is_streamed = False

    def build_url(self, address: str) -> httpx2.URL:
        return httpx2.URL(address)

    def build_body(self, request: ModelRequest, quirks: Quirk) -> dict[str, Any]:
        system, *history, prompt = request.messages
        earlier = [f"{message.role.capitalize()}: {message.content}" for message in history]
        question = f"User: {prompt.content}" if history else prompt.content
        picture = request.pictures[-1] if request.pictures else None
        return {
            "inputPrompt": "\n\n".join(filter(None, [system.content, *earlier, question, request.context])),
            "temperature": 0,
            "useSeed": request.seed is not None,
            "seed": request.seed or 0,
            "document": request.document and request.document.id,
            "documentContent": picture and picture.base64,
            "documentType": picture.type if picture else request.document and request.document.type,
        }

    async def read_reply(self, response: httpx2.Response) -> AsyncIterator[StreamEvent]:
        if (received := await outbound.read_limited(response, MAX_REPLY)) is None:
            raise ProviderError("provider_protocol", _("The provider’s reply is over the limit of 8 MB."))
        try:
            reply = msgspec.json.decode(storable.clean_json(received), type=_Reply)
        except (msgspec.DecodeError, UnicodeDecodeError):
            reply = _Reply()
        if reply.error_raised:
            raise ProviderHTTPError({"message": reply.error_message, "code": reply.status_code})
        if reply.output is None:
            raise ProviderError("provider_protocol", _("The provider’s reply has no “output”."))
        if reply.output:
            yield Delta("text", reply.output)
