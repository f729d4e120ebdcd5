"""Rate limits over a sliding window. They are counted in the database, so they outlast a restart."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Column, Connection, Index, Table, Text, bindparam, delete, insert, select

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
_DELETE_EXPIRED = delete(attempts).where(attempts.c.expires < bindparam("by"))
_INSERT = insert(attempts)


@dataclass(frozen=True)
class RateLimit:
    name: str
    count: int  # 0 lifts the limit
    window: timedelta
    describe: Callable[[int], str]  # says what the limit is, given its count

    def consume(self, connection: Connection, who: str) -> None:
        """Count one attempt, or raise `Throttled`."""
        if not self.count:
            return
        bucket, moment = self._hash_bucket(who), now()
        if free_at := connection.scalar(_NTH_LATEST, {"bucket": bucket, "now": moment, "before": self.count - 1}):
            seconds = math.ceil((free_at - moment).total_seconds())
            advice = _("Try again in %(seconds)d s.", seconds=seconds)
            raise Throttled(f"{self.describe(self.count)} {advice}", retry_after=seconds)
        connection.execute(_DELETE_EXPIRED, {"by": moment - timedelta(hours=1)})
        connection.execute(_INSERT, {"bucket": bucket, "expires": moment + self.window})

    def reset(self, connection: Connection, who: str) -> None:
        connection.execute(delete(attempts).where(attempts.c.bucket == self._hash_bucket(who)))

    def _hash_bucket(self, who: str) -> str:
        # Hashed, because people type passwords into the user name box.
        return hashlib.sha256(f"{self.name}:{who}".encode()).hexdigest()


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

    def consume(self, connection: Connection, user: User, form: str | None) -> None:
        """Count one message, or raise `Throttled`. A refusal ends the transaction, so it counts against nothing."""
        self._user.consume(connection, user.id)
        if user.is_visitor:  # who can become a new user at will
            self._address.consume(connection, user.caller.address)
        if form:
            self._form.consume(connection, f"{user.workspace}/{form}")
