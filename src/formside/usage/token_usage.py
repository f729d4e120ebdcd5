"""The tokens that runs and embeddings have used, as totals by day, form and model. They say nothing of who asked."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from sqlalchemy import BigInteger, Column, Connection, Integer, Table, Text, select

from formside import storable
from formside.audit.log import MAX_NAME, ChatRecord
from formside.db import metadata, now, workspace_column
from formside.db.counters import increment
from formside.telemetry import metrics

logger = logging.getLogger(__name__)


class UsageKey(NamedTuple):
    """What a run is counted under. A chat is either a form's, or is with an agent."""

    workspace: str
    form: str | None
    agent: str | None
    model: str | None


class UsageRecord(NamedTuple):
    """A row of `usage_totals`."""

    workspace: str
    day: int
    form: str
    agent: str
    model: str
    answers: int
    input_tokens: int
    output_tokens: int


@dataclass
class UsageSeries:
    daily: list[int]  # tokens
    answers: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def today(self) -> int:
        return self.daily[-1]


class UsageReport(NamedTuple):
    days: list[date]
    whole: UsageSeries
    forms: dict[str, UsageSeries]
    agents: dict[str, UsageSeries]
    models: dict[str, UsageSeries]


usage_totals = Table(
    "spending",
    metadata,
    workspace_column(primary_key=True),
    Column("day", Integer, primary_key=True),  # as `date.toordinal` gives it, in UTC
    Column("form", Text, primary_key=True),  # by key, so that the totals outlive the form; empty for an agent
    Column("agent", Text, primary_key=True),  # for embeddings, both are empty
    Column("model", Text, primary_key=True),
    Column("answers", BigInteger, nullable=False),
    Column("input_tokens", BigInteger, nullable=False),
    Column("output_tokens", BigInteger, nullable=False),
)

_MAX_TOKENS = 10**9  # a provider can report any number


def make_usage_record(key: UsageKey, state: str, response: ChatRecord) -> UsageRecord | None:
    """Put a run's end in the log and the metrics, and give its record for `add_records` if a model was reached."""
    model = storable.clean_text(response.model or key.model or "")[:MAX_NAME]
    reported = (response.usage.input_tokens, response.usage.output_tokens) if response.usage else (0, 0)
    read, written = (min(max(tokens, 0), _MAX_TOKENS) for tokens in reported)

    metrics.RUNS.add(state, response.error or "")
    metrics.RUN_SECONDS.observe((response.milliseconds or 0) / 1000)
    if response.first_word_milliseconds is not None:
        metrics.FIRST_WORD_SECONDS.observe(response.first_word_milliseconds / 1000)
    metrics.TOKENS.add("input", amount=read)
    metrics.TOKENS.add("output", amount=written)
    facts = {"state": state, "error": response.error, "milliseconds": response.milliseconds, "tokens": read + written}
    logger.info("Run ended", extra={"facts": key._asdict() | facts})

    if not response.usage:
        return None
    return UsageRecord(key.workspace, now().toordinal(), key.form or "", key.agent or "", model, 1, read, written)


def make_embedding_record(workspace: str, model: str, tokens: int) -> UsageRecord:
    """Put the tokens of an embeddings request in the metrics, and give their record for `add_records`."""
    read = min(max(tokens, 0), _MAX_TOKENS)
    metrics.TOKENS.add("input", amount=read)
    return UsageRecord(workspace, now().toordinal(), "", "", model[:MAX_NAME], 0, read, 0)


def add_records(connection: Connection, records: Iterable[UsageRecord | None]) -> None:
    increment(connection, usage_totals, (each._asdict() for each in records if each))


def build_report(connection: Connection, workspace: str, period: int) -> UsageReport:
    """Sum the usage of the last `period` days, today included."""
    first = now().toordinal() - period + 1
    recent = select(usage_totals).where(
        usage_totals.c.workspace == workspace, usage_totals.c.day.between(first, first + period - 1)
    )
    whole = UsageSeries([0] * period)
    forms, agents, models = (defaultdict[str, UsageSeries](lambda: UsageSeries([0] * period)) for _each in range(3))
    for record in map(UsageRecord._make, connection.execute(recent)):
        chats = [forms[record.form]] if record.form else [agents[record.agent]] if record.agent else []
        for series in (whole, *chats, models[record.model]):
            series.daily[record.day - first] += record.input_tokens + record.output_tokens
            series.answers += record.answers
            series.input_tokens += record.input_tokens
            series.output_tokens += record.output_tokens
    days = [date.fromordinal(first + offset) for offset in range(period)]
    return UsageReport(days, whole, *map(_sort_largest_first, (forms, agents, models)))


def _sort_largest_first(parts: dict[str, UsageSeries]) -> dict[str, UsageSeries]:
    return dict(sorted(parts.items(), key=lambda part: (-part[1].tokens, part[0])))
