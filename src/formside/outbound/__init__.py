"""The HTTP client for every request that leaves the server.

A public client checks the address as each connection opens, after DNS, so no name or redirect can lead it to a
private network. Behind a proxy, which opens the connections, it checks before each request. No client from
`create_client` follows redirects or keeps cookies. All use the proxy and certificates of `NetworkSettings`.
"""

import math
import re
from collections.abc import Callable

import httpx2

from formside.outbound.addresses import (
    PrivateAddress,
    is_private_url,
    is_public,
    parse_origin,
    refuse_private_urls,
    validate_urls,
)
from formside.outbound.network import (
    NetworkSetupError,
    bypass_proxy,
    check_proxy,
    choose_proxy,
    explain_proxy,
    find_setup_error,
    is_forwarded,
    is_proxy_refusal,
    load_ssl_context,
)
from formside.settings import NetworkSettings

__all__ = [
    "NetworkSetupError",
    "PrivateAddress",
    "bypass_proxy",
    "check_proxy",
    "create_client",
    "create_download_client",
    "find_setup_error",
    "is_forwarded",
    "is_private_url",
    "is_public",
    "load_ssl_context",
    "parse_origin",
    "read_at_intervals",
    "read_limited",
    "refuse_private_urls",
    "validate_urls",
]


def create_client(*, allow_private: bool, max_reply: float = math.inf) -> httpx2.AsyncClient:
    """Create an HTTP client, which reaches only public addresses unless `allow_private` is set.

    `max_reply` is in bytes. It does not limit a stream of events, which has no end.
    """
    from formside.outbound.transport import AiohttpTransport  # an idle server does without aiohttp

    transport = AiohttpTransport(allow_private, max_reply)
    return httpx2.AsyncClient(transport=transport, trust_env=False, follow_redirects=False)


def create_download_client() -> httpx2.Client:
    """Create a blocking client that follows redirects, for addresses that the operator has chosen.

    Without a proxy of ours, it honours `HTTPS_PROXY` and the like, as other programs that download do.
    """
    network = NetworkSettings.from_environment()
    transport = _DownloadTransport(network) if network.proxy_url else None
    return httpx2.Client(transport=transport, verify=load_ssl_context(network), follow_redirects=True, timeout=None)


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


class _DownloadTransport(httpx2.BaseTransport):
    """Chooses between the proxy and a direct connection for each request, since a download redirects to other hosts."""

    def __init__(self, network: NetworkSettings) -> None:
        self._network = network
        url, context = httpx2.URL(network.proxy_url or ""), load_ssl_context(network)
        proxy = httpx2.Proxy(url, ssl_context=context if url.scheme == "https" else None)
        self._direct = httpx2.HTTPTransport(verify=context)
        self._proxied = httpx2.HTTPTransport(verify=context, proxy=proxy)

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        if not choose_proxy(self._network, request.url):
            return self._direct.handle_request(request)
        try:
            response = self._proxied.handle_request(request)
        except httpx2.ProxyError as error:
            status = re.match(r"\d{3}", str(error))  # it is given only as text
            raise explain_proxy(int(status[0]) if status else None) from error
        except httpx2.ConnectError as error:
            raise find_setup_error(error) or explain_proxy(None) from error
        if is_proxy_refusal(request.url, response.status_code, response.headers):
            response.close()
            raise explain_proxy(response.status_code)
        return response

    def close(self) -> None:
        self._direct.close()
        self._proxied.close()
