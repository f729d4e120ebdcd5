"""What the operator sets in the environment, and where the shipped files are."""

import ipaddress
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parseaddr
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from platformdirs import user_cache_path, user_data_path

from formside.email_addresses import normalize_address
from formside.problems import Problem

_PACKAGE = Path(__file__).parent
# A wheel carries templates/, static/, widget/ and fixtures/ in the package; a checkout has them at its top.
ASSETS_ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parents[1]


def locate_model_cache() -> Path:
    """Give the folder of the built-in models, where the operator has not named one."""
    return user_cache_path("formside") / "models"


@dataclass(frozen=True)
class ServiceUrls:
    """The addresses and keys of the web services that the native tools call."""

    weather_url: str
    geocoding_url: str
    images_url: str
    finance_url: str
    weather_key: str = field(repr=False)
    finance_key: str = field(repr=False)


@dataclass(frozen=True)
class NetworkSettings:
    """The way out of a company's network: its proxy, and its own certificate authority."""

    proxy_url: str | None = field(repr=False)
    no_proxy: tuple[str, ...]
    certificate_file: str | None
    certificate_folder: str | None

    def choose_proxy(self, host: str, port: int) -> str | None:
        """Give the address of the proxy for a host, or None if it is reached directly."""
        is_excepted = any(_matches_host(pattern, host.rstrip("."), port) for pattern in self.no_proxy)
        return None if is_excepted else self.proxy_url

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Self:
        proxy_url = environment.get("FORMSIDE_PROXY_URL", "").strip()
        if proxy_url and not _is_server_url(proxy_url, "http", "https"):  # not quoted, as it may hold a password
            raise Problem(
                "FORMSIDE_PROXY_URL must be like http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, "
                "with any sign in the password percent-encoded."
            )
        return cls(
            proxy_url=proxy_url or None,
            no_proxy=tuple(environment.get("FORMSIDE_NO_PROXY", "").lower().replace(",", " ").split()),
            certificate_file=environment.get("SSL_CERT_FILE") or None,
            certificate_folder=environment.get("SSL_CERT_DIR") or None,
        )


