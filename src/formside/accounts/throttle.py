"""Rate limits over a sliding window. They are counted in the database, so they outlast a restart."""

import hashlib
import math
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Column, Connection, Index, Table, Text, bindparam, delete, insert, select

from formside.db import Timestamp, metadata, now
from formside.i18n import _
from formside.problems import Throttled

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
_SWEEP = delete(attempts).where(attempts.c.expires < bindparam("by"))
_ADD = insert(attempts)


@dataclass(frozen=True)
class Limit:
    name: str
    count: int  # 0 lifts the limit
    window: timedelta
    refusal: str

    def take(self, connection: Connection, who: str) -> None:
        """Count one attempt, or raise `Throttled`."""
        if not self.count:
            return
        bucket, moment = self._bucket(who), now()
        if frees := connection.scalar(_NTH_LATEST, {"bucket": bucket, "now": moment, "before": self.count - 1}):
            seconds = math.ceil((frees - moment).total_seconds())
            advice = _("Try again in %(seconds)d s.", seconds=seconds)
            raise Throttled(f"{_(self.refusal, limit=self.count)} {advice}", retry_after=seconds)
        connection.execute(_SWEEP, {"by": moment - timedelta(hours=1)})
        connection.execute(_ADD, {"bucket": bucket, "expires": moment + self.window})

    def forget(self, connection: Connection, who: str) -> None:
        connection.execute(delete(attempts).where(attempts.c.bucket == self._bucket(who)))

    def _bucket(self, who: str) -> str:
        # Hashed, because people type passwords into the user name box.
        return hashlib.sha256(f"{self.name}:{who}".encode()).hexdigest()
