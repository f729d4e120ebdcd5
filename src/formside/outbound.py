"""The HTTP client for every request that leaves the server.

A public client checks the address as each connection opens, after DNS, so no name or redirect can lead it to a
private network. Neither client follows redirects, keeps cookies or reads proxy settings.
"""

import asyncio
import math
import socket
import ssl
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

import aiohttp
import httpx2

from formside.i18n import _
from formside.problems import FieldError, Forbidden

_NAT64 = ip_network("64:ff9b::/96")


class PrivateAddress(httpx2.ConnectError):
    """A public client was sent to an address that is not public."""


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        wrapped = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
        address = wrapped or address
    return address.is_global and not (address.is_multicast or address.is_reserved)


def is_private_url(url: str) -> bool:
    """Whether a URL is private with no need to ask DNS, so that a form can say so at once."""
    host = (urlsplit(url).hostname or "").rstrip(".")
    with suppress(ValueError):
        return not is_public(ip_address(host))
    return host.rpartition(".")[2] == "localhost"


def parse_origin(url: str) -> tuple[str, str, int | None] | None:
    """The scheme, host and port of an HTTP address, or None if it is not one."""
    with suppress(httpx2.InvalidURL, ValueError):
        parsed = httpx2.URL(url)
        if parsed.scheme in ("http", "https") and parsed.host and not parsed.userinfo and " " not in url:
            return parsed.scheme, parsed.host, urlsplit(url).port and parsed.port
    return None


def validate_urls(urls: Mapping[str, str]) -> Iterator[FieldError]:
    """Yield an error for each URL that is not an HTTP address. `urls` maps a field's path to what was entered."""
    message = _("Enter an address that starts with http:// or https://, with no password in it.")
    return (FieldError(path, message) for path, url in urls.items() if not parse_origin(url))


def refuse_private_urls(urls: Mapping[str, str]) -> None:
    for path, url in urls.items():
        if is_private_url(url):
            detail = _("Only an administrator of the default workspace may use a private address.")
            raise Forbidden(detail, code="private_address", errors=[FieldError(path, detail)])


def create_client(*, allow_private: bool, max_reply: float = math.inf) -> httpx2.AsyncClient:
    """Create an HTTP client, which reaches only public addresses unless `allow_private` is set.

    `max_reply` is in bytes. It does not limit a stream of events, which has no end.
    """
    return httpx2.AsyncClient(transport=_Transport(allow_private, max_reply), trust_env=False, follow_redirects=False)


async def read_limited(response: httpx2.Response, limit: int) -> bytes | None:
    """Read a response's body, or return None if it has over `limit` bytes.

    They are counted after unpacking, since a server may compress the body.
    """
    received = bytearray()
    async for chunk in response.aiter_bytes():
        received += chunk
        if len(received) > limit:
            return None
    return bytes(received)


def read_at_intervals(response: httpx2.Response, get_delay: Callable[[], float]) -> None:
    """Pause for `get_delay()` seconds after each further read, leaving what arrives in the socket."""
    response.extensions["body"].get_delay = get_delay


def _open_public_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    family, kind, protocol, _name, (host, *_rest) = address
    if not is_public(ip_address(host)):
        raise PrivateAddress(f"{host} is not a public address")
    return socket.socket(family, kind, protocol)


@cache
def _load_ssl_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except aiohttp.ConnectionTimeoutError as error:
        raise httpx2.ConnectTimeout(str(error)) from error
    except TimeoutError as error:
        raise httpx2.ReadTimeout(str(error)) from error
    except (aiohttp.ClientConnectorError, aiohttp.InvalidURL) as error:
        raise httpx2.ConnectError(str(error)) from error
    except aiohttp.ClientError as error:
        raise httpx2.ReadError(str(error)) from error


class _Transport(httpx2.AsyncBaseTransport):
    """aiohttp under httpx: it has a hook for opening sockets, and costs far less CPU for each streamed chunk."""

    def __init__(self, allow_private: bool, max_reply: float) -> None:
        self._max_reply = max_reply
        connector = aiohttp.TCPConnector(
            limit=0, ssl=_load_ssl_context(), socket_factory=None if allow_private else _open_public_socket
        )
        self._session = aiohttp.ClientSession(
            connector=connector, auto_decompress=False, cookie_jar=aiohttp.DummyCookieJar()
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        timeout = request.extensions["timeout"]
        with _translate_errors():
            response = await self._session.request(
                request.method,
                str(request.url),
                # httpx shares one cookie jar between all requests, and so between workspaces.
                headers=[header for header in request.headers.multi_items() if header[0] != "cookie"],
                data=await request.aread() or None,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(connect=timeout["connect"], sock_read=timeout["read"]),
            )
        limit = math.inf if response.content_type == "text/event-stream" else self._max_reply
        body = _Body(response, limit)
        return httpx2.Response(response.status, headers=response.raw_headers, stream=body, extensions={"body": body})

    async def aclose(self) -> None:
        await self._session.close()


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse, limit: float) -> None:
        self._response = response
        self._limit = limit
        self.get_delay: Callable[[], float] = lambda: 0

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _translate_errors():
            async for chunk in self._response.content.iter_any():
                if self._response.content.total_bytes > self._limit:
                    raise httpx2.ReadError(f"The reply is over the limit of {self._limit:,} bytes")
                yield chunk
                if (
                    (seconds := self.get_delay())
                    and (connection := self._response.connection)
                    and (transport := connection.transport)
                ):
                    transport.pause_reading()
                    await asyncio.sleep(seconds)
                    transport.resume_reading()

    async def aclose(self) -> None:
        self._response.release()  # closes the connection if the body was not read to its end
