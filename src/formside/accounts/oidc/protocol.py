"""The authorisation code flow, with PKCE. A server keeps nothing between its two halves."""

import hashlib
import json
import secrets
from base64 import urlsafe_b64encode
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import httpx2
import msgspec
from msgspec import Struct, field

from formside import outbound, serialization
from formside.i18n import _
from formside.problems import Invalid, Problem

T = TypeVar("T")

TIMEOUT = 10
MAX_REPLY = 1_000_000
_CLOCK_SKEW = 60
_MAX_SUBJECT = 255
_ALGORITHMS = [*(f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)), "EdDSA"]


class OidcError(Problem):
    code = "sign_in_failed"


class Discovery(Struct, frozen=True):
    """A provider's discovery document: its endpoints, and how a client authenticates there."""

    issuer: str
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    userinfo_endpoint: str | None = None
    token_endpoint_auth_methods_supported: tuple[str, ...] = ("client_secret_basic",)


class OidcClient(NamedTuple):
    """Formside's registration as a client of one provider."""

    provider: Discovery
    id: str
    secret: str | None
    allow_private: bool


class Challenge(Struct, frozen=True):
    """Ties the provider's answer to the browser that asked."""

    redirect_uri: str
    state: str = field(default_factory=secrets.token_urlsafe)
    nonce: str = field(default_factory=secrets.token_urlsafe)
    verifier: str = field(default_factory=secrets.token_urlsafe)


class SignedInPerson(NamedTuple):
    claims: dict[str, Any]
    user_info_failure: str | None = None  # why the claims are only those of the ID token


class _Tokens(Struct, frozen=True):
    id_token: str
    access_token: str


class _ErrorReply(Struct, frozen=True):
    error: str


def is_secure(url: str) -> bool:
    """Whether a URL uses HTTPS. Plain HTTP is accepted too, for a provider on the server's own machine or network."""
    origin = outbound.parse_origin(url)
    return bool(origin and (origin[0] == "https" or outbound.is_private_url(url)))


async def discover(issuer: str, *, allow_private: bool) -> Discovery:
    async with outbound.create_client(allow_private=allow_private, max_reply=MAX_REPLY) as http:
        discovery = await _fetch_json(http, Discovery, "GET", issuer.rstrip("/") + "/.well-known/openid-configuration")
    if discovery.issuer.rstrip("/") != issuer.rstrip("/"):
        raise OidcError(_("The identity provider says that its address is %(url)s.", url=discovery.issuer[:200]))
    endpoints = (
        discovery.authorization_endpoint,
        discovery.token_endpoint,
        discovery.jwks_uri,
        discovery.userinfo_endpoint or issuer,
    )
    if not all(map(is_secure, endpoints)):
        raise OidcError(_("The identity provider names an address that does not start with https://."))
    return discovery


def build_authorization_url(client: OidcClient, challenge: Challenge, scopes: str) -> str:
    digest = hashlib.sha256(challenge.verifier.encode()).digest()
    parameters = {
        "response_type": "code",
        "client_id": client.id,
        "redirect_uri": challenge.redirect_uri,
        "scope": " ".join(dict.fromkeys(["openid", *scopes.split()])),
        "state": challenge.state,
        "nonce": challenge.nonce,
        "code_challenge": urlsafe_b64encode(digest).rstrip(b"=").decode(),
        "code_challenge_method": "S256",
    }
    return str(httpx2.URL(client.provider.authorization_endpoint).copy_merge_params(parameters))


async def fetch_claims(client: OidcClient, challenge: Challenge, code: str) -> SignedInPerson:
    """Exchange an authorisation code for the claims about the user.

    The ID token's claims override those of the UserInfo endpoint. Both are read, since providers differ in where they
    put groups. UserInfo may fail: that of AD FS refuses its own tokens, unless they were asked for it alone.
    """
    async with outbound.create_client(allow_private=client.allow_private, max_reply=MAX_REPLY) as http:
        tokens = await _exchange_code(http, client, challenge, code)
        keys = await _fetch_json(http, dict[str, Any], "GET", client.provider.jwks_uri)
        id_claims = verify_id_token(tokens.id_token, keys, client, challenge)
        if not (endpoint := client.provider.userinfo_endpoint):
            return SignedInPerson(id_claims)
        bearer = {"Authorization": f"Bearer {tokens.access_token}"}
        try:
            user_info = await _fetch_json(http, dict[str, Any], "GET", endpoint, headers=bearer)
        except OidcError as failure:
            return SignedInPerson(id_claims, failure.detail)
    if user_info.get("sub") != id_claims["sub"]:
        raise OidcError(_("The identity provider described another person than the one who signed in."))
    return SignedInPerson(user_info | id_claims)


def verify_id_token(id_token: str, keys: dict[str, Any], client: OidcClient, challenge: Challenge) -> dict[str, Any]:
    import jwt  # only single sign-on needs it, and the cryptography that it loads

    try:
        key_set, key_id = jwt.PyJWKSet.from_dict(keys), jwt.get_unverified_header(id_token).get("kid")
        claims = jwt.decode(
            id_token,
            key_set[key_id] if key_id else key_set.keys[0],
            _ALGORITHMS,
            audience=client.id,
            issuer=client.provider.issuer,
            leeway=_CLOCK_SKEW,
            options={"require": ["sub", "exp", "iat", "nonce"]},
        )
    except (jwt.PyJWTError, KeyError) as error:
        raise OidcError(_("The identity provider’s token was not accepted: %(cause)s.", cause=error)) from None
    if claims["nonce"] != challenge.nonce or claims.get("azp", client.id) != client.id:
        raise OidcError(_("The identity provider’s token was made for another sign-in."))
    if not 0 < len(claims["sub"].strip()) <= _MAX_SUBJECT:
        raise OidcError(_("The identity provider’s token does not say who signed in."))
    return dict(serialization.read_json(json.dumps(claims).encode()))  # which makes its texts fit to store


async def _exchange_code(http: httpx2.AsyncClient, client: OidcClient, challenge: Challenge, code: str) -> _Tokens:
    grant = {
        "grant_type": "authorization_code",
        "code": code,
        "redirect_uri": challenge.redirect_uri,
        "code_verifier": challenge.verifier,
    }
    endpoint = client.provider.token_endpoint
    if client.secret and "client_secret_basic" in client.provider.token_endpoint_auth_methods_supported:
        basic = quote(client.id, safe=""), quote(client.secret, safe="")
        return await _fetch_json(http, _Tokens, "POST", endpoint, data=grant, auth=basic)
    grant |= {"client_id": client.id} | ({"client_secret": client.secret} if client.secret else {})
    return await _fetch_json(http, _Tokens, "POST", endpoint, data=grant)


async def _fetch_json(http: httpx2.AsyncClient, shape: type[T], method: str, url: str, **options: Any) -> T:
    try:
        response = await http.request(method, url, timeout=TIMEOUT, **options)
    except outbound.NetworkSetupError as error:
        detail = _("No connection was made to the identity provider at %(url)s. %(cause)s", url=url, cause=error)
        raise OidcError(detail) from None
    except httpx2.HTTPError as error:
        raise OidcError(_("The identity provider cannot be reached: %(cause)s.", cause=error)) from None
    try:
        if response.is_success:
            return msgspec.convert(serialization.read_json(response.content), shape)
        cause = msgspec.convert(serialization.read_json(response.content), _ErrorReply).error[:100]
    except (Invalid, msgspec.ValidationError):
        cause = f"HTTP {response.status_code}"
    raise OidcError(_("The identity provider gave no usable answer at %(url)s: %(cause)s.", url=url, cause=cause))
