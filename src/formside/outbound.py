"""The HTTP client for every request that leaves the server.

A public client checks the address as each connection opens, after DNS, so no name or redirect can lead it to a
private network. Behind a proxy, which opens the connections, it checks before each request. No client from
`create_client` follows redirects or keeps cookies. All use the proxy and certificates of `NetworkSettings`.
"""

import asyncio
import math
import re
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
from formside.problems import FieldError, Forbidden, Problem
from formside.settings import NetworkSettings

PROXY_CHECK_SECONDS = 10

_NAT64 = ip_network("64:ff9b::/96")
# OpenSSL's reasons for refusing a certificate.
_OUT_OF_DATE = (9, 10)
_FOR_ANOTHER_HOST = (62, 64)

_own_addresses: list[tuple[str, int]] = []  # see `bypass_proxy`


class PrivateAddress(httpx2.ConnectError):
    """A public client was sent to an address that is not public."""


class NetworkSetupError(httpx2.ConnectError):
    """A certificate or the proxy is in the way. The text gives the cause and the cure, and names no address."""

    code = "proxy_failed"


class UntrustedCertificate(NetworkSetupError):
    code = "certificate_untrusted"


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


def create_download_client() -> httpx2.Client:
    """Create a blocking client that follows redirects, for addresses that the operator has chosen.

    Without a proxy of ours, it honours `HTTPS_PROXY` and the like, as other programs that download do.
    """
    network = NetworkSettings.from_environment()
    transport = _DownloadTransport(network) if network.proxy_url else None
    return httpx2.Client(transport=transport, verify=load_ssl_context(network), follow_redirects=True, timeout=None)


@contextmanager
def bypass_proxy(url: str) -> Iterator[None]:
    """Reach a server directly meanwhile. It is for those that this process starts, which no proxy can see."""
    _own_addresses.append(address := _get_address(httpx2.URL(url)))
    try:
        yield
    finally:
        _own_addresses.remove(address)


def is_forwarded(url: str) -> bool:
    """Whether a request goes through the proxy as plain HTTP, where the proxy's own errors look like the host's."""
    parsed = httpx2.URL(url)
    return parsed.scheme == "http" and bool(_choose_proxy(NetworkSettings.from_environment(), parsed))


@cache
def load_ssl_context(network: NetworkSettings) -> ssl.SSLContext:
    """Trust the system's certificate authorities, and the operator's beside them."""
    context = httpx2.create_ssl_context(trust_env=False)
    if network.certificate_file or network.certificate_folder:
        try:
            context.load_verify_locations(network.certificate_file, network.certificate_folder)
        except OSError as error:
            cause = "it holds no certificate in PEM format" if isinstance(error, ssl.SSLError) else error.strerror
            raise Problem(f"SSL_CERT_FILE names {network.certificate_file}, which cannot be used: {cause}.") from None
    return context


async def check_proxy(url: str) -> None:
    """Raise `NetworkSetupError` unless a proxy takes connections. Only a request can show what it lets through."""
    try:
        async with asyncio.timeout(PROXY_CHECK_SECONDS):
            _reader, writer = await asyncio.open_connection(*_get_address(httpx2.URL(url)))
    except OSError as error:
        raise _explain_proxy(None) from error
    writer.close()


def find_setup_error(error: BaseException | None) -> NetworkSetupError | None:
    """Look among an error's causes for a certificate or a proxy that is in the way."""
    match error:
        case None | NetworkSetupError():
            return error
        case aiohttp.ClientConnectorCertificateError():
            return find_setup_error(error.certificate_error)
        case ssl.SSLCertVerificationError():
            return _explain_certificate(error)
    return find_setup_error(error.__cause__ or error.__context__)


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


