"""The figures of a Summary: each question's answers, the submissions over time, the decisions and the Copilot."""

import math
from collections.abc import Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from babel.dates import format_date, format_skeleton, format_timedelta
from babel.numbers import format_decimal
from numpy.typing import NDArray
from sqlalchemy import Connection

from formside.forms.controls.scales import PointInput
from formside.forms.controls.times import Month
from formside.i18n import _, current_locale
from formside.submissions.results.columns import ResultColumn
from formside.submissions.results.packing import EPOCH, STATES, name_series
from formside.submissions.results.query import ResultQuery
from formside.submissions.results.selection import SelectedIds, encode_options, filter_rows
from formside.submissions.results.table import Mask, ResultTable

Numbers = NDArray[np.float64]

MAX_RANGES = 10  # into which numbers are grouped, roughly
MAX_PERIODS = 62
MAX_UNCHOSEN = 30  # with more options, such as all countries, only those that were chosen are listed
_DIGITS = 14  # that a sum of floating-point numbers can be trusted to
_MICROSECONDS_A_DAY = 86_400_000_000


class SummaryBar(NamedTuple):
    label: str
    amount: int
    option: str | None = None  # the value that it counts, by which the list can be filtered


class KeptValues(NamedTuple):
    """Of the Copilot's values that users accepted, how many they submitted unchanged."""

    kept: int
    accepted: int


class QuestionSummary(NamedTuple):
    column: ResultColumn
    answered: int  # submissions
    figures: dict[str, str]  # by their labels
    bars: list[SummaryBar]
    whole: int  # of which a bar is a share: the submissions that answered, or in a repeat, their rows
    copilot: KeptValues


class FormSummary(NamedTuple):
    ids: SelectedIds
    over_time: list[SummaryBar]
    states: dict[str, int]
    time_to_decision: dict[str, str]
    copilot: KeptValues
    questions: list[QuestionSummary]


def summarize(connection: Connection, query: ResultQuery, questions: Sequence[ResultColumn]) -> FormSummary:
    table = ResultTable(connection, query.form, query.reader)
    rows = filter_rows(table, query)
    selected = table.mark(rows)
    times, states, waits = (table.read([name]).keep(selected).numbers for name in ("time", "state", "decided"))
    return FormSummary(
        SelectedIds(table, rows),
        _count_by_period(np.floor(times / _MICROSECONDS_A_DAY)),
        dict(zip(STATES, _count(states, len(STATES)), strict=True)),
        _describe_waits(waits),
        copilot := _count_kept(table, ["copilot"], selected),
        [_summarize_question(table, each, selected, with_copilot=bool(copilot.accepted)) for each in questions],
    )


def _summarize_question(
    table: ResultTable, column: ResultColumn, selected: Mask, *, with_copilot: bool
) -> QuestionSummary:
    entries = table.read_values(column, encode_options(column) if column.kind == "options" else None).keep(selected)
    has_changed_kind = len(column.comparable_inputs) < len(column.inputs)
    answered = int(
        np.count_nonzero(table.find_answered(column) & selected if has_changed_kind else table.mark(entries.rows))
    )
    numbers, figures, bars = entries.numbers, {}, []
    if len(numbers) and column.kind == "options":
        bars = _count_options(column, numbers)
    elif len(numbers) and column.kind == "number":
        figures, bars = _describe_numbers(numbers, column), _count_by_range(numbers)
        if isinstance(column.newest, PointInput):
            del figures[_("Total")]  # of ratings, it says nothing
    elif len(numbers) and column.kind == "date":
        has_days = not isinstance(column.newest, Month)
        write = _format_day if has_days else _format_month
        figures = {_("Earliest"): write(numbers.min()), _("Latest"): write(numbers.max())}
        bars = _count_by_period(numbers, may_be_daily=has_days)
    names = [name_series(version, each.name, "copilot") for version, each in column.inputs.items()]
    copilot = _count_kept(table, names, selected) if with_copilot else KeptValues(0, 0)
    return QuestionSummary(column, answered, figures, bars, len(numbers) if column.repeat_label else answered, copilot)


def _count(places: NDArray[np.generic], length: int = 0) -> list[int]:
    return list(np.bincount(places.astype(np.intp), minlength=length).tolist())


def _count_kept(table: ResultTable, names: list[str], selected: Mask) -> KeptValues:
    kept = table.read(names).keep(selected).numbers
    return KeptValues(int(kept.sum()), len(kept))


