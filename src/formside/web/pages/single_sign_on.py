"""Signing in through an identity provider, and setting one up."""

import time
from datetime import timedelta

from litestar import get, post
from litestar.datastructures import Cookie
from msgspec import Struct

from formside import serialization
from formside.accounts import groups, passwords, tokens, workspaces
from formside.accounts.oidc import issuers, protocol
from formside.accounts.oidc.issuers import Issuer
from formside.accounts.oidc.protocol import Challenge, OidcError
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.db import Database
from formside.i18n import _
from formside.problems import Forbidden
from formside.vault import Vault
from formside.web import auth
from formside.web.auth import ANYONE, MEMBERSHIP, SESSION_COOKIE
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request, VaultDep
from formside.web.form_fields import FormFields
from formside.web.pages import editing
from formside.web.pages.sign_in import redirect_signed_in, safe_destination
from formside.web.rendering import Html, redirect, render_page
from formside.workflows import sso_identities

MANAGE = Permission.PEOPLE_MANAGE
SIGN_IN_TIMEOUT = timedelta(minutes=15)

_COOKIE = "formside_sign_in"
_PATH = "/sign-in/oidc"


class PendingSignIn(Struct, frozen=True):
    """A sign-in that has begun. The browser holds it sealed, so any server can finish it."""

    workspace: str
    challenge: Challenge
    destination: str
    joining: str | None  # the id of a member who is connecting their account
    expires: float


@post(_PATH, needs=ANYONE)
async def begin_sign_in(request: Request, db: Db, vault: VaultDep, fields: PostedFields) -> Html:
    workspace = await db.read(workspaces.resolve_key, fields.get_text("workspace"))
    return await _redirect_to_provider(request, db, vault, workspace, safe_destination(fields))


@post("/account/identity", needs=MEMBERSHIP)
async def begin_connecting(request: Request, db: Db, vault: VaultDep, user: CurrentUser) -> Html:
    return await _redirect_to_provider(request, db, vault, user.workspace, "/account#saved", user.id)


@get(_PATH + "/{workspace:str}", needs=ANYONE)
async def finish_sign_in(request: Request, db: Db, vault: VaultDep, fields: PostedFields, workspace: PathParam) -> Html:
    pending = _read_pending_sign_in(request, vault, workspace, fields.get_text("state"))
    if error := fields.get_text("error"):
        # Only the provider knows the state, so a link from anyone else cannot put words on our page.
        cause = (fields.get_text("error_description") or error)[:300] if pending else ""
        raise OidcError(_("The identity provider did not sign you in. %(cause)s", cause=cause).strip())
    if not pending:
        raise _make_expired_error()
    joining = await _get_joining_member(request, db, pending)
    await db.write(passwords.PER_ADDRESS.consume, auth.client_address(request))
    client = (await db.read(issuers.get, workspace)).create_client(vault)
    person = await protocol.fetch_claims(client, pending.challenge, fields.get_text("code"))
    if not (session := await db.write(sso_identities.sign_in, workspace, person, joining)):
        raise Forbidden(_("You are in no group that may use this workspace. Ask an administrator."), code="no_group")
    return redirect_signed_in(request, workspace, session, pending.destination, _make_pending_cookie(request, ""))


@get("/admin/sign-in", needs=MANAGE)
async def issuer_page(request: Request, db: Db, user: CurrentUser) -> Html:
    context = {
        "stored": await db.read(issuers.find, user.workspace),
        "groups": await db.read(groups.list_all, user.workspace),
        "redirect_uri": _build_redirect_uri(request, user.workspace),
    }
    return await render_page(request, "admin/sign-in.html", **context)


@post("/admin/sign-in", needs=MANAGE)
async def change_issuer(request: Request, db: Db, vault: VaultDep, user: CurrentUser, fields: PostedFields) -> Html:
    before = await db.read(issuers.find, user.workspace)
    stored = await issuers.prepare(vault, user, _parse_issuer(fields), fields.get_text("clientSecret"), before)
    await editing.save_unless_stale(
        db,
        user,
        fields,
        load=lambda connection: found.issuer if (found := issuers.find(connection, user.workspace)) else {},
        save=lambda connection: issuers.save(connection, user, stored),
    )
    return redirect(request, "/admin/sign-in#saved")


@post("/admin/sign-in/delete", needs=MANAGE)
async def delete_issuer(request: Request, db: Db, user: CurrentUser) -> Html:
    await db.write(issuers.remove, user)
    return redirect(request, "/admin/sign-in")


async def _redirect_to_provider(
    request: Request, db: Database, vault: Vault, workspace: str, destination: str, joining: str | None = None
) -> Html:
    stored, challenge = await db.read(issuers.get, workspace), Challenge(_build_redirect_uri(request, workspace))
    pending = PendingSignIn(workspace, challenge, destination, joining, time.time() + SIGN_IN_TIMEOUT.total_seconds())
    consent = protocol.build_authorization_url(stored.create_client(vault), challenge, stored.issuer.scopes)
    return redirect(request, consent, _make_pending_cookie(request, vault.encrypt(serialization.encode(pending))))


def _read_pending_sign_in(request: Request, vault: Vault, workspace: str, state: str) -> PendingSignIn | None:
    sealed = request.cookies.get(_COOKIE, "")
    if sealed.isascii() and vault.can_decrypt(sealed):
        pending = serialization.load(vault.decrypt(sealed), PendingSignIn)
        if (pending.workspace, pending.challenge.state) == (workspace, state) and pending.expires > time.time():
            return pending
    return None


async def _get_joining_member(request: Request, db: Database, pending: PendingSignIn) -> User | None:
    if not pending.joining:
        return None
    user = await db.read(tokens.authenticate, request.cookies.get(SESSION_COOKIE, ""), "session")
    if not user or user.id != pending.joining:
        raise _make_expired_error()
    return user


def _make_expired_error() -> OidcError:
    return OidcError(_("This sign-in has expired, or was begun in another browser. Try again."), code="sign_in_expired")


def _build_redirect_uri(request: Request, workspace: str) -> str:
    """Build the address to which the provider sends the browser back.

    Each workspace has its own, so that one's provider cannot pass off another's answer as its own.
    """
    return f"{request.url.scheme}://{request.url.netloc}{_PATH}/{workspace}"


def _make_pending_cookie(request: Request, sealed: str) -> Cookie:
    cookie = auth.make_cookie(request, _COOKIE, sealed, "session", _PATH)
    cookie.max_age = int(SIGN_IN_TIMEOUT.total_seconds()) if sealed else 0
    return cookie


def _parse_issuer(fields: FormFields) -> Issuer:
    typed = fields.with_prefix("groups.")
    values = {key: [line.strip() for line in typed.get_raw(key).splitlines() if line.strip()] for key in typed}
    entered = fields.get_texts("title", "url", "clientId", "scopes", "groupsClaim")
    return serialization.parse(entered | {"groups": {key: lines for key, lines in values.items() if lines}}, Issuer)


ROUTES = [begin_sign_in, begin_connecting, finish_sign_in, issuer_page, change_issuer, delete_issuer]