async def _check_before_proxy(url: httpx2.URL) -> httpx2.URL:
    """Refuse a host that is not public, and give the URL to ask the proxy for.

    The proxy looks a name up again, and could be given a private address that time. Over HTTPS, the certificate would
    then not match. Plain HTTP has no such proof, so the proxy gets the address that was checked.
    """
    try:
        found = await asyncio.get_running_loop().getaddrinfo(*_get_address(url), type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise NetworkSetupError(
            _(
                "This server cannot look up the host’s name, so it cannot tell that the address is public. "
                "Check the name, and that the server’s DNS answers for public names."
            )
        ) from None
    addresses = sorted((ip_address(each[4][0]) for each in found), key=lambda address: address.version)
    if not all(map(is_public, addresses)):
        raise PrivateAddress(f"{url.host} is not a public address")
    return url if url.scheme == "https" else url.copy_with(host=str(addresses[0]))


def _choose_proxy(network: NetworkSettings, url: httpx2.URL) -> str | None:
    address = _get_address(url)
    return None if address in _own_addresses else network.choose_proxy(*address)


def _get_address(url: httpx2.URL) -> tuple[str, int]:
    return url.raw_host.decode(), url.port or (443 if url.scheme == "https" else 80)


def _explain_certificate(error: ssl.SSLCertVerificationError) -> UntrustedCertificate:
    if error.verify_code in _OUT_OF_DATE:
        detail = _("The certificate has expired, or is not valid yet. Have it renewed, or check this server’s clock.")
    elif error.verify_code in _FOR_ANOTHER_HOST:
        detail = _("The certificate is for another host. Use the name that it was issued for.")
    else:
        detail = _(
            "The certificate is not trusted (%(reason)s). If it is from your organisation’s own authority, "
            "set SSL_CERT_FILE on the Formside server to that authority’s certificate.",
            reason=error.verify_message,
        )
    return UntrustedCertificate(detail)


def _explain_proxy(status: int | None) -> NetworkSetupError:
    """Explain the status with which the proxy refused, or with None that it did not answer."""
    if status is None:
        detail = _("The proxy cannot be reached. Check FORMSIDE_PROXY_URL, and that the proxy is running.")
    elif status in (401, 407):  # Tinyproxy answers a wrong password with 401
        detail = _(
            "The proxy wants a user name and password, or refused those that it got. "
            "Set FORMSIDE_PROXY_URL to http://USER:PASSWORD@HOST:PORT."
        )
    elif status >= 500:
        detail = _(
            "The proxy could not connect to the host (HTTP %(status)d). "
            "Check the address. If it is inside your network, add it to FORMSIDE_NO_PROXY.",
            status=status,
        )
    else:
        detail = _(
            "The proxy refused the request (HTTP %(status)d). "
            "Have the host allowed there, or add it to FORMSIDE_NO_PROXY.",
            status=status,
        )
    return NetworkSetupError(detail)


def _is_proxy_refusal(url: httpx2.URL, status: int, headers: Mapping[str, str]) -> bool:
    """Whether the reply to a forwarded request is the proxy's own refusal.

    Nothing marks it as such, but an API that refuses does so in JSON, or says how to authenticate.
    """
    challenge = headers.get("www-authenticate")
    is_from_api = bool(challenge) or "json" in headers.get("content-type", "")
    wants_password = status == 407 or challenge == 'Basic realm="Tinyproxy"'
    return url.scheme == "http" and (wants_password or (status == 403 and not is_from_api))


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
        raise _explain_proxy(error.status) from None
    except aiohttp.ClientProxyConnectionError as error:
        raise _explain_proxy(None) from error
    except (aiohttp.ClientConnectorError, aiohttp.InvalidURL) as error:
        raise find_setup_error(error) or httpx2.ConnectError(str(error)) from error
    except aiohttp.ClientResponseError as error:  # and so may this one's
        raise httpx2.ReadError(error.message) from None
    except aiohttp.ClientError as error:
        raise httpx2.ReadError(str(error)) from error


class _Transport(httpx2.AsyncBaseTransport):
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
        proxy = _choose_proxy(self._network, request.url)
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
        if proxy and _is_proxy_refusal(url, response.status, response.headers):
            response.close()
            raise _explain_proxy(response.status)
        limit = math.inf if response.content_type == "text/event-stream" else self._max_reply
        body = _Body(response, limit)
        return httpx2.Response(response.status, headers=response.raw_headers, stream=body, extensions={"body": body})

    async def aclose(self) -> None:
        await self._direct.close()
        await self._proxied.close()


class _DownloadTransport(httpx2.BaseTransport):
    """Chooses between the proxy and a direct connection for each request, since a download redirects to other hosts."""

    def __init__(self, network: NetworkSettings) -> None:
        self._network = network
        url, context = httpx2.URL(network.proxy_url or ""), load_ssl_context(network)
        proxy = httpx2.Proxy(url, ssl_context=context if url.scheme == "https" else None)
        self._direct = httpx2.HTTPTransport(verify=context)
        self._proxied = httpx2.HTTPTransport(verify=context, proxy=proxy)

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        if not _choose_proxy(self._network, request.url):
            return self._direct.handle_request(request)
        try:
            response = self._proxied.handle_request(request)
        except httpx2.ProxyError as error:
            status = re.match(r"\d{3}", str(error))  # it is given only as text
            raise _explain_proxy(int(status[0]) if status else None) from error
        except httpx2.ConnectError as error:
            raise find_setup_error(error) or _explain_proxy(None) from error
        if _is_proxy_refusal(request.url, response.status_code, response.headers):
            response.close()
            raise _explain_proxy(response.status_code)
        return response

    def close(self) -> None:
        self._direct.close()
        self._proxied.close()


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
