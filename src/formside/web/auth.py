"""Who is asking. Every route says what it `needs`: a permission, any one of several, or one of three levels."""

import ipaddress
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from litestar.connection import ASGIConnection
from litestar.datastructures import Cookie
from litestar.enums import ScopeType
from litestar.handlers import BaseRouteHandler
from msgspec import structs
from sqlalchemy import Connection

from formside import i18n
from formside.accounts import tokens
from formside.accounts.permissions import MEMBER, Permission
from formside.accounts.tokens import LIFETIMES, Purpose
from formside.accounts.users import Caller, User
from formside.forms import origins
from formside.forms.runtime import resume_links
from formside.i18n import _
from formside.problems import Forbidden, Unauthenticated
from formside.vault import Vault
from formside.web.middleware import FRAME_HEADER

ANYONE = "anyone"
ANY_USER = "any user"  # a visitor or an embedded user too
MEMBERSHIP = "membership"

SESSION_COOKIE = "formside_session"
OWN_SITE = "self"  # what a frame calls its host, if that is one of our own pages

_OPEN_TO_OTHER_SITES = {ANY_USER, *MEMBER}
_BEARER_PROTOCOL = "bearer."  # a browser cannot give a WebSocket any other header
_SUBMISSION_ROUTES = re.compile(r"/api/forms/[^/]+/submissions")

AnyConnection = ASGIConnection[Any, Any, Any, Any]


class Credential(NamedTuple):
    secret: str
    is_cookie: bool

    @property
    def purposes(self) -> tuple[Purpose, ...]:
        return ("session",) if self.is_cookie else ("api", "visitor", "embed")

    def authenticate(self, connection: Connection, origin: str | None = None) -> User | None:
        if origin:
            return origins.authenticate(connection, origin, self.secret, *self.purposes)
        return tokens.authenticate(connection, self.secret, *self.purposes)


def read_credential(request: AnyConnection) -> Credential | None:
    if "authorization" in request.headers:
        scheme, _space, secret = request.headers["authorization"].partition(" ")
        return Credential(secret.strip(), is_cookie=False) if scheme.lower() == "bearer" else None
    if request.scope["type"] == ScopeType.WEBSOCKET:
        for protocol in request.scope["subprotocols"]:
            if protocol.startswith(_BEARER_PROTOCOL):
                return Credential(protocol.removeprefix(_BEARER_PROTOCOL), is_cookie=False)
    session = request.cookies.get(SESSION_COOKIE)
    return Credential(session, is_cookie=True) if session else None


async def guard(request: AnyConnection, handler: BaseRouteHandler) -> None:
    if request.scope["type"] == ScopeType.WEBSOCKET:
        return  # it calls `authorize` itself, as Litestar would turn a refusal into a bare 403
    if request.scope.get("method") == "OPTIONS":
        return
    if handler.opt["needs"] != ANYONE:
        request.scope["user"] = await authorize(request, handler.opt["needs"])
    elif is_from_frame(request):
        request.scope["user"] = await authorize(request, ANY_USER)
    elif not handler.opt.get("checks_origin"):
        _check_csrf(request, read_credential(request))


async def authorize(request: AnyConnection, needs: str | tuple[Permission, ...]) -> User:
    credential, caller = read_credential(request), identify_caller(request)
    if caller.origin and credential and (credential.is_cookie or needs not in _OPEN_TO_OTHER_SITES):
        raise _make_cross_site_error()
    if credential:
        _check_csrf(request, credential)
    user: User | None = credential and await request.app.state.db.read_batched(credential.authenticate, caller.origin)
    if not user:
        raise _make_unauthenticated_error(request)
    # A chat window can name two languages: one that it would prefer, if its form has it, and the one that it shows.
    wanted, _comma, shown = read_language(request).rpartition(",")
    i18n.prefer_language(shown.strip() or user.language)
    i18n.want_language(wanted)
    if isinstance(needs, Permission):
        user.require(needs)
    elif isinstance(needs, tuple) and user.permissions.isdisjoint(needs):
        user.require(needs[0])
    elif needs == MEMBERSHIP and user.only_form:
        raise Forbidden(_("This is for members of the workspace."))
    if user.claims.correction and _SUBMISSION_ROUTES.match(request.scope["path"]):
        raise Forbidden(_("This token serves only the page on which a submission is corrected."))
    if user.claims.draft and _SUBMISSION_ROUTES.match(request.scope["path"]):
        raise Forbidden(_("This token serves only the page on which a form is finished."))
    if user.claims.draft and not await request.app.state.db.read(resume_links.has_draft, user):
        raise resume_links.dead_link_error()
    return structs.replace(user, caller=caller)


