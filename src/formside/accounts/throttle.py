"""Rate limits over a sliding window. They are counted in the database, so they outlast a restart."""

import hashlib
import math
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Column, Connection, Index, Table, Text, delete, insert, select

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
        recent = select(attempts.c.expires).where(attempts.c.bucket == bucket, attempts.c.expires > moment)
        if frees := connection.scalar(recent.order_by(attempts.c.expires.desc()).offset(self.count - 1).limit(1)):
            seconds = math.ceil((frees - moment).total_seconds())
            advice = _("Try again in %(seconds)d s.", seconds=seconds)
            raise Throttled(f"{_(self.refusal, limit=self.count)} {advice}", retry_after=seconds)
        connection.execute(delete(attempts).where(attempts.c.expires < moment - timedelta(hours=1)))
        connection.execute(insert(attempts), {"bucket": bucket, "expires": moment + self.window})

    def forget(self, connection: Connection, who: str) -> None:
        connection.execute(delete(attempts).where(attempts.c.bucket == self._bucket(who)))

    def _bucket(self, who: str) -> str:
        # Hashed, because people type passwords into the user name box.
        return hashlib.sha256(f"{self.name}:{who}".encode()).hexdigest()