def _is_server_url(url: str, *schemes: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        is_bare = parts.path in ("", "/") and not (parts.query or parts.fragment or " " in url)
        return parts.scheme in schemes and bool(parts.hostname) and parts.port != 0 and is_bare
    return False


def _matches_host(pattern: str, host: str, port: int) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(pattern.strip("[]"), strict=False)
    domain = pattern.lstrip("*.")
    names = (host, f"[{host}]:{port}" if ":" in host else f"{host}:{port}")
    return pattern == "*" or any(f".{name}".endswith(f".{domain}") for name in names)


_SMTP_PORTS = {"smtp": 25, "smtp+starttls": 587, "smtps": 465}


@dataclass(frozen=True)
class SmtpSettings:
    """The mail server, and whom mails are from."""

    scheme: str
    host: str
    port: int
    username: str | None
    password: str | None = field(repr=False)
    sender_name: str
    sender: str

    @classmethod
    def parse(cls, url: str, mail_from: str) -> Self:
        if not _is_server_url(url, *_SMTP_PORTS):  # not quoted, as it may hold a password
            raise Problem(
                "FORMSIDE_SMTP_URL must be like smtp+starttls://USER:PASSWORD@HOST:PORT, or begin with smtp:// or "
                "smtps://, with any sign in the user and password percent-encoded."
            )
        name, address = parseaddr(mail_from)
        if not (sender := normalize_address(address)) or not name.isprintable():
            raise Problem("With FORMSIDE_SMTP_URL, set FORMSIDE_MAIL_FROM too, such as Forms <forms@example.com>.")
        parts = urlsplit(url)
        user, password = (unquote(parts.username), unquote(parts.password or "")) if parts.username else (None, None)
        port = parts.port or _SMTP_PORTS[parts.scheme]
        return cls(parts.scheme, parts.hostname or "", port, user, password, name, sender)


@dataclass(frozen=True)
class Settings:
    data: Path
    models: Path
    embedding_model: str
    database_url: str = field(repr=False)
    secret_key: str | None = field(repr=False)
    messages_per_minute: int
    address_messages_per_minute: int
    form_messages_per_minute: int
    trusted_proxies: str
    provider_timeout: int
    approval_timeout: int
    max_runs: int
    drain_seconds: int
    log_level: str
    metrics_token: str | None = field(repr=False)
    services: ServiceUrls
    network: NetworkSettings
    smtp: SmtpSettings | None
    public_url: str | None

    @property
    def key_file(self) -> Path:
        return self.data / "secret-key"

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Self:
        def read_text(name: str) -> str:
            return environment.get(name, "").strip()

        def read_integer(name: str, default: int, *, minimum: int) -> int:
            digits = read_text(name) or str(default)
            if not digits.isdecimal() or int(digits) < minimum:
                raise Problem(f"{name} must be a whole number of {minimum} or more, not {digits!r}.")
            return int(digits)

        def read_url(name: str, default: str) -> str:
            return (read_text(name) or default).rstrip("/")

        def read_networks(name: str) -> str:
            try:
                return ",".join(str(ipaddress.ip_network(each)) for each in read_text(name).replace(",", " ").split())
            except ValueError as error:
                raise Problem(f"{name} must list IP addresses or networks: {error}.") from None

        def read_choice(name: str, *choices: str, default: str) -> str:
            if (chosen := read_text(name).lower() or default) not in choices:
                raise Problem(f"{name} must be one of {', '.join(choices)}, not {chosen!r}.")
            return chosen

        data = Path(read_text("FORMSIDE_DATA") or user_data_path("formside")).expanduser().absolute()
        per_user = read_integer("FORMSIDE_MESSAGES_PER_MINUTE", 60, minimum=0)
        smtp_url, public_url = read_text("FORMSIDE_SMTP_URL"), read_url("FORMSIDE_PUBLIC_URL", "")
        if public_url and not _is_server_url(public_url, "http", "https"):
            raise Problem("FORMSIDE_PUBLIC_URL must be like https://forms.example.com, with no path.")
        return cls(
            data=data,
            models=Path(read_text("FORMSIDE_MODELS") or locate_model_cache()).expanduser().absolute(),
            embedding_model=read_choice("FORMSIDE_EMBEDDING_MODEL", "auto", "multilingual", "off", default="auto"),
            database_url=read_text("FORMSIDE_DATABASE_URL") or f"sqlite:///{data / 'formside.db'}",
            secret_key=read_text("FORMSIDE_SECRET_KEY") or None,
            messages_per_minute=per_user,
            address_messages_per_minute=read_integer("FORMSIDE_ADDRESS_MESSAGES_PER_MINUTE", 2 * per_user, minimum=0),
            form_messages_per_minute=read_integer("FORMSIDE_FORM_MESSAGES_PER_MINUTE", 20 * per_user, minimum=0),
            trusted_proxies=read_networks("FORMSIDE_TRUSTED_PROXIES"),
            services=ServiceUrls(
                weather_url=read_url("FORMSIDE_WEATHER_URL", "https://api.open-meteo.com"),
                geocoding_url=read_url("FORMSIDE_GEOCODING_URL", "https://geocoding-api.open-meteo.com"),
                images_url=read_url("FORMSIDE_IMAGES_URL", "https://api.openverse.org"),
                finance_url=read_url("FORMSIDE_FINANCE_URL", "https://api.twelvedata.com"),
                weather_key=read_text("FORMSIDE_WEATHER_KEY"),
                finance_key=read_text("FORMSIDE_FINANCE_KEY"),
            ),
            network=NetworkSettings.from_environment(environment),
            smtp=SmtpSettings.parse(smtp_url, read_text("FORMSIDE_MAIL_FROM")) if smtp_url else None,
            public_url=public_url or None,
            provider_timeout=read_integer("FORMSIDE_PROVIDER_TIMEOUT", 60, minimum=1),
            approval_timeout=read_integer("FORMSIDE_APPROVAL_TIMEOUT", 300, minimum=1),
            max_runs=read_integer("FORMSIDE_MAX_RUNS", 1000, minimum=1),
            drain_seconds=read_integer("FORMSIDE_DRAIN_SECONDS", 20, minimum=0),
            log_level=read_choice("FORMSIDE_LOG_LEVEL", "debug", "info", "warning", "error", default="info"),
            metrics_token=read_text("FORMSIDE_METRICS_TOKEN") or None,
        )
