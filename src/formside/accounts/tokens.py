"""Secrets that stand for a user: API tokens, browser sessions and one-time links. Only their hashes are stored."""

import hashlib
import secrets
from datetime import datetime, timedelta
from typing import Literal

from msgspec import Struct
from sqlalchemy import Column, ColumnElement, Connection, Table, Text, delete, insert, or_, select

from formside.accounts import users
from formside.accounts.users import User
from formside.db import Timestamp, metadata, new_id, now, owned_by

Purpose = Literal["api", "session", "visitor", "invitation", "setup"]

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
    owned_by("user_id", "users.id", nullable=True, index=True),  # the set-up link has nobody yet
    Column("label", Text, nullable=False),
    Column("created", Timestamp, nullable=False),
    Column("expires", Timestamp, index=True),
)


def issue(connection: Connection, purpose: Purpose, user_id: str | None, label: str = "") -> str:
    secret = f"fs_{secrets.token_urlsafe(32)}"
    expires = now() + LIFETIMES[purpose] if purpose in LIFETIMES else None
    connection.execute(delete(tokens).where(tokens.c.expires < now()))
    connection.execute(
        insert(tokens).values(
            id=new_id(),
            hash=_hash(secret),
            purpose=purpose,
            user_id=user_id,
            label=label,
            created=now(),
            expires=expires,
        )
    )
    return secret


def holder(connection: Connection, secret: str, *purposes: Purpose) -> User | None:
    owner = select(tokens.c.user_id).where(*_valid(secret, purposes)).scalar_subquery()
    found = users.matching(connection, users.users.c.id == owner, users.users.c.enabled)
    return found[0] if found else None


def is_valid(connection: Connection, secret: str, purpose: Purpose) -> bool:
    return connection.scalar(select(tokens.c.id).where(*_valid(secret, (purpose,)))) is not None


def spend(connection: Connection, secret: str, purpose: Purpose) -> bool:
    """End a token, and say whether it was still good."""
    return connection.execute(delete(tokens).where(*_valid(secret, (purpose,)))).rowcount == 1


def api_tokens(connection: Connection, user_id: str) -> list[ApiToken]:
    query = select(tokens).where(tokens.c.user_id == user_id, tokens.c.purpose == "api").order_by(tokens.c.created)
    return [ApiToken(row.id, row.label, row.created) for row in connection.execute(query)]


def revoke(connection: Connection, user_id: str, token_id: str) -> None:
    connection.execute(delete(tokens).where(tokens.c.user_id == user_id, tokens.c.id == token_id))


def revoke_all(connection: Connection, user_id: str | None, *purposes: Purpose) -> None:
    connection.execute(delete(tokens).where(tokens.c.user_id == user_id, tokens.c.purpose.in_(purposes)))


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def _valid(secret: str, purposes: tuple[Purpose, ...]) -> list[ColumnElement[bool]]:
    unexpired = or_(tokens.c.expires.is_(None), tokens.c.expires > now())
    return [tokens.c.hash == _hash(secret), tokens.c.purpose.in_(purposes), unexpired]
