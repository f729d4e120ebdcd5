"""Counters and histograms for Prometheus.

A server counts in memory, and adds its counts to the database every few seconds. So whichever worker or machine gets a
scrape answers for all of them, and no counter goes back when one restarts.
"""

import asyncio
import logging
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING, TypeAlias

from sqlalchemy import Column, Connection, Double, Table, Text, select

from formside.db import Database, Json, metadata
from formside.db.counters import increment
from formside.problems import Unavailable

if TYPE_CHECKING:
    from prometheus_client import Metric

FLUSH_SECONDS = 10
MEDIA_TYPE = "text/plain; version=0.0.4"

Labels: TypeAlias = tuple[str, ...]
Totals: TypeAlias = dict[Labels, float]

logger = logging.getLogger(__name__)

totals = Table(
    "metrics",
    metadata,
    Column("name", Text, primary_key=True),
    Column("labels", Json(Labels), primary_key=True),
    Column("total", Double, nullable=False),
)

_unflushed: defaultdict[tuple[str, Labels], float] = defaultdict(float)  # only the event loop touches it


@dataclass(frozen=True)
class Counter:
    name: str
    description: str
    labels: Labels

    def add(self, *labels: str, amount: float = 1) -> None:
        """Add to the count for these labels.

        A label must come from a short, fixed list: never from a user or a model.
        """
        _unflushed[self.name, labels] += amount

    def to_family(self, stored: Totals) -> "Metric":
        from prometheus_client.core import CounterMetricFamily

        family = CounterMetricFamily(self.name, self.description, labels=self.labels)
        for labels, total in stored.items():
            family.add_metric(labels, total)
        return family


@dataclass(frozen=True)
class Histogram:
    name: str
    description: str
    labels: Labels
    bounds: tuple[float, ...]

    def observe(self, value: float, *labels: str) -> None:
        _unflushed[self.name, (*labels, self._find_bucket(value))] += 1
        _unflushed[self.name, (*labels, "sum")] += value

    def to_family(self, stored: Totals) -> "Metric":
        from prometheus_client.core import HistogramMetricFamily

        family = HistogramMetricFamily(self.name, self.description, labels=self.labels)
        buckets = [*map(str, self.bounds), "+Inf"]
        for labels in dict.fromkeys(key[:-1] for key in stored):
            counts = accumulate(stored.get((*labels, bucket), 0) for bucket in buckets)
            family.add_metric(labels, list(zip(buckets, counts, strict=True)), stored[*labels, "sum"])
        return family

    def _find_bucket(self, value: float) -> str:
        place = bisect_left(self.bounds, value)
        return str(self.bounds[place]) if place < len(self.bounds) else "+Inf"


_REQUEST_BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)
_RUN_BUCKETS = (0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0)

REQUESTS = Counter("formside_requests_total", "Requests that were answered.", ("method", "route", "status"))
REQUEST_SECONDS = Histogram("formside_request_seconds", "Time until a response began.", ("route",), _REQUEST_BUCKETS)
RUNS = Counter("formside_runs_total", "Answers that have ended.", ("state", "error"))
RUN_SECONDS = Histogram("formside_run_seconds", "Time that a whole answer took.", (), _RUN_BUCKETS)
FIRST_WORD_SECONDS = Histogram("formside_first_word_seconds", "Time until an answer's first word.", (), _RUN_BUCKETS)
TOKENS = Counter("formside_tokens_total", "Tokens that models read and wrote.", ("direction",))
TOOL_CALLS = Counter("formside_tool_calls_total", "Tool calls that have ended.", ("state",))

ALL_METRICS = (REQUESTS, REQUEST_SECONDS, RUNS, RUN_SECONDS, FIRST_WORD_SECONDS, TOKENS, TOOL_CALLS)


class MetricsFlusher:
    """Adds this server's counts to the database every few seconds, until it is closed."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._task = asyncio.create_task(self._flush_periodically())

    async def aclose(self) -> None:
        self._task.cancel()
        with suppress(Unavailable):
            await flush(self._db)

    async def _flush_periodically(self) -> None:
        while True:
            await asyncio.sleep(FLUSH_SECONDS)
            try:
                await flush(self._db)
            except Exception:
                logger.warning("The metrics could not be stored, and are kept for the next try", exc_info=True)


async def flush(db: Database) -> None:
    pending = dict(_unflushed)
    _unflushed.clear()
    rows = [{"name": name, "labels": labels, "total": total} for (name, labels), total in pending.items()]
    try:
        if rows:
            await db.write(increment, totals, rows)
    except Exception:
        for key, amount in pending.items():
            _unflushed[key] += amount
        raise


def render_prometheus(connection: Connection, gauges: Mapping[tuple[str, str], float]) -> bytes:
    """Render the stored totals in Prometheus's text format. `gauges` are keyed by name and description."""
    from prometheus_client import generate_latest
    from prometheus_client.core import GaugeMetricFamily
    from prometheus_client.registry import Collector

    stored: defaultdict[str, Totals] = defaultdict(dict)
    for row in connection.execute(select(totals).order_by(*totals.primary_key)):
        stored[row.name][row.labels] = row.total

    class StoredCollector(Collector):
        def collect(self) -> Iterator["Metric"]:
            yield from (metric.to_family(stored[metric.name]) for metric in ALL_METRICS)
            yield from (GaugeMetricFamily(name, description, value) for (name, description), value in gauges.items())

    return generate_latest(StoredCollector())
