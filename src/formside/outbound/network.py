"""The operator's proxy and certificates, and what to say when one of them is in the way."""

import asyncio
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache

import httpx2

from formside.i18n import _
from formside.problems import Problem
from formside.settings import NetworkSettings

PROXY_CHECK_SECONDS = 10

# OpenSSL's reasons for refusing a certificate.
_OUT_OF_DATE = (9, 10)
_FOR_ANOTHER_HOST = (62, 64)

_own_addresses: list[tuple[str, int]] = []  # see `bypass_proxy`


class NetworkSetupError(httpx2.ConnectError):
    """A certificate or the proxy is in the way. The text gives the cause and the cure, and names no address."""

    code = "proxy_failed"


class UntrustedCertificate(NetworkSetupError):
    code = "certificate_untrusted"


@contextmanager
def bypass_proxy(url: str) -> Iterator[None]:
    """Reach a server directly meanwhile. It is for those that this process starts, which no proxy can see."""
    _own_addresses.append(address := get_address(httpx2.URL(url)))
    try:
        yield
    finally:
        _own_addresses.remove(address)


def is_forwarded(url: str) -> bool:
    """Whether a request goes through the proxy as plain HTTP, where the proxy's own errors look like the host's."""
    parsed = httpx2.URL(url)
    return parsed.scheme == "http" and bool(choose_proxy(NetworkSettings.from_environment(), parsed))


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
            _reader, writer = await asyncio.open_connection(*get_address(httpx2.URL(url)))
    except OSError as error:
        raise explain_proxy(None) from error
    writer.close()


def find_setup_error(error: BaseException | None) -> NetworkSetupError | None:
    """Look among an error's causes for a certificate or a proxy that is in the way."""
    match error:
        case None | NetworkSetupError():
            return error
        case ssl.SSLCertVerificationError(verify_code=int()):  # aiohttp's subclass has no code, but its cause has
            return _explain_certificate(error)
    return find_setup_error(error.__cause__ or error.__context__)


def choose_proxy(network: NetworkSettings, url: httpx2.URL) -> str | None:
    address = get_address(url)
    return None if address in _own_addresses else network.choose_proxy(*address)


def get_address(url: httpx2.URL) -> tuple[str, int]:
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


def explain_proxy(status: int | None) -> NetworkSetupError:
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


def is_proxy_refusal(url: httpx2.URL, status: int, headers: Mapping[str, str]) -> bool:
    """Whether the reply to a forwarded request is the proxy's own refusal.

    Nothing marks it as such, but an API that refuses does so in JSON, or says how to authenticate.
    """
    challenge = headers.get("www-authenticate")
    is_from_api = bool(challenge) or "json" in headers.get("content-type", "")
    wants_password = status == 407 or challenge == 'Basic realm="Tinyproxy"'
    return url.scheme == "http" and (wants_password or (status == 403 and not is_from_api))
