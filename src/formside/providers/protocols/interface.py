"""What every protocol implements."""

import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from functools import lru_cache
from typing import Any, ClassVar

import httpx2

from formside.providers.errors import ProviderHTTPError
from formside.providers.messages import ModelRequest, StreamEvent
from formside.providers.quirks import Quirk

_ROUTES = ("/chat/completions", "/responses", "/messages")


class ProviderProtocol(ABC):
    """Translates between our requests and events, and one wire format. It holds no state and opens no connection."""

    is_streamed: ClassVar[bool] = True  # the reply comes in pieces
    headers: ClassVar[Mapping[str, str]] = {}  # sent with every request, such as an API's version
    quirks: ClassVar[Quirk] = Quirk.NONE  # those of every server that speaks it
    symptoms: ClassVar[Mapping[Quirk, str]] = {}  # for each quirk, a pattern of the refusal that shows it

    @abstractmethod
    def build_url(self, address: str) -> httpx2.URL:
        """Give the URL to post to, from the address in a provider's settings."""

    @abstractmethod
    def build_body(self, request: ModelRequest, quirks: Quirk) -> dict[str, Any]:
        """Write the JSON body for a server that has these quirks."""

    @abstractmethod
    def read_reply(self, response: httpx2.Response) -> AsyncIterator[StreamEvent]:
        """Yield the events of a successful response.

        Raises `ProviderHTTPError` for an error that the provider reports in it, and `ProviderError` if it is malformed.
        """

    def build_models_url(self, address: str) -> httpx2.URL:
        return join_route(address, "/models")

    def diagnose(self, error: ProviderHTTPError, request: ModelRequest, known: Quirk) -> Quirk | None:
        """Find the first quirk that explains a refusal, and that would change the request's body."""
        if error.status not in (400, 422, 500, 501):  # some local servers answer 500 to a parameter that they lack
            return None
        refused, text = self.build_body(request, known), error.full_text[:2000]
        shown = (
            quirk for quirk, pattern in self.symptoms.items() if re.search(pattern, text, re.IGNORECASE | re.DOTALL)
        )
        return next((quirk for quirk in shown if self.build_body(request, known | quirk) != refused), None)


@lru_cache(maxsize=256)
def join_route(address: str, route: str) -> httpx2.URL:
    """Give the URL of an API's route. People paste either the API's base or one of its routes."""
    url = httpx2.URL(address)
    path = url.path.rstrip("/")
    base = next((path.removesuffix(each) for each in _ROUTES if path.endswith(each)), path)
    return url.copy_with(path=base + route)


def drop_none(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
