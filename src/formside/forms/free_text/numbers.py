"""The numbers that a text holds. Each is read whole, so that 312.50 never passes for 12."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from babel.numbers import get_decimal_symbol, is_currency

from formside.i18n import current_locale

_SPACES = " \u00a0\u2007\u2009\u202f"
# All the digits that hang together, so that no part of a date, a time or a code counts as a number.
_CLUSTER = re.compile(
    rf"\d{{1,3}}(?:[{_SPACES}]\d{{3}})+(?:[.,]\d+)?(?![.,'’:/-]?\d)|(?:(?<![\w.])\.)?\d+(?:[.,'’:/-]\d+)*"
)
_BY_DECIMAL_MARK = {
    mark: re.compile(
        rf"(?P<whole>\d*|[^\D0]\d{{0,2}}(?P<by>[{other}'’{_SPACES}])(?:(?:\d{{3}}(?P=by))*|(?:\d\d(?P=by))+)\d{{3}})"
        rf"(?:[{mark}](?P<fraction>\d+))?"
    )
    for mark, other in (".,", ",.")
}
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]|[A-Z]{3}) ?"
_MINUS_BEFORE = re.compile(rf"(?:(?<![\w-])[-‐‑‒–－]|−)(?:{_CURRENCY})?\Z")
_MINUS_AFTER = re.compile(r"[-−](?![\w-])| ?(?:CR|Cr)\b")
_OPENED = re.compile(rf"\((?:{_CURRENCY})?\Z")
_JOINED_BEFORE = re.compile(r"[^\W\d][-‐‑/_]\Z")
_LETTERS_BEFORE = re.compile(r"[A-Za-z]+\Z")
_NO_CODE = ("x", "Ft", "kr", "Rs")  # "4x20", and currencies without a sign
# A code, a power or a fraction.
_GOES_ON = re.compile(r"(?!x\d)[A-Za-z]+\d|-[A-Z]+\b|[²³]| ?[¼-¾⅐-⅞]| \d/\d\d?(?![\d/])")
_SCALES = {
    3: re.compile(r"[kK]\b|\s(?i:thousand)\b"),
    6: re.compile(r"M\b|\s?(?i:million|mn|mio)\b"),
    9: re.compile(r"\s?(?i:billion|bn)\b"),
}
_LOOK_BACK = 8
_LONGEST = 60


class NumberMatch(NamedTuple):
    start: int
    end: int
    readings: set[Decimal]


def detect_decimal_mark(text: str) -> str:
    """Find a text's decimal mark, which 1,250 leaves open: by its other numbers, or else by the user's locale."""
    decisive = {next(iter(marks)) for found in _CLUSTER.finditer(text) if len(marks := _read_by_mark(found[0])) == 1}
    return decisive.pop() if len(decisive) == 1 else "," if get_decimal_symbol(current_locale.get()) == "," else "."


def find_numbers(text: str, mark: str) -> Iterator[NumberMatch]:
    for found in _CLUSTER.finditer(text):
        before = text[max(found.start() - _LOOK_BACK, 0) : found.start()]
        if _ends_a_code(before) or _GOES_ON.match(text, found.end()) or not (by_mark := _read_by_mark(found[0])):
            continue
        number = by_mark.get(mark, next(iter(by_mark.values())))
        if power := next((power for power, scale in _SCALES.items() if scale.match(text, found.end())), 0):
            number *= 10**power
        if _MINUS_BEFORE.search(before) or _MINUS_AFTER.match(text, found.end()):
            readings = {number.copy_negate()}
        elif _OPENED.search(before) and text.startswith(")", found.end()):  # an accountant's minus, or only an aside
            readings = {number, number.copy_negate()}
        else:
            readings = {number}
        yield NumberMatch(*found.span(), readings)


def _ends_a_code(before: str) -> bool:
    if letters := _LETTERS_BEFORE.search(before):
        return letters[0] not in _NO_CODE and not is_currency(letters[0])
    return bool(_JOINED_BEFORE.search(before))


def _read_by_mark(cluster: str) -> dict[str, Decimal]:
    """Read digits under each decimal mark that makes sense of it."""
    matches = {mark: form.fullmatch(cluster) for mark, form in _BY_DECIMAL_MARK.items() if len(cluster) <= _LONGEST}
    return {
        mark: Decimal("".join(filter(str.isdecimal, found["whole"])) + "." + (found["fraction"] or ""))
        for mark, found in matches.items()
        if found
    }
