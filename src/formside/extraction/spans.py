"""Finds the typed values in a cell's text: dates, numbers, codes, and ways to reach someone."""

import re
from collections.abc import Iterator
from datetime import date
from decimal import Decimal
from typing import Literal, NamedTuple

from formside.extraction import vocabulary
from formside.forms.free_text.dates import find_dates
from formside.forms.free_text.numbers import find_numbers
from formside.forms.free_text.wording import blank_out

Kind = Literal["date", "time", "email", "web", "phone", "rate", "money", "number", "code", "text", "name", "address"]

NUMBERING = re.compile(r"\(?\d\d?[a-z]?[.)] (?=[^\W\d]{3})")  # "3. Policy number"

_EMAIL = re.compile(r"[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+")
_WEB = re.compile(r"(?:https?://|www\.)\S*[\w/]", re.IGNORECASE)
_TIME = re.compile(r"(?<![\d:])[012]?\d:[0-5]\d(?::\d\d)?(?: ?[AP]M\b)?(?!\d)", re.IGNORECASE)
_PHONE = re.compile(r"(?<![\w/-])\(?\+?\d(?:[ ()./-]{0,3}\d){6,14}(?!\w)")
_TOKEN = re.compile(r"[^\W_]+(?:[./_-]+[^\W_]+)*")
_CENTS = re.compile(r"[.,]\d\d\Z")
_SIGN_BEFORE = re.compile(r"(?:[$€£¥₹]|(?<![^\W\d])([^\W\d]{2,4})\.?) ?\Z")
_SIGN_AFTER = re.compile(r" ?(?:[$€£¥₹]|([^\W\d]{2,4})\b)")
_LETTERS_BEFORE_DIGIT = re.compile(r"\b[^\W\d]{2,4}(?=\d+[.,]\d\d\b)")
_LABEL_IN_TOKEN = re.compile(r"(?:[^\W\d_]+[.-])*[^\W\d_]+\.(?=\w)")  # "No.123"


class TypedSpan(NamedTuple):
    start: int
    end: int
    kind: Kind
    readings: tuple[date | Decimal, ...] = ()  # a date that can be read in two ways has the day first in the first

    def overlaps(self, start: int, end: int) -> bool:
        return self.start < end and start < self.end


def find_spans(text: str, decimal_mark: str) -> list[TypedSpan]:
    """Find a text's values, from left to right. Plain digits can be a number, a code and a phone number."""
    whole: list[TypedSpan] = []
    for span in _find_unmistakable(text):
        if not any(each.overlaps(span.start, span.end) for each in whole):
            whole.append(span)
    rest = blank_out(text, (each[:2] for each in whole), "\n")
    if numbering := NUMBERING.match(rest):
        rest = "\n" * numbering.end() + rest[numbering.end() :]
    numbers = list(_find_numbers(rest, decimal_mark))
    rest = blank_out(rest, (each[:2] for each in numbers if each.kind != "number"), "\n")
    phones = (TypedSpan(*found.span(), "phone") for found in _PHONE.finditer(rest))
    return sorted([*whole, *numbers, *_find_codes(rest), *phones])


def _find_unmistakable(text: str) -> Iterator[TypedSpan]:
    yield from (TypedSpan(*found.span(), "email") for found in _EMAIL.finditer(text))
    yield from (TypedSpan(*found.span(), "web") for found in _WEB.finditer(text))
    times = [TypedSpan(*found.span(), "time") for found in _TIME.finditer(text)]
    for start, end, readings in find_dates(blank_out(text, (each[:2] for each in times), "\n")):
        if all(1900 <= each.year < 2100 for each in readings) and not re.search(r"[^\W\d][/-]\Z", text[:start][-2:]):
            first = re.match(r"\d*", text[start:end])
            day_first = sorted(readings, key=lambda each: not (first and first[0].lstrip("0") == str(each.day)))
            yield TypedSpan(start, end, "date", tuple(day_first))
    yield from times


def _find_numbers(text: str, decimal_mark: str) -> Iterator[TypedSpan]:
    def part_from_digits(letters: re.Match[str]) -> str:
        return "$".rjust(len(letters[0])) if vocabulary.is_currency_sign(letters[0]) else letters[0]

    text = _LETTERS_BEFORE_DIGIT.sub(part_from_digits, text)
    for start, end, readings in find_numbers(text, decimal_mark):
        signs = _SIGN_BEFORE.search(text[max(start - 6, 0) : start]), _SIGN_AFTER.match(text, end)
        has_currency = any(sign and (not sign[1] or vocabulary.is_currency_sign(sign[1])) for sign in signs)
        kind: Kind = "money" if has_currency or _CENTS.search(text[start:end]) else "number"
        yield TypedSpan(start, end, "rate" if text[end:].lstrip().startswith("%") else kind, (max(readings),))


def _find_codes(text: str) -> Iterator[TypedSpan]:
    """Find what has digits and is no sum of money. Its groups may be spaced, as in "QQ 12 34 56 C"."""
    runs: list[list[tuple[int, int]]] = []
    for token in _TOKEN.finditer(text):
        start, end = token.span()
        if (label := _LABEL_IN_TOKEN.match(token[0])) and "number" in vocabulary.read_terms(label[0]):
            start += label.end()
        is_group = token[0].isupper() and len(token[0]) <= 4 and not vocabulary.is_known(token[0])
        if not (is_group or any(map(str.isdigit, token[0]))):
            continue
        if runs and text[runs[-1][-1][1] : start] == " ":
            runs[-1].append((start, end))
        else:
            runs.append([(start, end)])
    for run in runs:
        if any(map(str.isdigit, text[run[0][0] : run[-1][1]])):
            yield TypedSpan(run[0][0], run[-1][1], "code")
