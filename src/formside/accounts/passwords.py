"""Signing in with a password, and setting one."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Annotated

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from msgspec import Meta
from sqlalchemy import Connection, select, update

from formside.accounts import tokens, workspaces
from formside.accounts.rate_limits import RateLimit
from formside.accounts.users import users
from formside.db import Database
from formside.i18n import _
from formside.problems import Unauthenticated

Password = Annotated[str, Meta(min_length=10, max_length=200)]

PER_ACCOUNT = RateLimit(
    "account", 5, timedelta(minutes=5), lambda limit: _("%(limit)d attempts to sign in have failed.", limit=limit)
)
PER_ADDRESS = RateLimit(
    "address",
    100,
    timedelta(minutes=5),
    lambda limit: _("This address has made %(limit)d attempts to sign in.", limit=limit),
)

_hasher = PasswordHasher()
_hashing_pool = ThreadPoolExecutor(2, "argon2")  # each hash takes 64 MB


async def hash_password(password: str) -> str:
    return await asyncio.get_running_loop().run_in_executor(_hashing_pool, _hasher.hash, password)


def set_password(connection: Connection, user_id: str, password_hash: str) -> str:
    """Set a password, end every session and invitation of that user, and return a new session's secret."""
    connection.execute(update(users).where(users.c.id == user_id).values(password_hash=password_hash))
    tokens.revoke_all(connection, user_id, "session", "invitation")
    return tokens.issue(connection, "session", user_id)


async def verify(db: Database, *, workspace: str, username: str, password: str, address: str) -> str:
    """Check a user name and password, and return the user's id. Raises `Unauthenticated` or `Throttled`."""
    username = username.strip().lower()
    account = f"{workspace}/{username}"

    def count_attempt(connection: Connection) -> tuple[str, str | None]:
        # Counted before the check, so that guesses made at the same time cannot outrun the limit.
        workspaces.lock(connection, workspaces.DEFAULT_WORKSPACE)
        PER_ADDRESS.consume(connection, address)
        PER_ACCOUNT.consume(connection, account)
        query = select(users).where(users.c.workspace == workspace, users.c.username == username, users.c.enabled)
        user = connection.execute(query).first()
        return (user.id, user.password_hash) if user else ("", None)

    user_id, password_hash = await db.write(count_attempt)
    if not await asyncio.get_running_loop().run_in_executor(_hashing_pool, _check_password, password_hash, password):
        raise Unauthenticated(_("The user name or password is wrong."), code="wrong_password")
    await db.write(PER_ACCOUNT.reset, account)
    return user_id


def _check_password(password_hash: str | None, password: str) -> bool:
    if password_hash is None:
        _hasher.hash(password)  # takes as long as a wrong password, so the time does not say who has an account
        return False
    try:
        return _hasher.verify(password_hash, password)
    except VerificationError:
        return False
