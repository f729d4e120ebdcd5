"""A member's own preferences, e-mail address and password, and anyone's API tokens."""

from litestar import get, post
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import passwords, people_admin, preferences, tokens, users, workspaces
from formside.accounts.oidc import issuers
from formside.accounts.passwords import Password
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.serialization import Title
from formside.web import auth
from formside.web.auth import MEMBERSHIP
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request
from formside.web.pages.sign_in import redirect_signed_in
from formside.web.rendering import Html, redirect, render_page
from formside.workflows import sso_identities


@get("/account", needs=MEMBERSHIP)
async def account_page(request: Request, db: Db, user: CurrentUser) -> Html:
    api_tokens, chosen = await db.read(tokens.list_api_tokens, user.id), await db.read(preferences.get, user)
    context = {"person": user, "tokens": api_tokens, "preferences": chosen, "send_modes": workspaces.send_modes()}
    context["issuer"] = (await db.read(issuers.list_titles)).get(user.workspace)
    context["is_connected"] = user.id in await db.read(sso_identities.list_connected_users, user.workspace)
    return await render_page(request, "account/account.html", **context)


@post("/account/email", needs=MEMBERSHIP)
async def change_email(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    await db.write(people_admin.change_own_email, user, fields.get_text("email") or None)
    return redirect(request, "/account#saved")


@post("/account/password", needs=MEMBERSHIP)
async def change_password(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    password = serialization.parse(fields.get_raw("password"), Password, "password")
    await passwords.verify(
        db,
        workspace=user.workspace,
        username=user.username or "",
        password=fields.get_raw("current"),
        address=auth.client_address(request),
    )
    password_hash, revoke_tokens = await passwords.hash_password(password), fields.get_bool("revokeTokens")
    session = await db.write(people_admin.change_own_password, user, password_hash, revoke_tokens=revoke_tokens)
    return redirect_signed_in(request, user.workspace, session, "/account#saved")


@post("/people/{user_id:str}/tokens", needs=MEMBERSHIP)
async def change_tokens(request: Request, db: Db, user: CurrentUser, fields: PostedFields, user_id: PathParam) -> Html:
    """Revoke a token, or make one. A new one is shown this once."""
    if user_id != user.id:
        user.require(Permission.PEOPLE_MANAGE)

    def change(connection: Connection) -> tuple[User, str | None]:
        person = users.get(connection, user.workspace, user_id)
        if revoked := fields.get_text("revoke"):
            people_admin.revoke_token(connection, user, person, revoked)
            return person, None
        label = serialization.parse(fields.get_text("label"), Title, "label")
        return person, people_admin.issue_token(connection, user, person, label)

    person, secret = await db.write(change)
    api_tokens = await db.read(tokens.list_api_tokens, person.id)
    return await render_page(request, "account/tokens.html", person=person, tokens=api_tokens, secret=secret)


ROUTES = [account_page, change_email, change_password, change_tokens]
