"""What every protocol implements."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Container, Mapping
from typing import Any, ClassVar

import httpx2

from formside.providers.errors import ProviderHTTPError
from formside.providers.messages import ModelRequest, StreamEvent


class ProviderProtocol(ABC):
    """Translates between our requests and events, and one wire format. It holds no state and opens no connection."""

    is_streamed: ClassVar[bool] = True  # the reply comes in pieces
    headers: ClassVar[Mapping[str, str]] = {}  # sent with every request, such as an API's version

    @abstractmethod
    def build_url(self, address: str) -> httpx2.URL:
        """Give the URL to post to, from the address in a provider's settings."""

    @abstractmethod
    def build_body(self, request: ModelRequest, unsupported: Container[str]) -> dict[str, Any]:
        """Write the JSON body, without the parameters that this model is known to refuse."""

    @abstractmethod
    def read_reply(self, response: httpx2.Response) -> AsyncIterator[StreamEvent]:
        """Yield the events of a successful response.

        Raises `ProviderHTTPError` for an error that the provider reports in it, and `ProviderError` if it is malformed.
        """

    def find_unsupported_parameter(self, error: ProviderHTTPError, sent: dict[str, Any]) -> str | None:
        """Name the parameter of `sent` that the server has refused, if `build_body` can do without it."""
        return None
