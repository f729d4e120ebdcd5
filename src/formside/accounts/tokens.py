"""Secrets that stand for a user: API and embed tokens, sessions and one-time links. Only hashes are stored."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Literal

from msgspec import Struct, structs
from sqlalchemy import Column, Connection, Row, Table, Text, bindparam, delete, insert, or_, select

from formside.accounts import users
from formside.accounts.users import Claims, User
from formside.db import Json, Timestamp, metadata, new_id, now, owner_column

Purpose = Literal["api", "session", "visitor", "embed", "resume", "invitation", "setup"]

LIFETIMES: dict[Purpose, timedelta] = {
    "session": timedelta(days=14),
    "visitor": timedelta(days=30),
    "invitation": timedelta(days=7),
    "setup": timedelta(days=7),
}


class ApiToken(Struct, frozen=True):
    id: str
    label: str
    created: datetime


tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    Column("hash", Text, nullable=False, unique=True),
    Column("purpose", Text, nullable=False),
    owner_column("user_id", "users.id", nullable=True, index=True),  # the set-up link has nobody yet
    Column("label", Text, nullable=False),
    Column("created", Timestamp, nullable=False),
    Column("expires", Timestamp, index=True),
    Column("only_form", Text),  # the id of an embed token's form
    Column("claims", Json(Claims)),
)

_IS_VALID = (
    tokens.c.hash == bindparam("presented"),
    tokens.c.purpose.in_(bindparam("purposes", expanding=True)),
    or_(tokens.c.expires.is_(None), tokens.c.expires > bindparam("now")),
)
USER_BY_TOKEN = (
    users.WITH_GROUPS.join(tokens, tokens.c.user_id == users.users.c.id)
    .add_columns(tokens.c.only_form.label("token_form"), tokens.c.claims)
    .where(*_IS_VALID, users.users.c.enabled)
)


def issue(
    connection: Connection, purpose: Purpose, user_id: str | None, label: str = "", lifetime: timedelta | None = None
) -> str:
    return _create_token(connection, lifetime or LIFETIMES.get(purpose), purpose=purpose, user_id=user_id, label=label)


def issue_for_form(
    connection: Connection, user_id: str, form_id: str, claims: Claims, lifetime: timedelta, purpose: Purpose = "embed"
) -> str:
    return _create_token(
        connection, lifetime, purpose=purpose, user_id=user_id, label="", only_form=form_id, claims=claims
    )


def authenticate(connection: Connection, secret: str, *purposes: Purpose) -> User | None:
    return user_from_rows(connection.execute(USER_BY_TOKEN, token_parameters(secret, purposes)).all())


def token_parameters(secret: str, purposes: Sequence[Purpose]) -> dict[str, object]:
    """Build the bound parameters that `USER_BY_TOKEN` and `_IS_VALID` need."""
    return {"presented": _hash_secret(secret), "purposes": purposes, "now": now()}


def user_from_rows(rows: Sequence[Row[*tuple[Any, ...]]]) -> User | None:
    """Build a token's user from the rows of `USER_BY_TOKEN`, with the token's claims applied."""
    if not rows:
        return None
    user, claims = users.from_rows(rows), rows[0].claims
    if claims is None:
        return user
    return structs.replace(
        user,
        only_form=rows[0].token_form,
        claims=claims,
        groups=user.groups.union(claims.groups),
        language=claims.language or user.language,
    )


def find_form_id(connection: Connection, secret: str) -> str | None:
    """Find the form that a token is for, even if it has expired. This lets nobody in."""
    form_id: str | None = connection.scalar(select(tokens.c.only_form).filter_by(hash=_hash_secret(secret)))
    return form_id


def is_valid(connection: Connection, secret: str, purpose: Purpose) -> bool:
    return connection.scalar(select(tokens.c.id).where(*_IS_VALID), token_parameters(secret, [purpose])) is not None


def consume(connection: Connection, secret: str, purpose: Purpose) -> bool:
    """Delete a token, and return whether it was still valid."""
    return connection.execute(delete(tokens).where(*_IS_VALID), token_parameters(secret, [purpose])).rowcount == 1


def list_api_tokens(connection: Connection, user_id: str) -> list[ApiToken]:
    query = select(tokens).where(tokens.c.user_id == user_id, tokens.c.purpose == "api").order_by(tokens.c.created)
    return [ApiToken(row.id, row.label, row.created) for row in connection.execute(query)]


def revoke(connection: Connection, user_id: str, token_id: str) -> None:
    connection.execute(delete(tokens).where(tokens.c.user_id == user_id, tokens.c.id == token_id))


def revoke_all(connection: Connection, user_id: str | None, *purposes: Purpose) -> None:
    connection.execute(delete(tokens).where(tokens.c.user_id == user_id, tokens.c.purpose.in_(purposes)))


def _hash_secret(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _create_token(connection: Connection, lifetime: timedelta | None, **row: object) -> str:
    secret = f"fs_{secrets.token_urlsafe(32)}"
    connection.execute(delete(tokens).where(tokens.c.expires < now()))
    row |= {"id": new_id(), "hash": _hash_secret(secret), "created": now(), "expires": lifetime and now() + lifetime}
    connection.execute(insert(tokens), row)
    return secret
