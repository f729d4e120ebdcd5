"""Rate limits over a sliding window. They are counted in the database, so they outlast a restart."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Column, Connection, Index, Table, Text, bindparam, delete, func, insert, select

from formside.accounts.users import User
from formside.db import Timestamp, metadata, now
from formside.i18n import _, ngettext
from formside.problems import Throttled
from formside.settings import Settings

attempts = Table(
    "attempts",
    metadata,
    Column("bucket", Text, nullable=False),
    Column("expires", Timestamp, nullable=False, index=True),
    Index(None, "bucket", "expires"),
)

_NTH_LATEST = (
    select(attempts.c.expires)
    .where(attempts.c.bucket == bindparam("bucket"), attempts.c.expires > bindparam("now"))
    .order_by(attempts.c.expires.desc())
    .offset(bindparam("before"))
    .limit(1)
)
_INSERT = insert(attempts)
_LOCK_BUCKET = select(func.pg_advisory_xact_lock(func.hashtextextended(bindparam("bucket", type_=Text), 0)))


@dataclass(frozen=True)
class RateLimit:
    name: str
    count: int  # 0 lifts the limit
    window: timedelta
    describe: Callable[[int], str]  # says what the limit is, given its count

    def check(self, connection: Connection, who: str) -> None:
        """Raise `Throttled` if one more attempt would be over the limit. It only reads."""
        if not self.count:
            return
        bucket, moment = self._hash_bucket(who), now()
        if free_at := connection.scalar(_NTH_LATEST, {"bucket": bucket, "now": moment, "before": self.count - 1}):
            seconds = math.ceil((free_at - moment).total_seconds())
            advice = _("Try again in %(seconds)d s.", seconds=seconds)
            raise Throttled(f"{self.describe(self.count)} {advice}", retry_after=seconds)

    def consume(self, connection: Connection, who: str) -> None:
        """Count one attempt, or raise `Throttled`."""
        self.lock(connection, who)
        _consume_all(connection, [(self, who)])

    def lock(self, connection: Connection, who: str) -> None:
        """Make attempts that count against the same `who` take turns. On SQLite, a write already does."""
        if self.count and connection.dialect.name != "sqlite":
            connection.execute(_LOCK_BUCKET, {"bucket": self._hash_bucket(who)})

    def build_row(self, who: str) -> dict[str, object]:
        return {"bucket": self._hash_bucket(who), "expires": now() + self.window}

    def reset(self, connection: Connection, who: str) -> None:
        connection.execute(delete(attempts).where(attempts.c.bucket == self._hash_bucket(who)))

    def _hash_bucket(self, who: str) -> str:
        # Hashed, because people type passwords into the user name box.
        return hashlib.sha256(f"{self.name}:{who}".encode()).hexdigest()


def _consume_all(connection: Connection, limits: list[tuple[RateLimit, str]]) -> None:
    for limit, who in limits:
        limit.check(connection, who)
    if rows := [limit.build_row(who) for limit, who in limits if limit.count]:
        connection.execute(_INSERT, rows)


def remove_expired(connection: Connection, moment: datetime) -> None:
    connection.execute(delete(attempts).where(attempts.c.expires < moment))


_MINUTE = timedelta(minutes=1)


class MessageLimits:
    def __init__(self, settings: Settings) -> None:
        self._user = RateLimit(
            "messages",
            settings.messages_per_minute,
            _MINUTE,
            lambda limit: ngettext(
                "You can send %(num)s message a minute.", "You can send %(num)s messages a minute.", limit
            ),
        )
        self._address = RateLimit(
            "address messages",
            settings.address_messages_per_minute,
            _MINUTE,
            lambda limit: ngettext(
                "Visitors at one address can send %(num)s message a minute.",
                "Visitors at one address can send %(num)s messages a minute.",
                limit,
            ),
        )
        self._form = RateLimit(
            "form messages",
            settings.form_messages_per_minute,
            _MINUTE,
            lambda limit: ngettext(
                "This form takes %(num)s message a minute.", "This form takes %(num)s messages a minute.", limit
            ),
        )

    def check(self, connection: Connection, user: User, form: str | None) -> None:
        """Raise `Throttled` if one more message would be over a limit. It only reads."""
        for limit, who in [(self._user, user.id), *self._list_shared(user, form)]:
            limit.check(connection, who)

    def consume(self, connection: Connection, user: User, form: str | None) -> None:
        """Count one message of a locked user, or raise `Throttled`. A refused message counts against nothing."""
        shared = self._list_shared(user, form)
        for limit, who in shared:
            limit.lock(connection, who)
        _consume_all(connection, [(self._user, user.id), *shared])

    def _list_shared(self, user: User, form: str | None) -> list[tuple[RateLimit, str]]:
        """List the limits that this user shares with others. A visitor can become a new user at will."""
        by_address = [(self._address, user.caller.address)] if user.is_visitor else []
        return by_address + ([(self._form, f"{user.workspace}/{form}")] if form else [])
