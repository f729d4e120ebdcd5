"""Tokens for people who are not members, and each user's preferences."""

from litestar import get, patch, post

from formside.accounts import preferences
from formside.accounts.permissions import Permission
from formside.accounts.preferences import Choices, Preferences
from formside.cases import store as cases
from formside.forms import embed_tokens, versions
from formside.forms.embed_tokens import EmbedTokenRequest
from formside.serialization import JsonStruct, Key
from formside.web import auth
from formside.web.auth import ANY_USER, ANYONE
from formside.web.dependencies import CurrentUser, Db, Injected, Request


class Visit(JsonStruct, frozen=True):
    form: Key
    workspace: Key = "default"


class Token(JsonStruct, frozen=True):
    token: str


@post("/api/embed-tokens", needs=Permission.EMBED_ISSUE, request_max_body_size=1_000_000)
async def issue_embed_token(db: Db, user: CurrentUser, payload: Injected[EmbedTokenRequest]) -> Token:
    """Issue a token for one end user of one form. Call it from the host site's server."""
    grantable = await db.read(cases.find_grantable, user, payload.cases)
    return Token(await db.write(embed_tokens.issue, user, payload, grantable))


@post("/api/visitor-tokens", needs=ANYONE, checks_origin=True, request_max_body_size=1_000_000)
async def admit_visitor(request: Request, db: Db, payload: Injected[Visit]) -> Token:
    """Issue a token for a new anonymous visitor of a public form. It serves only that form."""
    _visitor, token = await db.write(
        versions.admit_visitor, payload.workspace, payload.form, auth.identify_caller(request)
    )
    return Token(token)


@get("/api/preferences", needs=ANY_USER)
async def read_preferences(db: Db, user: CurrentUser) -> Preferences:
    return await db.read(preferences.get, user)


@patch("/api/preferences", needs=ANY_USER)
async def change_preferences(db: Db, user: CurrentUser, payload: Injected[Choices]) -> Preferences:
    """Change your preferences. A key that is left out stays as it is, and null goes back to the default."""
    return await db.write(preferences.change, user, payload)


ROUTES = [issue_embed_token, admit_visitor, read_preferences, change_preferences]
