"""Gets Azure's access tokens from Microsoft Entra ID, with an application's client credentials."""

import time
from typing import NamedTuple

import httpx2
import msgspec
from msgspec import Struct

from formside import outbound
from formside.i18n import _
from formside.providers import errors
from formside.providers.messages import ProviderError
from formside.providers.types import EntraApplication

TIMEOUT = 10
MAX_REPLY = 100_000
RENEW_EARLY = 300  # seconds


class _Reply(Struct):
    access_token: str = ""
    expires_in: float = 0
    error_codes: list[int] = []


class _Token(NamedTuple):
    value: str
    renew_at: float


class EntraTokens:
    """Keeps each application's token until shortly before it expires."""

    def __init__(self) -> None:
        self._tokens: dict[tuple[EntraApplication, str], _Token] = {}

    async def get(self, client: httpx2.AsyncClient, application: EntraApplication, secret: str) -> str:
        token = self._tokens.get((application, secret))
        if not token or token.renew_at <= time.monotonic():
            token = self._tokens[application, secret] = await _fetch_token(client, application, secret)
        return token.value

    def forget(self, refused: str | None) -> None:
        self._tokens = {owner: token for owner, token in self._tokens.items() if token.value != refused}


async def _fetch_token(client: httpx2.AsyncClient, application: EntraApplication, secret: str) -> _Token:
    form = {
        "grant_type": "client_credentials",
        "client_id": application.client_id,
        "client_secret": secret,
        "scope": application.scope,
    }
    try:
        async with client.stream("POST", application.token_url, data=form, timeout=TIMEOUT) as response:
            reply = msgspec.json.decode(
                await outbound.read_limited(response, MAX_REPLY) or b"", type=_Reply, strict=False
            )
    except (outbound.PrivateAddress, outbound.NetworkSetupError) as error:
        raise errors.from_transport_error(error, TIMEOUT) from None
    except (httpx2.RequestError, msgspec.DecodeError):
        raise _unavailable_error() from None
    if reply.access_token:
        return _Token(reply.access_token, time.monotonic() + reply.expires_in - RENEW_EARLY)
    if response.status_code not in (400, 401, 403):
        raise _unavailable_error()
    detail = _("Microsoft Entra ID refused the provider’s tenant, client ID or secret.")
    raise ProviderError(
        "provider_key_refused", " ".join([detail, *(f"AADSTS{code}" for code in reply.error_codes[:3])])
    )


def _unavailable_error() -> ProviderError:
    return ProviderError("provider_unreachable", _("Microsoft Entra ID did not answer. Try again."), retry_after=0)
