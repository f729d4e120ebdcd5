"""The Custom LLM format: one JSON request to the customer's own service, and one JSON reply."""

from base64 import b64encode
from typing import Any

import httpx2
import msgspec
from msgspec import Struct

from formside import outbound, storable
from formside.i18n import _
from formside.providers.errors import ProviderHTTPError
from formside.providers.messages import ModelRequest, ProviderError

MAX_REPLY = 8_000_000


class _Reply(Struct, rename="camel"):
    output: str | None = None
    error_raised: bool | None = None
    status_code: int | str | None = None
    error_message: str | None = None


def build_body(request: ModelRequest) -> dict[str, Any]:
    system, *turns, prompt = request.messages
    earlier = [f"{turn.role.capitalize()}: {turn.content}" for turn in turns]
    asked = f"User: {prompt.content}" if turns else prompt.content
    picture = request.pictures[-1] if request.pictures else None
    return {
        "inputPrompt": "\n\n".join(filter(None, [system.content, *earlier, asked, request.context])),
        "temperature": 0,
        "useSeed": request.seed is not None,
        "seed": request.seed or 0,
        "document": request.document and request.document.id,
        "documentContent": picture and b64encode(picture.content).decode(),
        "documentType": picture.type if picture else request.document and request.document.type,
    }


async def read_output(response: httpx2.Response) -> str:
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
    return reply.output
