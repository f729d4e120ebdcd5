"""Tokens for people who are not members, and each user's preferences."""

from litestar import get, patch, post

from formside.accounts import preferences
from formside.accounts.permissions import Permission
from formside.accounts.preferences import Choices, Preferences
from formside.forms import embedding, versions
from formside.forms.embedding import Embedding
from formside.shapes import Key, Shape
from formside.web import access
from formside.web.access import ANY_USER, ANYONE
from formside.web.routing import Db, Given, Me, Request


class Visit(Shape, frozen=True):
    form: Key
    workspace: Key = "default"


class Token(Shape, frozen=True):
    token: str


@post("/api/embed-tokens", needs=Permission.EMBED_ISSUE, request_max_body_size=1_000_000)
async def issue_embed_token(db: Db, user: Me, payload: Given[Embedding]) -> Token:
    """A token for one end user of one form. Call it from the host site's server."""
    return Token(await db.write(embedding.issue, user, payload))


@post("/api/visitor-tokens", needs=ANYONE, checks_origin=True, request_max_body_size=1_000_000)
async def admit_visitor(request: Request, db: Db, payload: Given[Visit]) -> Token:
    """A token for a new anonymous visitor of a public form. It serves only that form."""
    _visitor, token = await db.write(versions.admit_visitor, payload.workspace, payload.form, access.caller(request))
    return Token(token)


@get("/api/preferences", needs=ANY_USER)
async def read_preferences(db: Db, user: Me) -> Preferences:
    return await db.read(preferences.of, user)


@patch("/api/preferences", needs=ANY_USER)
async def change_preferences(db: Db, user: Me, payload: Given[Choices]) -> Preferences:
    """A key that is left out stays as it is, and null goes back to the default."""
    return await db.write(preferences.choose, user, payload)


ROUTES = [issue_embed_token, admit_visitor, read_preferences, change_preferences]
