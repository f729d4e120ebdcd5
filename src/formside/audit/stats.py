"""Volume, failures and tokens over time, of the turns that match a filter."""

import math
import statistics
from datetime import UTC, date, datetime, time
from typing import NamedTuple

from msgspec import structs
from sqlalchemy import Connection, case, func, select

from formside.audit import search
from formside.audit.index import turns
from formside.audit.search import AuditFilter
from formside.db import now, word_index

USUAL_DAYS = 30
MAX_BARS = 62
MEDIAN_OF = 1000  # the newest turns
FAILURES = ("failed", "interrupted")


class Period(NamedTuple):
    first: date
    last: date
    prompts: int
    failures: int
    tokens: int


class AuditStats(NamedTuple):
    whole: Period
    periods: list[Period]
    first_word_milliseconds: float | None


def compute(connection: Connection, workspace: str, wanted: AuditFilter) -> AuditStats:
    """In days of UTC. Without a start, the 30 days up to the end."""
    last = min(wanted.until or now(), now()).toordinal()
    first = min(wanted.since.toordinal(), last) if wanted.since else max(last - USUAL_DAYS + 1, 1)
    wanted = structs.replace(wanted, since=wanted.since or datetime.combine(date.fromordinal(first), time.min, UTC))
    resolved = search.to_word_query(connection, workspace, wanted)
    ids = word_index.find_newest(connection, turns, resolved, MEDIAN_OF)
    waits = [
        each
        for each in connection.scalars(select(turns.c.first_word_milliseconds).where(turns.c.id.in_(ids)))
        if each is not None
    ]

    failures = func.sum(case((turns.c.outcome.in_(FAILURES), 1), else_=0))
    by_day = select(turns.c.day, func.count(), failures, func.sum(turns.c.tokens)).group_by(turns.c.day)
    days = connection.execute(by_day.where(word_index.match_condition(connection, turns, resolved))).all()

    def period(start: int, end: int) -> Period:
        sums = (sum(int(row[column]) for row in days if start <= row.day <= end) for column in (1, 2, 3))
        return Period(date.fromordinal(start), date.fromordinal(end), *sums)

    step = math.ceil((last - first + 1) / MAX_BARS)
    periods = [period(start, min(start + step - 1, last)) for start in range(first, last + 1, step)]
    return AuditStats(period(first, last), periods, statistics.median(waits) if waits else None)
