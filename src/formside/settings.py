"""What the operator sets in the environment, and where the shipped files are."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from platformdirs import user_cache_path, user_data_path

from formside.problems import Problem

_PACKAGE = Path(__file__).parent
# A wheel carries templates/, static/, widget/ and fixtures/ in the package; a checkout has them at its top.
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parents[1]


@dataclass(frozen=True)
class Services:
    """Where the native tools ask."""

    weather_url: str
    geocoding_url: str
    images_url: str
    finance_url: str
    weather_key: str = field(repr=False)
    finance_key: str = field(repr=False)


@dataclass(frozen=True)
class Settings:
    data: Path
    models: Path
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
    log_format: str
    metrics_token: str | None = field(repr=False)
    services: Services

    @property
    def key_file(self) -> Path:
        return self.data / "secret-key"

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Self:
        def folder(name: str, default: Path) -> Path:
            return Path(environment.get(name) or default).expanduser().absolute()

        def whole_number(name: str, default: int, *, least: int) -> int:
            text = environment.get(name, "").strip() or str(default)
            if not text.isdecimal() or int(text) < least:
                raise Problem(f"{name} must be a whole number of {least} or more, not {text!r}.")
            return int(text)

        def address(name: str, default: str) -> str:
            return (environment.get(name, "").strip() or default).rstrip("/")

        def choice(name: str, default: str, *choices: str) -> str:
            text = environment.get(name, "").strip().lower() or default
            if text not in choices:
                raise Problem(f"{name} must be one of {', '.join(choices)}, not {text!r}.")
            return text

        data = folder("FORMSIDE_DATA", user_data_path("formside"))
        per_user = whole_number("FORMSIDE_MESSAGES_PER_MINUTE", 60, least=0)
        return cls(
            data=data,
            models=folder("FORMSIDE_MODELS", user_cache_path("formside") / "models"),
            database_url=environment.get("FORMSIDE_DATABASE_URL") or f"sqlite:///{data / 'formside.db'}",
            secret_key=environment.get("FORMSIDE_SECRET_KEY") or None,
            messages_per_minute=per_user,
            address_messages_per_minute=whole_number("FORMSIDE_ADDRESS_MESSAGES_PER_MINUTE", 2 * per_user, least=0),
            form_messages_per_minute=whole_number("FORMSIDE_FORM_MESSAGES_PER_MINUTE", 20 * per_user, least=0),
            trusted_proxies=environment.get("FORMSIDE_TRUSTED_PROXIES", ""),
            services=Services(
                weather_url=address("FORMSIDE_WEATHER_URL", "https://api.open-meteo.com"),
                geocoding_url=address("FORMSIDE_GEOCODING_URL", "https://geocoding-api.open-meteo.com"),
                images_url=address("FORMSIDE_IMAGES_URL", "https://api.openverse.org"),
                finance_url=address("FORMSIDE_FINANCE_URL", "https://api.twelvedata.com"),
                weather_key=environment.get("FORMSIDE_WEATHER_KEY", "").strip(),
                finance_key=environment.get("FORMSIDE_FINANCE_KEY", "").strip(),
            ),
            provider_timeout=whole_number("FORMSIDE_PROVIDER_TIMEOUT", 60, least=1),
            approval_timeout=whole_number("FORMSIDE_APPROVAL_TIMEOUT", 300, least=1),
            max_runs=whole_number("FORMSIDE_MAX_RUNS", 1000, least=1),
            drain_seconds=whole_number("FORMSIDE_DRAIN_SECONDS", 20, least=0),
            log_level=choice("FORMSIDE_LOG_LEVEL", "info", "debug", "info", "warning", "error"),
            log_format=choice("FORMSIDE_LOG_FORMAT", "text" if sys.stderr.isatty() else "json", "text", "json"),
            metrics_token=environment.get("FORMSIDE_METRICS_TOKEN", "").strip() or None,
        )