def read_language(request: AnyConnection) -> str:
    """Read the language that a chat window or an embedded form says that it shows."""
    return request.headers.get("formside-language", "")[:50]


def is_from_frame(request: AnyConnection) -> bool:
    """Whether an embedded form made the request. It is then judged as if its host page had."""
    return FRAME_HEADER in request.headers


def make_access_recheck(request: AnyConnection, permission: Permission) -> Callable[[Connection], User | None]:
    """Make a function with which a stream checks its access again.

    That returns the user, or None once the request would no longer be let in.
    """
    credential, origin = read_credential(request), _find_origin(request)

    def recheck(connection: Connection) -> User | None:
        try:
            user = credential.authenticate(connection, origin) if credential else None
        except Forbidden:
            return None
        return user if user and user.may(permission) else None

    return recheck


def make_cookie(request: AnyConnection, name: str, secret: str, purpose: Purpose, path: str = "/") -> Cookie:
    lifetime = int(LIFETIMES[purpose].total_seconds()) if secret else 0
    is_secure = request.scope["scheme"] == "https"
    return Cookie(key=name, value=secret, path=path, max_age=lifetime, httponly=True, secure=is_secure, samesite="lax")


def identify_caller(request: AnyConnection) -> Caller:
    return Caller(client_address(request), _find_origin(request))


def _find_origin(request: AnyConnection) -> str | None:
    """Find the other site that a request comes from, if any."""
    origin = None if _is_from_our_pages(request) else request.headers.get("origin")
    host_site = request.headers.get(FRAME_HEADER)
    return origin or (None if host_site == OWN_SITE else host_site)


def client_address(request: AnyConnection) -> str:
    """Return what stands for the client's address in limits and quotas: a keyed hash, as it is personal data."""
    vault: Vault = request.app.state.vault
    return vault.hash(_widen_ipv6(request.client.host if request.client else ""))


def _widen_ipv6(host: str) -> str:
    """Give the /64 of an IPv6 address, since whoever has one address has all of those."""
    if ":" not in host or "." in host:
        return host
    try:
        return str(ipaddress.ip_network((host, 64), strict=False))
    except ValueError:  # a proxy can forward any text
        return host


def _is_from_our_pages(request: AnyConnection) -> bool | None:
    """Whether the browser says that one of our own pages made the request, or None if it does not say.

    A page cannot change the headers that say so.
    """
    if site := request.headers.get("sec-fetch-site"):
        return site == "same-origin"
    if origin := request.headers.get("origin"):
        return origin.partition("://")[2] == request.headers.get("host")
    return None


def _check_csrf(request: AnyConnection, credential: Credential | None) -> None:
    """Refuse a request that changes something and comes from another site, unless it has a bearer token.

    With a cookie, the request must say that it is from our own pages.
    """
    if request.scope.get("method") in ("GET", "HEAD") or (credential and not credential.is_cookie):
        return
    is_ours = _is_from_our_pages(request)
    if is_ours is False or (is_ours is None and credential):
        raise _make_cross_site_error()


def _make_unauthenticated_error(request: AnyConnection) -> Unauthenticated:
    """Tell a program about tokens, and a person about their session. Our pages call the API too."""
    is_browser = request.headers.get("user-agent", "").startswith("Mozilla/")  # as every browser's does
    if is_browser or SESSION_COOKIE in request.cookies or not request.scope["path"].startswith("/api/"):
        return Unauthenticated(_("Your session has ended. Reload the page to go on."))
    return Unauthenticated(_("Sign in, or send a valid token as “Authorization: Bearer TOKEN”."))


def _make_cross_site_error() -> Forbidden:
    return Forbidden(_("This request did not come from one of Formside’s own pages."), code="cross_site")
