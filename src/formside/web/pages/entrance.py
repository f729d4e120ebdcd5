"""The ways in: the first administrator, invitations, and signing in."""

import re

from litestar import get, post
from sqlalchemy import Connection

from formside import shapes
from formside.accounts import passwords, tokens, workspaces
from formside.accounts.oidc import issuers
from formside.accounts.passwords import Password
from formside.accounts.users import User
from formside.i18n import _
from formside.lifecycle import founding
from formside.problems import NotFound
from formside.providers import store as providers
from formside.providers.kinds import PRESETS
from formside.shapes import Shape, Title
from formside.web import access
from formside.web.access import ANYONE, SESSION_COOKIE
from formside.web.fields import Fields
from formside.web.pages.providers import posted_provider
from formside.web.rendering import Html, go_to, page
from formside.web.routing import Db, InPath, Posted, Request, TheVault


class Administrator(Shape, frozen=True):
    name: Title
    username: Title
    password: Password


@get("/setup/{secret:str}", needs=ANYONE)
async def setup_page(request: Request, db: Db, secret: InPath) -> Html:
    await db.read(founding.check_setup, secret)
    return await page(request, "entrance/setup.html", presets=PRESETS)


@post("/setup/{secret:str}", needs=ANYONE)
async def set_up(request: Request, db: Db, vault: TheVault, fields: Posted, secret: InPath) -> Html:
    await db.read(founding.check_setup, secret)
    entered = shapes.parse(fields.texts("name", "username") | {"password": fields.raw("password")}, Administrator)
    password_hash = await passwords.hashed(entered.password)

    def create(connection: Connection) -> str:
        user, session = founding.set_up(connection, secret, entered.name, entered.username, password_hash)
        if vendor := fields.text("vendor"):
            providers.save(connection, vault, user, shapes.parse(vendor, shapes.Key, "vendor"), posted_provider(fields))
        return session

    return signed_in(request, await db.write(create), "/")


@get("/invitation/{secret:str}", needs=ANYONE)
async def invitation_page(request: Request, db: Db, secret: InPath) -> Html:
    return await page(request, "entrance/invitation.html", invited=await db.read(_invited, secret))


@post("/invitation/{secret:str}", needs=ANYONE)
async def accept_invitation(request: Request, db: Db, fields: Posted, secret: InPath) -> Html:
    await db.read(_invited, secret)
    password_hash = await passwords.hashed(shapes.parse(fields.raw("password"), Password, "password"))

    def accept(connection: Connection) -> str:
        return passwords.replace(connection, _invited(connection, secret).id, password_hash)

    return signed_in(request, await db.write(accept), "/")


@get("/sign-in", needs=ANYONE)
async def sign_in_page(request: Request, db: Db, fields: Posted) -> Html:
    target = fields.text("next")
    of_form = re.match(r"/f/([^/]+)/", target)
    workspace = of_form[1] if of_form else workspaces.DEFAULT
    context = {"has_several": len(await db.read(workspaces.every)) > 1, "issuers": await db.read(issuers.titles)}
    return await page(request, "entrance/sign-in.html", next=target, workspace=workspace, **context)


@post("/sign-in", needs=ANYONE)
async def sign_in(request: Request, db: Db, fields: Posted) -> Html:
    user_id = await passwords.verify(
        db,
        workspace=fields.text("workspace") or workspaces.DEFAULT,
        username=fields.text("username"),
        password=fields.raw("password"),
        address=access.address(request),
    )
    return signed_in(request, await db.write(tokens.issue, "session", user_id), destination(fields))


@post("/sign-out", needs=ANYONE)
async def sign_out(request: Request, db: Db) -> Html:
    await db.write(tokens.spend, request.cookies.get(SESSION_COOKIE, ""), "session")
    return signed_in(request, "", "/sign-in")


@get("/responsible-ai", needs=ANYONE)
async def responsible_ai(request: Request) -> Html:
    return await page(request, "responsible-ai.html")


def signed_in(request: Request, session: str, location: str) -> Html:
    return go_to(request, location, access.cookie(request, SESSION_COOKIE, session, "session"))


def destination(fields: Fields) -> str:
    """Where to go once signed in: only ever a page of ours."""
    return fields.text("next") if re.fullmatch(r"/(?![/\\])[!-~]{0,2000}", fields.text("next")) else "/"


def _invited(connection: Connection, secret: str) -> User:
    if user := tokens.holder(connection, secret, "invitation"):
        return user
    raise NotFound(
        _("This link has been used or has expired. An administrator can give you a new one."), code="link_expired"
    )


ROUTES = [setup_page, set_up, invitation_page, accept_invitation, sign_in_page, sign_in, sign_out, responsible_ai]
