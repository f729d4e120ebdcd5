"""Signing in through an identity provider, and setting one up."""

import time
from datetime import timedelta

from litestar import get, post
from litestar.datastructures import Cookie
from msgspec import Struct

from formside import shapes
from formside.accounts import groups, passwords, tokens, workspaces
from formside.accounts.oidc import issuers, protocol
from formside.accounts.oidc.issuers import Issuer
from formside.accounts.oidc.protocol import Challenge, Failed
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.db import Database
from formside.i18n import _
from formside.lifecycle import identities
from formside.problems import Forbidden
from formside.vault import Vault
from formside.web import access
from formside.web.access import ANYONE, MEMBERSHIP, SESSION_COOKIE
from formside.web.fields import Fields
from formside.web.pages.entrance import destination
from formside.web.rendering import Html, go_to, page
from formside.web.routing import Db, InPath, Me, Posted, Request, TheVault

MANAGE = Permission.PEOPLE_MANAGE
PATIENCE = timedelta(minutes=15)

_COOKIE = "formside_sign_in"
_PATH = "/sign-in/oidc"


class Pending(Struct, frozen=True):
    """A sign-in that has begun. The browser holds it sealed, so any server can finish it."""

    workspace: str
    challenge: Challenge
    destination: str
    joining: str | None  # the id of a member who is connecting their account
    expires: float


@post(_PATH, needs=ANYONE)
async def begin_sign_in(request: Request, db: Db, vault: TheVault, fields: Posted) -> Html:
    return await _begin(request, db, vault, fields.text("workspace") or workspaces.DEFAULT, destination(fields))


@post("/account/identity", needs=MEMBERSHIP)
async def begin_connecting(request: Request, db: Db, vault: TheVault, user: Me) -> Html:
    return await _begin(request, db, vault, user.workspace, "/account#saved", user.id)


@get(_PATH + "/{workspace:str}", needs=ANYONE)
async def finish_sign_in(request: Request, db: Db, vault: TheVault, fields: Posted, workspace: InPath) -> Html:
    pending = _pending(request, vault, workspace, fields.text("state"))
    if error := fields.text("error"):
        # Only the provider knows the state, so a link from anyone else cannot put words on our page.
        cause = (fields.text("error_description") or error)[:300] if pending else ""
        raise Failed(_("The identity provider did not sign you in. %(cause)s", cause=cause).strip())
    if not pending:
        raise _not_ours()
    joining = await _joining(request, db, pending)
    await db.write(passwords.PER_ADDRESS.take, access.address(request))
    client = (await db.read(issuers.get, workspace)).client(vault)
    claims = await protocol.claims(client, pending.challenge, fields.text("code"))
    if not (session := await db.write(identities.admit, workspace, claims, joining)):
        raise Forbidden(_("You are in no group that may use this workspace. Ask an administrator."), code="no_group")
    signed_in = access.cookie(request, SESSION_COOKIE, session, "session")
    return go_to(request, pending.destination, signed_in, _cookie(request, ""))


@get("/admin/sign-in", needs=MANAGE)
async def issuer_page(request: Request, db: Db, user: Me) -> Html:
    context = {
        "configured": await db.read(issuers.find, user.workspace),
        "groups": await db.read(groups.every, user.workspace),
        "redirect_uri": _redirect_uri(request, user.workspace),
    }
    return await page(request, "admin/sign-in.html", **context)


@post("/admin/sign-in", needs=MANAGE)
async def change_issuer(request: Request, db: Db, vault: TheVault, user: Me, fields: Posted) -> Html:
    before = await db.read(issuers.find, user.workspace)
    configured = await issuers.prepare(vault, user, _posted(fields), fields.text("clientSecret"), before)
    await db.write(issuers.save, user, configured)
    return go_to(request, "/admin/sign-in#saved")


@post("/admin/sign-in/delete", needs=MANAGE)
async def delete_issuer(request: Request, db: Db, user: Me) -> Html:
    await db.write(issuers.remove, user)
    return go_to(request, "/admin/sign-in")


async def _begin(
    request: Request, db: Database, vault: Vault, workspace: str, then: str, joining: str | None = None
) -> Html:
    configured, challenge = await db.read(issuers.get, workspace), Challenge(_redirect_uri(request, workspace))
    pending = Pending(workspace, challenge, then, joining, time.time() + PATIENCE.total_seconds())
    consent = protocol.consent_url(configured.client(vault), challenge, configured.issuer.scopes)
    return go_to(request, consent, _cookie(request, vault.seal(shapes.encode(pending))))


def _pending(request: Request, vault: Vault, workspace: str, state: str) -> Pending | None:
    sealed = request.cookies.get(_COOKIE, "")
    if sealed.isascii() and vault.is_ours(sealed):
        pending = shapes.load(vault.unseal(sealed), Pending)
        if (pending.workspace, pending.challenge.state) == (workspace, state) and pending.expires > time.time():
            return pending
    return None


async def _joining(request: Request, db: Database, pending: Pending) -> User | None:
    if not pending.joining:
        return None
    user = await db.read(tokens.holder, request.cookies.get(SESSION_COOKIE, ""), "session")
    if not user or user.id != pending.joining:
        raise _not_ours()
    return user


def _not_ours() -> Failed:
    return Failed(_("This sign-in has expired, or was begun in another browser. Try again."), code="sign_in_expired")


def _redirect_uri(request: Request, workspace: str) -> str:
    """Each workspace has its own, so that one's provider cannot pass off another's answer as its own."""
    return f"{request.url.scheme}://{request.url.netloc}{_PATH}/{workspace}"


def _cookie(request: Request, sealed: str) -> Cookie:
    cookie = access.cookie(request, _COOKIE, sealed, "session", _PATH)
    cookie.max_age = int(PATIENCE.total_seconds()) if sealed else 0
    return cookie


def _posted(fields: Fields) -> Issuer:
    typed = fields.under("groups.")
    values = {key: [line.strip() for line in typed.raw(key).splitlines() if line.strip()] for key in typed}
    entered = fields.texts("title", "url", "clientId", "scopes", "groupsClaim")
    return shapes.parse(entered | {"groups": {key: lines for key, lines in values.items() if lines}}, Issuer)


ROUTES = [begin_sign_in, begin_connecting, finish_sign_in, issuer_page, change_issuer, delete_issuer]
