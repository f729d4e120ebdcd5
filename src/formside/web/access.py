"""Who is asking. Every route says what it `needs`: a permission, or one of the three levels below."""

from typing import Any, NamedTuple

from litestar.connection import ASGIConnection
from litestar.datastructures import Cookie
from litestar.handlers import BaseRouteHandler
from sqlalchemy import Connection

from formside.accounts import tokens
from formside.accounts.permissions import Permission
from formside.accounts.tokens import LIFETIMES, Purpose
from formside.accounts.users import User
from formside.i18n import _
from formside.problems import Forbidden, Unauthenticated

ANYONE = "anyone"
ANY_USER = "any user"  # a visitor too
MEMBERSHIP = "membership"

SESSION_COOKIE = "formside_session"

AnyConnection = ASGIConnection[Any, Any, Any, Any]


class Credential(NamedTuple):
    secret: str
    is_cookie: bool

    def holder(self, connection: Connection) -> User | None:
        purposes: tuple[Purpose, ...] = ("session",) if self.is_cookie else ("api", "visitor")
        return tokens.holder(connection, self.secret, *purposes)


def credential(request: AnyConnection) -> Credential | None:
    if "authorization" in request.headers:
        scheme, _space, secret = request.headers["authorization"].partition(" ")
        return Credential(secret.strip(), is_cookie=False) if scheme.lower() == "bearer" else None
    session = request.cookies.get(SESSION_COOKIE)
    return Credential(session, is_cookie=True) if session else None


async def guard(request: AnyConnection, handler: BaseRouteHandler) -> None:
    if request.scope.get("method") == "OPTIONS":
        return
    needs, given = handler.opt["needs"], credential(request)
    if request.scope.get("method") not in ("GET", "HEAD") and "authorization" not in request.headers:
        _refuse_forgery(request, has_cookie=bool(given))
    if needs == ANYONE:
        return
    user = given and await request.app.state.db.read(given.holder)
    if not user:
        raise Unauthenticated(_("Sign in, or send a valid token as “Authorization: Bearer TOKEN”."))
    if isinstance(needs, Permission):
        user.require(needs)
    elif needs == MEMBERSHIP and user.only_form:
        raise Forbidden(_("This is for members of the workspace."))
    request.scope["user"] = user


def cookie(request: AnyConnection, name: str, secret: str, purpose: Purpose, path: str = "/") -> Cookie:
    lifetime = int(LIFETIMES[purpose].total_seconds()) if secret else 0
    is_secure = request.scope["scheme"] == "https"
    return Cookie(key=name, value=secret, path=path, max_age=lifetime, httponly=True, secure=is_secure, samesite="lax")


def address(request: AnyConnection) -> str:
    return request.client.host if request.client else ""


def _refuse_forgery(request: AnyConnection, *, has_cookie: bool) -> None:
    """Browsers say where a request comes from, and a page cannot change that. One with a cookie must say."""
    if site := request.headers.get("sec-fetch-site"):
        is_ours = site == "same-origin"
    elif origin := request.headers.get("origin"):
        is_ours = origin.partition("://")[2] == request.headers.get("host")
    else:
        is_ours = not has_cookie
    if not is_ours:
        raise Forbidden(_("This request did not come from one of Formside’s own pages."), code="cross_site")
