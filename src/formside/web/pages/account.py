"""A member's own preferences and password, and anyone's API tokens."""

from litestar import get, post
from sqlalchemy import Connection

from formside import shapes
from formside.accounts import changes, passwords, preferences, tokens, users, workspaces
from formside.accounts.oidc import issuers
from formside.accounts.passwords import Password
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.lifecycle import identities
from formside.shapes import Title
from formside.web import access
from formside.web.access import MEMBERSHIP
from formside.web.pages.entrance import signed_in
from formside.web.rendering import Html, page
from formside.web.routing import Db, InPath, Me, Posted, Request


@get("/account", needs=MEMBERSHIP)
async def account_page(request: Request, db: Db, user: Me) -> Html:
    owned, chosen = await db.read(tokens.api_tokens, user.id), await db.read(preferences.of, user)
    context = {"person": user, "tokens": owned, "preferences": chosen, "send_modes": workspaces.send_modes()}
    context["issuer"] = (await db.read(issuers.titles)).get(user.workspace)
    context["is_connected"] = user.id in await db.read(identities.connected, user.workspace)
    return await page(request, "account/account.html", **context)


@post("/account/password", needs=MEMBERSHIP)
async def change_password(request: Request, db: Db, user: Me, fields: Posted) -> Html:
    password = shapes.parse(fields.raw("password"), Password, "password")
    await passwords.verify(
        db,
        workspace=user.workspace,
        username=user.username or "",
        password=fields.raw("current"),
        address=access.address(request),
    )
    session = await db.write(passwords.replace, user.id, await passwords.hashed(password))
    return signed_in(request, session, "/account#saved")


@post("/people/{user_id:str}/tokens", needs=MEMBERSHIP)
async def change_tokens(request: Request, db: Db, user: Me, fields: Posted, user_id: InPath) -> Html:
    """Revoke a token, or make one. A new one is shown this once."""
    if user_id != user.id:
        user.require(Permission.PEOPLE_MANAGE)

    def change(connection: Connection) -> tuple[User, str | None]:
        person = users.get(connection, user.workspace, user_id)
        if revoked := fields.text("revoke"):
            changes.revoke_token(connection, user, person, revoked)
            return person, None
        label = shapes.parse(fields.text("label"), Title, "label")
        return person, changes.issue_token(connection, user, person, label)

    person, secret = await db.write(change)
    owned = await db.read(tokens.api_tokens, person.id)
    return await page(request, "account/tokens.html", person=person, tokens=owned, secret=secret)


ROUTES = [account_page, change_password, change_tokens]
