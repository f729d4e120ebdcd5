"""Reads a provider's own list of models. Every protocol gives it in much the same shape."""

from typing import NamedTuple

import msgspec
from msgspec import Struct

from formside import storable
from formside.db import now
from formside.i18n import _
from formside.providers.messages import ProviderError

MAX_REPLY = 8_000_000


class ListedModel(NamedTuple):
    name: str
    ends_on: str | None  # the day on which the vendor will shut it down


class _Model(Struct):
    id: str
    shutdown_date: str | None = None  # OpenAI's
    retires_at: str | None = None  # Anthropic's


class _List(Struct):
    data: list[_Model] | None  # Ollama gives null for none


def parse_models(received: bytes | None) -> list[ListedModel]:
    """List the models by name, without those that have been shut down."""
    try:
        listed = msgspec.json.decode(storable.clean_json(received or b""), type=_List).data or []
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise ProviderError("provider_protocol", _("The provider’s reply is not a list of models.")) from None
    # Gemini lists its names with a prefix that it does not need.
    ends = {each.id.removeprefix("models/"): (each.shutdown_date or each.retires_at or "")[:10] for each in listed}
    today = now().date().isoformat()
    return [ListedModel(name, day or None) for name, day in sorted(ends.items()) if not day or day >= today]
