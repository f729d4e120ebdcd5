"""Finds the numbers, amounts, dates and times of an answer that none of its sources has.

Each figure is reduced to keys, so that "€1,250.00" meets "1.250 EUR", and "3 May" meets "2031-05-03". A source is read
generously, since a false mark teaches people to ignore marks.
"""

import re
from collections.abc import Hashable, Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from formside import markdown
from formside.chat.events import Figure
from formside.chat.support.number_words import find_number_words
from formside.forms.free_text.dates import find_dates, find_partial_dates
from formside.forms.free_text.numbers import NumberMatch, detect_decimal_mark, find_numbers
from formside.forms.free_text.wording import blank_out

MAX_MARKS = 200
MAX_ANSWER = 100_000  # characters that are checked
_FILLER = "|"  # stands for what has been read, or must not be. A space would join the digits on either side

_NO_CLAIM = re.compile(
    r"`[^`\n]*+`|\]\([^)\n]{0,2000}\)|\b(?:https?://|www\.)\S++|(?<![\w.+-])[\w.+-]++@\S++|&#\w++;"  # code, addresses
    r"|\[\d{1,2}(?:, ?\d{1,2})*+\]|(?<!\S)\(?\d\)"  # a citation, or a list within a line
    r"|^[ \t>#*_-]*+\d{1,3}[.)](?=[\s*])"  # a list's number
    r"|\b(?:pages?|passage|source|step|option|seite|schritt) \d{1,3}\b|\b\d{1,2}(?:st|nd|rd|th)(?= [a-z])(?! of)",
    re.IGNORECASE | re.MULTILINE,
)
_TIME = re.compile(
    r"(?<![\d:.,])(?P<hour>[01]?\d|2[0-4])(?::(?P<minute>[0-5]\d)(?::\d\d)?(?!\d)"
    r"|(?:\.(?P<dotted>[0-5]\d))?(?= ?(?:[ap]\.?m|uhr)\b))"
    r"(?: ?(?P<half>[ap])(?:m\b|\.m\b\.?))?",
    re.IGNORECASE,
)
_JOINT = re.compile(r"(?<=\d)[-‐‑‒–/:](?=\d)")  # of a range, a fraction or a phone number
_DIGITS = re.compile(r"\d++(?:[.,'’]\d++)*+")
_SHORT_CODE = re.compile(r"(?<=[A-Z])-?\d\d?(?![.,]?\d)")  # INV-1042 is invoice 1042, but COVID-19 supports no 19
_CURRENCIES = {"€": "EUR", "euro": "EUR", "£": "GBP", "pound": "GBP", "$": "USD", "dollar": "USD"}
_CURRENCY_BEFORE = re.compile(r"([€£$]|\b(?:EUR|GBP|USD))\s?\Z")
_CURRENCY_AFTER = re.compile(r"\s?([€£$](?!\s?\d)|(?:EUR|GBP|USD)\b|(?i:euro|pound|dollar)(?=s?\b))")
_PERCENT = re.compile(r"\s?(?:%|per ?cent|Prozent)")
# A number in words is a claim only before a unit: "seven days", but not "two things to try".
_UNIT = re.compile(
    r"[ -](?:(?:working|business|calendar) )?(?:minute|hour|day|night|week|month|year|euro|pound|dollar|per ?cent)s?\b"
    r"| (?:Minuten|Stunden|Tagen?|Wochen|Monaten?|Jahren?|Prozent)\b"
)


class _Reading(NamedTuple):
    start: int
    end: int
    keys: set[Hashable]  # as a claim: a source must have one of these
    implied: set[Hashable] = set()  # as a source: what else it supports


def find_unsupported(answer: str, sources: Iterable[str]) -> tuple[Figure, ...]:
    """List the figures of an answer that no source has. Sources are read only until all have been found."""
    missing = _read_claims(answer[:MAX_ANSWER])
    for source in sources:
        if not missing:
            break
        keys = list_source_keys(source)
        missing = [each for each in missing if keys.isdisjoint(each.keys)]
    spans: list[tuple[int, int]] = []
    for start, end, *_keys in missing:
        if spans and start - spans[-1][1] == 1 and answer[start - 1] in " -–/":  # a range or a phone number
            start = spans.pop()[0]
        spans.append((start, end))
    return tuple(Figure(answer[start:end], start) for start, end in spans[:MAX_MARKS])


def list_claims(answer: str) -> list[set[Hashable]]:
    """List the keys of each figure in an answer."""
    return [each.keys for each in _read_claims(answer)]


