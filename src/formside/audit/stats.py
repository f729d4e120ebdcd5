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

DEFAULT_DAYS = 30
MAX_BARS = 62
MEDIAN_SAMPLE = 1000  # the newest turns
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


def compute(connection: Connection, workspace: str, audit_filter: AuditFilter) -> AuditStats:
    """Sum the matching turns by periods of whole days in UTC. Without a start, it covers the 30 days up to the end."""
    last = min(audit_filter.until or now(), now()).toordinal()
    first = min(audit_filter.since.toordinal(), last) if audit_filter.since else max(last - DEFAULT_DAYS + 1, 1)
    audit_filter = structs.replace(
        audit_filter, since=audit_filter.since or datetime.combine(date.fromordinal(first), time.min, UTC)
    )
    word_query = search.to_word_query(connection, workspace, audit_filter)
    ids = word_index.find_newest(connection, turns, word_query, MEDIAN_SAMPLE)
    waits = [
        each
        for each in connection.scalars(select(turns.c.first_word_milliseconds).where(turns.c.id.in_(ids)))
        if each is not None
    ]

    failures = func.sum(case((turns.c.outcome.in_(FAILURES), 1), else_=0))
    by_day = select(turns.c.day, func.count(), failures, func.sum(turns.c.tokens)).group_by(turns.c.day)
    days = connection.execute(by_day.where(word_index.match_condition(connection, turns, word_query))).all()

    def sum_period(start: int, end: int) -> Period:
        sums = (sum(int(row[column]) for row in days if start <= row.day <= end) for column in (1, 2, 3))
        return Period(date.fromordinal(start), date.fromordinal(end), *sums)

    step = math.ceil((last - first + 1) / MAX_BARS)
    periods = [sum_period(start, min(start + step - 1, last)) for start in range(first, last + 1, step)]
    return AuditStats(sum_period(first, last), periods, statistics.median(waits) if waits else None)
