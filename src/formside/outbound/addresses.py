"""Tells a public address from a private one, and an HTTP address from other text."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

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