def list_source_keys(source: str) -> set[Hashable]:
    dates, rest = _read_dates_and_times(re.sub(r"\\[nrt]", " ", source))  # a tool's JSON escapes its line breaks
    keys = {key for each in dates for key in each.keys | each.implied}
    rest = _JOINT.sub(_FILLER, rest)
    for mark in ".,":
        for found in find_numbers(rest, mark):
            currency, _start, _end = _read_currency(rest, found)
            for number in _list_roundings(max(found.readings).copy_abs()):
                keys |= {number, (currency, number)}
    loose = [number for found in _DIGITS.finditer(_SHORT_CODE.sub(_FILLER, rest)) for number in _read_loosely(found[0])]
    loose += (Decimal(number) for _start, _end, number in find_number_words(rest))
    return keys | {key for number in loose if number not in keys for key in (number, (None, number))}


def _read_claims(answer: str) -> list[_Reading]:
    skipped = [*markdown.locate_code_blocks(answer), *(each.span() for each in _NO_CLAIM.finditer(answer))]
    readings, rest = _read_dates_and_times(blank_out(answer, skipped, _FILLER))
    rest = _JOINT.sub(_FILLER, rest)
    for found in find_numbers(rest, detect_decimal_mark(rest)):
        number = max(found.readings).copy_abs()
        currency, start, end = _read_currency(rest, found)
        keys: set[Hashable] = {(currency, number), (None, number)} if currency else {number}
        if percent := _PERCENT.match(rest, end):
            keys, end = keys | {number / 100}, percent.end()
        readings.append(_Reading(start, end, keys))
    readings += (
        _Reading(start, end, {Decimal(number)})
        for start, end, number in find_number_words(rest)
        if number > 1 and _UNIT.match(rest, end)
    )
    return sorted(readings, key=lambda each: each.start)


def _read_dates_and_times(text: str) -> tuple[list[_Reading], str]:
    """Read them, and give the text without them, so that their parts are not taken for numbers."""
    readings: list[_Reading] = []
    for read in (_read_dates, _read_partial_dates, _read_times):
        found: list[_Reading] = []
        for each in sorted(read(text), key=lambda each: each.start):
            if not found or each.start >= found[-1].end:
                found.append(each)
        readings += found
        text = blank_out(text, (each[:2] for each in found), _FILLER)
    return readings, text


def _read_dates(text: str) -> Iterator[_Reading]:
    for start, end, days in find_dates(text):
        parts = [((None, day.month, day.day), (day.year, day.month, None), Decimal(day.year)) for day in days]
        yield _Reading(start, end, set(days), {key for each in parts for key in each})


def _read_partial_dates(text: str) -> Iterator[_Reading]:
    for start, end, year, months, day in find_partial_dates(text):
        yield _Reading(start, end, {(year, month, day) for month in months}, {Decimal(year or day or 0)})


def _read_times(text: str) -> Iterator[_Reading]:
    for found in _TIME.finditer(text):
        hour, minute = int(found["hour"]), int(found["minute"] or found["dotted"] or 0)
        hours = {hour % 12 + 12 * (found["half"].lower() == "p")} if found["half"] else {hour}
        keys: set[Hashable] = {("time", each, minute) for each in hours}
        # "Before ten" and "at 9" are times too.
        yield _Reading(*found.span(), keys if minute else keys | {Decimal(hour)})


def _read_currency(text: str, found: NumberMatch) -> tuple[str | None, int, int]:
    """Give a number's currency, if it has one of the three that are told apart, and its span with that."""
    if before := _CURRENCY_BEFORE.search(text, max(found.start - 4, 0), found.start):
        return _CURRENCIES.get(before[1], before[1]), before.start(), found.end
    if after := _CURRENCY_AFTER.match(text, found.end):
        return _CURRENCIES.get(after[1].lower(), after[1]), found.start, found.end
    return None, found.start, found.end


def _list_roundings(number: Decimal) -> set[Decimal]:
    """A tool's 12.3456 supports 12.35, 12.3 and 12."""
    is_long = len(f"{number:f}".partition(".")[2]) > 3
    return {number, *(Decimal(f"{number:.{places}f}") for places in range(4 if is_long else 0))}


def _read_loosely(digits: str) -> list[Decimal]:
    """Read digits wherever they stand: in a code, in a list without spaces, or beside a table's next number."""
    whole = [max(found.readings) for mark in ".," for found in find_numbers(digits, mark)]
    return whole or [max(found.readings) for part in digits.split(",") for found in find_numbers(part, ".")]
