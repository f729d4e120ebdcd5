"""Posts one request through the OpenAI SDK, which takes half a second to import: `gateway` does so on first use.

Each protocol writes its own body and reads its own stream, so this one client carries them all.
"""

from typing import Any

import httpx2
import openai

from formside import outbound, serialization
from formside.providers.errors import ProviderHTTPError

CONNECT_TIMEOUT = 10


class OpenAIClient(openai.AsyncOpenAI):
    """The SDK's client without its retries, and without the keys and headers that it takes from OPENAI_* variables."""

    def __init__(self, *, allow_private: bool) -> None:
        self.http = outbound.create_client(allow_private=allow_private)
        super().__init__(
            api_key="",
            admin_api_key="",
            base_url="http://unused.invalid",
            max_retries=0,
            http_client=self.http,
        )

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {"Content-Type": "application/json", "User-Agent": "Formside"}

    async def send(self, url: httpx2.URL, headers: dict[str, str], body: Any, idle_seconds: float) -> httpx2.Response:
        """Post a body, and give the response unread. Raises `ProviderHTTPError`, or what the transport raised."""
        options: openai.RequestOptions = {
            "headers": {"Authorization": openai.omit, **headers},
            "params": dict(url.params) if url.query else {},
            "timeout": httpx2.Timeout(idle_seconds, connect=CONNECT_TIMEOUT),
        }
        try:
            address = str(url).partition("?")[0]
            return await self.post(
                address,
                content=serialization.encode(body).encode(),
                options=options,
                cast_to=httpx2.Response,
                stream=True,
            )
        except openai.APIStatusError as error:
            raise ProviderHTTPError(
                error.body, error.status_code, error.response.headers.get("retry-after", "")
            ) from None
        except openai.APIConnectionError as error:
            cause = error.__cause__
            raise (cause if isinstance(cause, httpx2.RequestError) else httpx2.ReadError(error.message)) from None
