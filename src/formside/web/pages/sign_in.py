"""The ways in: the first administrator, invitations, and signing in."""

import re
from dataclasses import replace
from typing import Any

from litestar import get, post
from litestar.datastructures import Cookie
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import passwords, people_admin, tokens, users, workspaces
from formside.accounts.oidc import issuers
from formside.accounts.passwords import Password
from formside.accounts.users import User
from formside.accounts.workspaces import DEFAULT_WORKSPACE
from formside.i18n import _
from formside.ops import bootstrap
from formside.problems import NotFound, Unauthenticated
from formside.providers import store as providers
from formside.providers.presets import PRESETS
from formside.serialization import JsonStruct, Title
from formside.web import auth
from formside.web.auth import ANYONE, SESSION_COOKIE
from formside.web.dependencies import Db, PathParam, PostedFields, Request, VaultDep
from formside.web.form_fields import FormFields
from formside.web.pages.providers import parse_provider
from formside.web.rendering import Html, redirect, render_page

WORKSPACE_COOKIE = "formside_workspace"
_WORKSPACE_COOKIE_SECONDS = 365 * 24 * 3600


class Administrator(JsonStruct, frozen=True):
    name: Title
    username: Title
    password: Password


@get("/setup/{secret:str}", needs=ANYONE)
async def setup_page(request: Request, db: Db, secret: PathParam) -> Html:
    await db.read(bootstrap.check_setup_secret, secret)
    return await render_page(request, "sign_in/setup.html", presets=PRESETS)


@post("/setup/{secret:str}", needs=ANYONE)
async def set_up(request: Request, db: Db, vault: VaultDep, fields: PostedFields, secret: PathParam) -> Html:
    await db.read(bootstrap.check_setup_secret, secret)
    entered = serialization.parse(
        fields.get_texts("name", "username") | {"password": fields.get_raw("password")}, Administrator
    )
    password_hash = await passwords.hash_password(entered.password)

    def create(connection: Connection) -> str:
        user, session = bootstrap.create_first_administrator(
            connection, secret, entered.name, entered.username, password_hash
        )
        if vendor := fields.get_text("vendor"):
            providers.save(
                connection,
                vault,
                user,
                serialization.parse(vendor, serialization.Key, "vendor"),
                parse_provider(fields),
            )
        return session

    return redirect_signed_in(request, DEFAULT_WORKSPACE, await db.write(create), "/")


@get("/invitation/{secret:str}", needs=ANYONE)
async def invitation_page(request: Request, db: Db, secret: PathParam) -> Html:
    invited = await db.read(_get_invited_user, secret)
    api_tokens = await db.read(tokens.list_api_tokens, invited.id)
    return await render_page(request, "sign_in/invitation.html", invited=invited, tokens=api_tokens)


@post("/invitation/{secret:str}", needs=ANYONE)
async def accept_invitation(request: Request, db: Db, fields: PostedFields, secret: PathParam) -> Html:
    invited = await db.read(_get_invited_user, secret)
    password_hash = await passwords.hash_password(serialization.parse(fields.get_raw("password"), Password, "password"))

    def accept(connection: Connection) -> str:
        users.lock(connection, invited)  # so that the link works once, even when it is used twice at once
        _get_invited_user(connection, secret)
        revoke_tokens = fields.get_bool("revokeTokens")
        return people_admin.change_own_password(connection, invited, password_hash, revoke_tokens=revoke_tokens)

    return redirect_signed_in(request, invited.workspace, await db.write(accept), "/")


@get("/sign-in", needs=ANYONE)
async def sign_in_page(request: Request, db: Db, fields: PostedFields) -> Html:
    target = fields.get_text("next")
    of_form = re.match(r"/f/([^/]+)/", target)
    asked = of_form[1] if of_form else fields.get_text("workspace")
    workspace = asked or request.cookies.get(WORKSPACE_COOKIE) or DEFAULT_WORKSPACE

    def load(connection: Connection) -> dict[str, Any]:
        return {
            "has_several": len(workspaces.list_all(connection)) > 1,
            "issuers": issuers.list_titles(connection),
            "is_set_up": bool(users.list_administrators(connection, DEFAULT_WORKSPACE)),
        }

    return await render_page(request, "sign_in/sign-in.html", next=target, workspace=workspace, **await db.read(load))


@post("/sign-in", needs=ANYONE)
async def sign_in(request: Request, db: Db, fields: PostedFields) -> Html:
    workspace = await db.read(workspaces.resolve_key, fields.get_text("workspace"))
    try:
        user_id = await passwords.verify(
            db,
            workspace=workspace,
            username=fields.get_text("username"),
            password=fields.get_raw("password"),
            address=auth.client_address(request),
        )
    except Unauthenticated as refusal:
        if "workspace" in fields:  # the page asks for it only on a server that has several
            refusal.detail = _("The workspace, user name or password is wrong.")
        raise
    session = await db.write(tokens.issue, "session", user_id)
    return redirect_signed_in(request, workspace, session, safe_destination(fields))


@post("/sign-out", needs=ANYONE)
async def sign_out(request: Request, db: Db) -> Html:
    await db.write(tokens.consume, request.cookies.get(SESSION_COOKIE, ""), "session")
    return redirect(request, "/sign-in", auth.make_cookie(request, SESSION_COOKIE, "", "session"))


@get("/responsible-ai", needs=ANYONE)
async def responsible_ai(request: Request) -> Html:
    return await render_page(request, "responsible-ai.html")


def redirect_signed_in(request: Request, workspace: str, session: str, location: str, *cookies: Cookie) -> Html:
    """Give the browser its session, and have it remember the workspace for the next time that it signs in."""
    signed_in = auth.make_cookie(request, SESSION_COOKIE, session, "session")
    remembered = replace(
        signed_in, key=WORKSPACE_COOKIE, value=workspace, path="/sign-in", max_age=_WORKSPACE_COOKIE_SECONDS
    )
    return redirect(request, location, signed_in, remembered, *cookies)


def safe_destination(fields: FormFields) -> str:
    """Return where to go once signed in: the `next` field if it is a path of ours, or else the home page."""
    return fields.get_text("next") if re.fullmatch(r"/(?![/\\])[!-~]{0,2000}", fields.get_text("next")) else "/"


def _get_invited_user(connection: Connection, secret: str) -> User:
    if user := tokens.authenticate(connection, secret, "invitation"):
        return user
    raise NotFound(
        _("This link has been used or has expired. An administrator can give you a new one."), code="link_expired"
    )


ROUTES = [setup_page, set_up, invitation_page, accept_invitation, sign_in_page, sign_in, sign_out, responsible_ai]
