"""The other sites whose pages may use a form: those that its latest published version lists."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from sqlalchemy import Column, Connection, Table, Text, bindparam, delete, func, insert, select

from formside.accounts import tokens
from formside.accounts.tokens import Purpose
from formside.accounts.users import User, users
from formside.db import metadata, owner_column
from formside.forms.design.definition import Definition
from formside.forms.store import Form, forms
from formside.i18n import _
from formside.problems import Forbidden

origins = Table(
    "form_origins",
    metadata,
    owner_column("form_id", "forms.id", primary_key=True),
    Column("origin", Text, primary_key=True),
)

# A member's token serves every form of the workspace, so which form it is used on is checked when that is opened.
_IS_LISTED = (
    select(origins)
    .join(forms)
    .where(
        origins.c.origin == bindparam("origin"),
        forms.c.workspace == users.c.workspace,
        forms.c.id == func.coalesce(tokens.tokens.c.only_form, users.c.only_form, forms.c.id),
    )
    .exists()
)
_USER_BY_TOKEN = tokens.USER_BY_TOKEN.add_columns(_IS_LISTED.label("is_listed"))


def normalize(address: str) -> str:
    """Write an origin as a browser sends it: in lower case, with no path and no default port."""
    parts = urlsplit(address.strip().lower())
    return f"{parts.scheme}://{parts.netloc}".removesuffix(":443" if parts.scheme == "https" else ":80")


def replace(connection: Connection, form: Form, listed: Iterable[str]) -> None:
    connection.execute(delete(origins).filter_by(form_id=form.id))
    for origin in set(map(normalize, listed)):
        connection.execute(insert(origins).values(form_id=form.id, origin=origin))


def list_allowed(connection: Connection, form: Form) -> list[str]:
    return list(connection.scalars(select(origins.c.origin).filter_by(form_id=form.id)))


def authenticate(connection: Connection, origin: str, secret: str, *purposes: Purpose) -> User | None:
    """Find the user of a token that a page on another site sent."""
    rows = connection.execute(_USER_BY_TOKEN, tokens.token_parameters(secret, purposes) | {"origin": origin}).all()
    if rows and not rows[0].is_listed:
        raise origin_refused_error(origin)
    return tokens.user_from_rows(rows)


def require_allowed(definition: Definition, origin: str | None) -> None:
    if origin and origin not in map(normalize, definition.allowed_origins):
        raise origin_refused_error(origin)


def origin_refused_error(origin: str) -> Forbidden:
    detail = _("The published form does not list %(origin)s in its allowedOrigins.", origin=origin[:300])
    return Forbidden(detail, code="origin_refused")
