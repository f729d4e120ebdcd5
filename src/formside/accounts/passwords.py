"""Signing in with a password, and setting one."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Annotated

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from msgspec import Meta
from sqlalchemy import Connection, select, update

from formside.accounts import tokens, users, workspaces
from formside.accounts.rate_limits import RateLimit
from formside.accounts.users import User
from formside.db import Database
from formside.i18n import _
from formside.problems import Conflict, Unauthenticated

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


def issue_link(connection: Connection, person: User) -> str:
    """Issue the secret of a link at which a person sets their password. Their earlier link stops working."""
    users.lock_if_present(connection, person)  # so that of two links made at once, one is left
    if not users.get(connection, person.workspace, person.id).enabled:
        raise Conflict(_("This person is disabled. Enable them first."), code="disabled")
    tokens.revoke_all(connection, person.id, "invitation")
    return tokens.issue(connection, "invitation", person.id)


def set_password(connection: Connection, user: User, password_hash: str) -> str:
    """Set a password, and return a new session's secret. The user's other sessions, link and lock-out all end."""
    connection.execute(update(users.users).filter_by(id=user.id).values(password_hash=password_hash))
    tokens.revoke_all(connection, user.id, "session", "invitation")
    PER_ACCOUNT.reset(connection, _name_account(user.workspace, user.username or ""))
    return tokens.issue(connection, "session", user.id)


async def verify(db: Database, *, workspace: str, username: str, password: str, address: str) -> str:
    """Check a user name and password, and return the user's id. Raises `Unauthenticated` or `Throttled`."""
    username = username.strip().lower()
    account = _name_account(workspace, username)

    def count_attempt(connection: Connection) -> tuple[str, str | None]:
        # Counted before the check, so that guesses made at the same time cannot outrun the limit.
        workspaces.lock(connection, workspaces.DEFAULT_WORKSPACE)
        PER_ADDRESS.consume(connection, address)
        PER_ACCOUNT.consume(connection, account)
        query = select(users.users).filter_by(workspace=workspace, username=username, enabled=True)
        user = connection.execute(query).first()
        return (user.id, user.password_hash) if user else ("", None)

    user_id, password_hash = await db.write(count_attempt)
    if not await asyncio.get_running_loop().run_in_executor(_hashing_pool, _check_password, password_hash, password):
        raise Unauthenticated(_("The user name or password is wrong."), code="wrong_password")
    await db.write(PER_ACCOUNT.reset, account)
    return user_id


def _name_account(workspace: str, username: str) -> str:
    return f"{workspace}/{username}"


def _check_password(password_hash: str | None, password: str) -> bool:
    if password_hash is None:
        _hasher.hash(password)  # takes as long as a wrong password, so the time does not say who has an account
        return False
    try:
        return _hasher.verify(password_hash, password)
    except VerificationError:
        return False
