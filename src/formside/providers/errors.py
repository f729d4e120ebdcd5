"""Turns a failed call into a message that someone can act on."""

import re
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Self

import httpx2
import msgspec

from formside import storable
from formside.db import now
from formside.i18n import _
from formside.outbound import NetworkSetupError, PrivateAddress
from formside.providers.messages import ProviderError

CONTENT_FILTER = "content_filter"
TOO_LONG = "context_too_long"

_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|(prompt|input) is too long|exceeds the maximum number of tokens", re.IGNORECASE
)
_FILTER_CODE = re.compile(rf"{CONTENT_FILTER}|refusal|bio_policy|\w+_policy_violation")
_MODERATION = re.compile(r"moderation|flagged|^Request blocked:", re.IGNORECASE)  # the last is a router's guardrail
_ABOUT_THE_KEY = re.compile(r"\bkey\b|api.?key|(?<![a-z])token\b|credential|authenticat", re.IGNORECASE)
_SPENDING_LIMIT = re.compile(r"Key limit exceeded")  # OpenRouter answers 403 to this
_INVALID_KEY = re.compile(r"API key not valid|valid API key|API key expired")  # Gemini answers 400 to these


class ProviderHTTPError(Exception):
    """A provider's own error: under an HTTP status, or without one in the middle of its answer."""

    def __init__(self, error: object, status: int | None = None, retry_after: str = "") -> None:
        self.status = status
        self.retry_after = retry_after
        fields = _extract_fields(error)
        self.message = _describe(fields)
        self.codes = [str(fields.get(name) or "") for name in ("code", "type", "param")]
        match fields.get("metadata"):  # where OpenRouter classes an error
            case {"flagged_input": _}:
                self.codes.append(CONTENT_FILTER)
            case {"error_type": str(kind)}:
                self.codes.append(kind)
        self.full_text = " ".join([*self.codes, self.message])

    @classmethod
    def in_stream(cls, error: object, statuses: Mapping[str, int]) -> Self:
        """Give an error in a stream the status that its code or type stands for, so that it is retried alike."""
        return cls(error, next((statuses[code] for code in cls(error).codes if code in statuses), None))

    @property
    def is_over_quota(self) -> bool:
        return self.status in (402, 429) or bool(_SPENDING_LIMIT.match(self.message))

    @property
    def is_about_the_key(self) -> bool:
        if self.status == 403 and not self.is_over_quota:  # also a region, a firewall, a barred model, or moderation
            return not self.message or bool(_ABOUT_THE_KEY.search(self.full_text))
        return self.status == 401 or bool(_INVALID_KEY.search(self.message))

    @property
    def is_filtered(self) -> bool:
        if any(map(_FILTER_CODE.fullmatch, self.codes)):
            return True
        may_be_moderation = self.status == 403 or "403" in self.codes or "invalid_prompt" in self.codes
        return may_be_moderation and bool(_MODERATION.search(self.message))


def from_http_error(error: ProviderHTTPError, api_key: str | None, *, is_forwarded: bool) -> ProviderError:
    """Explain a provider's error. With `is_forwarded`, a proxy may have answered in the provider's place."""
    status = error.status
    if error.is_filtered:
        return ProviderError(CONTENT_FILTER, _("The provider’s content filter blocked this. Try other words."))
    if error.is_about_the_key:  # these messages quote part of the key, so they are not passed on
        detail = _("The provider refused the API key. Ask an administrator to check the provider’s settings.")
        return ProviderError("provider_key_refused", detail)
    if status == 400 and "reasoning_effort" in error.full_text:
        detail = _("This model takes tools only through the Responses API. Set the provider’s protocol to Responses.")
        return ProviderError("provider_needs_responses", detail)

    retry_after = None
    if status and (status in (408, 409, 429) or status >= 500):
        retry_after = _parse_retry_after(error.retry_after)
    if error.is_over_quota or status == 529:
        code, detail = "provider_busy", _("The provider is busy, or its quota is used up. Try again later.")
    elif status == 413 or (status in (400, 422, None) and _TOO_LONG.search(error.full_text)):
        code, detail = TOO_LONG, _("The request is too long for the model. Shorten it, or start a new chat.")
    elif status == 404:
        code, detail = "provider_not_found", _("The provider has no such model or address. Tell the form’s owner.")
    elif status and status < 500:
        code, detail = "provider_refused", _("The provider refused the request (HTTP %(status)d).", status=status)
    elif status:
        code, detail = "provider_failed", _("The provider failed (HTTP %(status)d). Try again.", status=status)
    else:
        code, detail = "provider_failed", _("The provider failed while answering. Try again.")
    if message := storable.clean_text(error.message):
        message = message.replace(api_key, "…") if api_key else message
        detail += " " + _("It said: %(message)s", message=message[:300])
    elif is_forwarded and code == "provider_failed" and status:
        detail += " " + _(
            "This may be the proxy’s own answer. If the provider is inside your network, add it to FORMSIDE_NO_PROXY."
        )
    return ProviderError(code, detail, retry_after=retry_after)


def from_transport_error(error: httpx2.RequestError, timeout: float) -> ProviderError:
    match error:
        case PrivateAddress():
            detail = _("The provider’s address is private, which this workspace may not use. Tell an administrator.")
            return ProviderError("private_address", detail)
        case NetworkSetupError():
            return ProviderError(error.code, _("No connection was made to the provider. %(cause)s", cause=error))
        case httpx2.ConnectError() | httpx2.ConnectTimeout():
            detail = _("The provider cannot be reached. Try again, or ask an administrator to check its address.")
            return ProviderError("provider_unreachable", detail)
        case httpx2.TimeoutException():
            detail = _("The provider sent nothing for %(seconds)d seconds. Try again.", seconds=timeout)
            return ProviderError("provider_timeout", detail)
        case httpx2.SSEError():
            detail = _("The provider did not answer with a stream. Ask an administrator to check its address.")
            return ProviderError("provider_protocol", detail)
    # Most often a kept connection that the other side had just closed, so it is worth another try.
    return ProviderError("provider_cut_off", _("The connection to the provider broke. Try again."), retry_after=0)


def decode_body(text: str) -> object:
    """Read an error's body as JSON, or else give it as it is."""
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, UnicodeError):
        return text


def _extract_fields(error: object) -> dict[str, object]:
    """Find the fields of an error, whatever shape the server gave it."""
    match error:
        case [inner, *_] | {"error": inner}:  # Gemini wraps it in a list
            return _extract_fields(inner)
        case dict():
            return error
        case str() if not error.lstrip().startswith("<"):  # a gateway's HTML page explains nothing
            return {"message": error}
    return {}


def _describe(fields: Mapping[str, object]) -> str:
    """Give an error's message, with the cause that a router keeps apart from it."""
    match said := fields.get("message") or fields.get("detail") or "":
        case {"detail": [*faults]} | [*faults]:  # Mistral lists each field at fault, and repeats its value
            said = "; ".join(map(_describe_fault, faults))
    match fields.get("metadata"):
        case {"raw": raw}:
            cause = _describe(_extract_fields(decode_body(raw) if isinstance(raw, str) else raw))
            return f"{said}: {cause}".strip(": ")
    return str(said)


def _describe_fault(fault: object) -> str:
    match fault:
        case {"loc": [*path], "msg": message}:
            return f"{'.'.join(map(str, path))}: {message}"
    return str(fault)


def _parse_retry_after(header: str) -> float:
    with suppress(ValueError):
        return max(0, float(header))
    with suppress(ValueError, TypeError):
        return max(0, (parsedate_to_datetime(header) - now()).total_seconds())
    return 0
