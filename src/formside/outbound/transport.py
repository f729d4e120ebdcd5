"""Sends the requests of `create_client`, and checks each address on the way."""

import asyncio
import math
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from ipaddress import ip_address

import aiohttp
import httpx2

from formside.i18n import _
from formside.outbound import addresses
from formside.outbound.addresses import PrivateAddress
from formside.outbound.network import (
    NetworkSetupError,
    choose_proxy,
    explain_proxy,
    find_setup_error,
    get_address,
    is_proxy_refusal,
    load_ssl_context,
)
from formside.settings import NetworkSettings


class AiohttpTransport(httpx2.AsyncBaseTransport):
    """aiohttp under httpx: it has a hook for opening sockets, and costs far less CPU for each streamed chunk."""

    def __init__(self, allow_private: bool, max_reply: float) -> None:
        self._max_reply = max_reply
        self._allow_private = allow_private
        self._network = NetworkSettings.from_environment()
        self._direct = self._create_session(None if allow_private else _open_public_socket)
        self._proxied = self._create_session(None)  # the proxy's own address may be private

    def _create_session(self, socket_factory: aiohttp.SocketFactoryType | None) -> aiohttp.ClientSession:
        connector = aiohttp.TCPConnector(limit=0, ssl=load_ssl_context(self._network), socket_factory=socket_factory)
        return aiohttp.ClientSession(connector=connector, auto_decompress=False, cookie_jar=aiohttp.DummyCookieJar())

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        timeout = request.extensions["timeout"]
        proxy = choose_proxy(self._network, request.url)
        url = await _check_before_proxy(request.url) if proxy and not self._allow_private else request.url
        with _translate_errors(proxy):
            response = await (self._proxied if proxy else self._direct).request(
                request.method,
                str(url),
                proxy=proxy,
                # httpx shares one cookie jar between all requests, and so between workspaces.
                headers=[header for header in request.headers.multi_items() if header[0] != "cookie"],
                data=await request.aread() or None,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(connect=timeout["connect"], sock_read=timeout["read"]),
            )
        if proxy and is_proxy_refusal(url, response.status, response.headers):
            response.close()
            raise explain_proxy(response.status)
        limit = math.inf if response.content_type == "text/event-stream" else self._max_reply
        body = _Body(response, limit)
        return httpx2.Response(response.status, headers=response.raw_headers, stream=body, extensions={"body": body})

    async def aclose(self) -> None:
        await self._direct.close()
        await self._proxied.close()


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


def _open_public_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    family, kind, protocol, _name, (host, *_rest) = address
    if not addresses.is_public(ip_address(host)):
        raise PrivateAddress(f"{host} is not a public address")
    return socket.socket(family, kind, protocol)


async def _check_before_proxy(url: httpx2.URL) -> httpx2.URL:
    """Refuse a host that is not public, and give the URL to ask the proxy for.

    The proxy looks a name up again, and could be given a private address that time. Over HTTPS, the certificate would
    then not match. Plain HTTP has no such proof, so the proxy gets the address that was checked.
    """
    try:
        found = await asyncio.get_running_loop().getaddrinfo(*get_address(url), type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise NetworkSetupError(
            _(
                "This server cannot look up the host’s name, so it cannot tell that the address is public. "
                "Check the name, and that the server’s DNS answers for public names."
            )
        ) from None
    ips = sorted((ip_address(each[4][0]) for each in found), key=lambda address: address.version)
    if not all(map(addresses.is_public, ips)):
        raise PrivateAddress(f"{url.host} is not a public address")
    return url if url.scheme == "https" else url.copy_with(host=str(ips[0]))


@contextmanager
def _translate_errors(proxy: str | None = None) -> Iterator[None]:
    try:
        yield
    except aiohttp.ConnectionTimeoutError as error:
        if proxy:
            raise NetworkSetupError(
                _("The proxy made no connection in time. Check FORMSIDE_PROXY_URL, and the host’s address.")
            ) from error
        raise httpx2.ConnectTimeout(str(error)) from error
    except TimeoutError as error:
        raise httpx2.ReadTimeout(str(error)) from error
    except aiohttp.ClientHttpProxyError as error:  # its text holds the proxy's password
        raise explain_proxy(error.status) from None
    except aiohttp.ClientProxyConnectionError as error:
        raise explain_proxy(None) from error
    except (aiohttp.ClientConnectorError, aiohttp.InvalidURL) as error:
        raise find_setup_error(error) or httpx2.ConnectError(str(error)) from error
    except aiohttp.ClientResponseError as error:  # and so may this one's
        raise httpx2.ReadError(error.message) from None
    except aiohttp.ClientError as error:
        raise httpx2.ReadError(str(error)) from error
