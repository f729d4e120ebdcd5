"""The dates that a text holds, each with every day that it could mean."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from functools import cache
from itertools import product
from typing import NamedTuple

from babel.dates import get_month_names

from formside.i18n import current_locale

LANGUAGES = ("en", "en_GB", "cs", "da", "de", "es", "fi", "fr", "hu", "it", "nb", "nl", "pl", "pt", "ro", "sv", "tr")
_LAST_SHORT_YEAR = 68  # as POSIX has it: 69 is 1969

_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º)?"
_NAME = r"(?P<name>[^\W\d_]{3,12})"
_GAP = r"(?:[.,/-]| ,)?\s{0,20}(?:(?:day of|of|the|de|del)\s)?"
_SHORT_YEAR = r"(?<=[/-])\d\d|(?<= )\d\d(?!,? ?\w)"  # not the day in "3 March 14, 2026"
_START = r"(?<!\d)(?:(?<!\d[./-])|(?<=[./]\d{4}-))"  # not within other digits, but for the second date of a range
_FORMS = [
    re.compile(rf"{_START}{form}(?![.,/:]?\d)", re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4}) ?[./年-] ?(?P<month>\d\d?) ?[./月-] ?(?P<day>\d\d?)",
        r"(?P<either>\d\d?) ?(?P<by>[./-]) ?(?P<other>\d\d?) ?(?P=by) ?(?P<year>\d{4}|\d\d)(?!(?P=by)\d)",
        rf"{_DAY}{_GAP}{_NAME}{_GAP}(?P<year>\d{{4}}|{_SHORT_YEAR})",
        rf"\b{_NAME}{_GAP}{_DAY}(?!\d){_GAP}(?P<year>\d{{4}})",
        rf"(?P<year>\d{{4}})[./-] ?{_NAME}{_GAP}(?P<day>\d\d?)",
    )
]
_PARTIAL_FORMS = [
    re.compile(rf"{form}(?![.,:/]?\w)")
    for form in (
        rf"(?<![\d.,]){_DAY}\.? (?:of )?{_NAME}",
        rf"\b{_NAME}\.?,? (?P<year>\d{{4}})",
        rf"\b{_NAME}\.? {_DAY}",
    )
]


class DateMatch(NamedTuple):
    start: int
    end: int
    readings: set[date]


class PartialDateMatch(NamedTuple):
    start: int
    end: int
    year: int | None
    months: set[int]
    day: int | None


def find_dates(text: str) -> Iterator[DateMatch]:
    for form in _FORMS:
        for found in form.finditer(text):
            if readings := set(_list_readings(found.groupdict())):
                yield DateMatch(*found.span(), readings)


def find_partial_dates(text: str) -> Iterator[PartialDateMatch]:
    """Find dates that lack their year or their day. A short month's name needs its capital: "3 may be" is no date."""
    names = _load_month_names(str(current_locale.get()))
    for form in _PARTIAL_FORMS:
        for found in form.finditer(text):
            name, parts = found["name"], found.groupdict()
            year, day = (int(parts[part]) if part in parts else None for part in ("year", "day"))
            if (months := names.get(name.casefold())) and (name[0].isupper() or len(name) > 4) and (day or 0) <= 31:
                yield PartialDateMatch(*found.span(), year, months, day)


def _list_readings(parts: dict[str, str]) -> Iterator[date]:
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year <= _LAST_SHORT_YEAR else 1900
    if "either" in parts:
        pair = int(parts["either"]), int(parts["other"])
        orders = [pair, pair[::-1]]
    else:
        named = _load_month_names(str(current_locale.get())).get(parts.get("name", "").casefold(), set())
        orders = [(month, int(parts["day"])) for month in ({int(parts["month"])} if "month" in parts else named)]
    for month, day in orders:
        with suppress(ValueError):
            yield date(year, month, day)


@cache
def _load_month_names(users_locale: str) -> dict[str, set[int]]:
    months = defaultdict(set)
    for locale, width, context in product(
        (*LANGUAGES, users_locale), ("wide", "abbreviated"), ("format", "stand-alone")
    ):
        for number, name in get_month_names(width, context, locale).items():  # type: ignore[arg-type]
            months[name.casefold().rstrip(".")].add(number)
    return dict(months)