def _count_options(column: ResultColumn, places: Numbers) -> list[SummaryBar]:
    """Count each option. One that has been taken out of the form is listed only if it was chosen."""
    options, offered = column.options, column.newest.result_options
    offered = offered if len(offered) <= MAX_UNCHOSEN else {}
    *counts, others = _count(places, len(options) + 1)
    bars = [SummaryBar(label, count, value) for (value, label), count in zip(options.items(), counts, strict=True)]
    return [bar for bar in (*bars, SummaryBar(_("Other"), others)) if bar.amount or bar.option in offered]


def _describe_numbers(numbers: Numbers, column: ResultColumn) -> dict[str, str]:
    # Where large amounts cancel out, their rounding errors would be all that is left of the total.
    decimals = _DIGITS - math.ceil(math.log10(np.abs(numbers).sum() or 1))
    total = round(float(numbers.sum()), decimals)
    mean, places, unit = total / len(numbers), getattr(column.newest, "places", None), column.unit or ""
    figures = {
        _("Total"): total,
        _("Average"): round(mean, max(places or 0, 2)) if abs(mean) >= 1 else float(f"{mean:.3g}"),
        _("Median"): np.median(numbers),
        _("Lowest"): numbers.min(),
        _("Highest"): numbers.max(),
    }
    return {label: f"{_format_number(float(each), places)} {unit}".strip() for label, each in figures.items()}


def _count_by_range(numbers: Numbers) -> list[SummaryBar]:
    """Count numbers in ranges with round ends, or one by one if they are a few whole numbers."""
    lowest, highest = float(numbers.min()), float(numbers.max())
    if highest - lowest <= MAX_RANGES and np.array_equal(numbers, np.floor(numbers)):
        return [SummaryBar(_format_number(lowest + at), count) for at, count in enumerate(_count(numbers - lowest))]
    if math.isclose(lowest, highest):
        return []
    least_step = (highest - lowest) / MAX_RANGES
    magnitude = 10.0 ** math.floor(math.log10(least_step))
    step = next(magnitude * factor for factor in (1, 2, 5, 10, 20) if magnitude * factor >= least_step)
    places = np.floor(np.round(numbers / step, 9))  # rounded first, since 0.3 / 0.1 is just under 3
    first = float(places.min())

    def describe(at: int) -> str:
        start, end = _format_number((first + at) * step), _format_number((first + at + 1) * step)
        return _("%(start)s to under %(end)s", start=start, end=end)

    return [SummaryBar(describe(at), count) for at, count in enumerate(_count(places - first))]


def _count_by_period(days: Numbers, *, may_be_daily: bool = True) -> list[SummaryBar]:
    """Count days since 1970 by day, by month, or by one or more years: the shortest that gives few enough bars."""
    if not len(days):
        return []
    moments = days.astype(np.int64).astype("datetime64[D]")
    ends = np.array([moments.min(), moments.max()])
    units = (("D", "yMMMd"), ("M", "yMMM"), ("Y", "y"))
    for unit, skeleton in units if may_be_daily else units[1:]:  # noqa: B007  (the last one tried is used)
        first, last = ends.astype(f"datetime64[{unit}]")
        if (span := int((last - first).astype(int)) + 1) <= MAX_PERIODS:
            break
    step = math.ceil(span / MAX_PERIODS)

    def describe(at: int) -> str:
        periods = dict.fromkeys([first + at * step, min(first + (at + 1) * step - 1, last)])
        return "–".join(format_skeleton(skeleton, each.item(), locale=current_locale.get()) for each in periods)

    places = (moments.astype(first.dtype) - first).astype(np.int64) // step
    return [SummaryBar(describe(at), count) for at, count in enumerate(_count(places))]


def _describe_waits(seconds: Numbers) -> dict[str, str]:
    if not len(seconds):
        return {}
    waits = {
        _("Median"): np.median(seconds),
        _("Nine in ten within"): np.quantile(seconds, 0.9, method="inverted_cdf"),
        _("Longest"): seconds.max(),
    }
    locale = current_locale.get()
    return {
        label: format_timedelta(timedelta(seconds=float(each)), threshold=3, locale=locale)
        for label, each in waits.items()
    }


def _format_number(number: float, decimals: int | None = None) -> str:
    text = f"{number + 0.0:.{_DIGITS + 1}g}"  # adding zero turns -0 into 0
    if abs(number) >= 10**_DIGITS:
        return text
    if decimals:
        return format_decimal(Decimal(text), "#,##0." + "0" * decimals, locale=current_locale.get())
    return format_decimal(Decimal(text), locale=current_locale.get(), decimal_quantization=False)


def _format_month(days: float) -> str:
    return format_skeleton("yMMM", EPOCH.date() + timedelta(float(days)), locale=current_locale.get())


def _format_day(days: float) -> str:
    day: date = EPOCH.date() + timedelta(float(days))
    return format_date(day, "medium", current_locale.get())
