"""The tools' requests: to the services that the operator has set, and to addresses that a model has chosen."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import NamedTuple, TypeVar

import httpx2
import msgspec

from formside import outbound
from formside.documents.workers import WorkerPool
from formside.tools.interface import ToolFailure

T = TypeVar("T")

TIMEOUT_SECONDS = 15  # for a whole reply, with its redirects
MAX_BYTES = 5_000_000
MAX_REDIRECTS = 5

_HEADERS = {"User-Agent": "Formside", "Accept-Encoding": "identity"}
_HTML = ("text/html", "application/xhtml+xml")
_TEXT = ("text/plain", "text/markdown", "text/csv", "text/xml", "application/xml", "application/json")


class FetchedPage(NamedTuple):
    url: str  # after redirects
    is_html: bool
    content: bytes
    charset: str | None


class _ErrorReply(msgspec.Struct):
    """The body of a service's error. Twelve Data sends one under the status 200."""

    status: object = None
    code: object = None
    reason: str = ""
    message: str = ""
    detail: object = ""


class WebClient:
    def __init__(self) -> None:
        self.parsers = WorkerPool(2, seconds=TIMEOUT_SECONDS)  # a page could keep a parser busy for minutes
        self._clients: dict[bool, httpx2.AsyncClient] = {}  # by whether they may reach a private address

    async def call_service(
        self, service: str, url: str, shape: type[T], parameters: Mapping[str, str | float], **headers: str
    ) -> T:
        async with (
            _limit_time_and_translate_errors(service),
            self._get_client(allow_private=True).stream("GET", url, params=parameters, headers=headers) as response,
        ):
            content = await _read_body(response)
        try:
            refusal = msgspec.json.decode(content, type=_ErrorReply)
        except msgspec.DecodeError:
            refusal = _ErrorReply()
        status = refusal.code if refusal.status == "error" else response.status_code
        message = str(refusal.reason or refusal.message or refusal.detail)[:300]
        if status in (401, 403):  # what it says could quote the key
            raise ToolFailure(f"{service} refused this server’s key or plan. An administrator must check it.")
        if status == 429:
            raise ToolFailure(f"{service} has had too many requests. Try again later.")
        if status != 200:
            raise ToolFailure(f"{service} answered {status}. {message}".strip())
        try:
            return msgspec.json.decode(content, type=shape, strict=False)
        except msgspec.DecodeError as error:
            raise ToolFailure(f"{service} gave a reply that cannot be read.", f"{service}: {error}") from None

    async def fetch(self, url: str) -> FetchedPage:
        url = url.strip() if "://" in url else f"https://{url.strip()}"
        async with _limit_time_and_translate_errors("The site"):
            for _hop in range(1 + MAX_REDIRECTS):
                if not outbound.parse_origin(url):
                    raise ToolFailure("Only http and https addresses, without a user name, can be fetched.")
                async with self._get_client(allow_private=False).stream("GET", url) as response:
                    if not response.next_request:
                        return await _read_page(response)
                    url = str(response.next_request.url)
        raise ToolFailure(f"The address redirects more than {MAX_REDIRECTS} times.")

    async def aclose(self) -> None:
        for each in self._clients.values():
            await each.aclose()
        await self.parsers.aclose()

    def _get_client(self, *, allow_private: bool) -> httpx2.AsyncClient:
        if allow_private not in self._clients:
            self._clients[allow_private] = _create_client(allow_private=allow_private)
        return self._clients[allow_private]


def _create_client(*, allow_private: bool) -> httpx2.AsyncClient:
    client = outbound.create_client(allow_private=allow_private)
    client.headers.update(_HEADERS)
    client.timeout = httpx2.Timeout(None)  # `_limit_time_and_translate_errors` limits the whole exchange
    return client


@asynccontextmanager
async def _limit_time_and_translate_errors(who: str) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            yield
    except TimeoutError:
        raise ToolFailure(f"{who} did not answer within {TIMEOUT_SECONDS} seconds.") from None
    except outbound.PrivateAddress:
        raise ToolFailure("This address is on a private network, and cannot be fetched.") from None
    except outbound.NetworkSetupError as error:
        raise ToolFailure(f"{who} cannot be reached. {error}") from None
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        raise ToolFailure(f"{who} cannot be reached.", f"{who}: {type(error).__name__}") from None


async def _read_page(response: httpx2.Response) -> FetchedPage:
    type = response.headers.get("content-type", "text/html").partition(";")[0].strip().lower()
    if not response.is_success:
        raise ToolFailure(f"The site answered {response.status_code} {response.reason_phrase}.")
    if type not in _HTML + _TEXT:
        raise ToolFailure(f"This is not a web page or a text, but {type[:80]}.")
    charset = response.charset_encoding and response.encoding  # only one that Python knows
    return FetchedPage(str(response.url), type in _HTML, await _read_body(response), charset)


async def _read_body(response: httpx2.Response) -> bytes:
    if (content := await outbound.read_limited(response, MAX_BYTES)) is None:
        raise ToolFailure(f"The reply is over the limit of {MAX_BYTES // 1_000_000} MB.")
    return content
