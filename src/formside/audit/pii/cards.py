"""Finds payment card numbers, whatever stands between their digits.

One number in ten passes the checksum. So the less a number is written as cards are, the more else must speak for it.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from formside.audit.pii.context import DATE, compile_keywords, get_text_before, is_business_number
from formside.audit.pii.span import PiiSpan

_LENGTHS = (19, 16, 15, 18, 17, 14, 13, 12)  # 17 or 18 digits are likelier to be 16 and the month of expiry
_MIN_DIGITS, _MAX_DIGITS = min(_LENGTHS), max(_LENGTHS)
_USUAL_LENGTHS = (15, 16)

_GAP = r"""(?:[^\w"'\[\]{}$€£¥%、]|_)*+"""
_RUN = re.compile(rf"\d(?:{_GAP}\d){{{_MIN_DIGITS - 1},}}+")
_GROUP = re.compile(r"\d+")
_PLAIN_GAP = r"(?:[\s/_-]++|\.)"
_AS_PRINTED = re.compile(
    rf"\d+|\d{{4}}{_PLAIN_GAP}(?:\d{{6}}{_PLAIN_GAP}\d{{4,5}}"
    rf"|\d{{4}}{_PLAIN_GAP}\d{{4}}(?:{_PLAIN_GAP}\d{{1,4}}|{_PLAIN_GAP}\d{{4}}{_PLAIN_GAP}\d{{3}})?)"
)
_IN_LONG_GROUPS = re.compile(rf"(?:\d{{4,}}+{_PLAIN_GAP})++\d+")
_AMOUNT_OR_TIME = re.compile(r"\d[.,:]\d{1,3}(?![\d.,:])[^\d.,:]|[^\d.,:]\d++[.,:]\d{1,3}\b")
_FRACTION = re.compile(r"(?<=\d\.)\d|\d++\.\d")
_ISSUED_NUMBER = re.compile(
    r"4(?:\d{12}|\d{15}|\d{18})|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|(?:2131|1800)\d{11}"
    r"|(?:35|6\d|8[12])\d{14,17}|(?:5[06-8]|6[37])\d{10,17}|0604\d{8}"
)
_CARD_LABEL = compile_keywords(
    "card|cc|visa|mastercard|amex|maestro|pan|(?:kredit)?karte|carte|tarjeta|(?:bank)?kartya", r"[^\d.?!]{0,24}\Z"
)


class _Candidate(NamedTuple):
    """Some groups of a run of numbers, which together have a card's length."""

    digits: str
    start: int
    end: int


def find_cards(text: str) -> Iterator[PiiSpan]:
    """Try each group in a run of numbers as the start of a card, since one can follow a date or another card."""
    for run in _RUN.finditer(text):
        groups = list(_GROUP.finditer(text, *run.span()))
        card_end = None
        for index, group in enumerate(groups):
            is_first = index == 0 or groups[index - 1].end() == card_end
            if not is_first and len(group[0]) < 4:
                continue
            is_labelled = index == 0 and bool(_CARD_LABEL.search(get_text_before(text, run.start())))
            # In a column of like numbers, some two would always pass for a card.
            is_apart = len(groups[index - 1][0]) != len(group[0])
            for number in _list_candidates(groups[index : index + _MAX_DIGITS]):
                written = text[number.start : number.end]
                if _AS_PRINTED.fullmatch(written):
                    is_card = _is_printed_card(text, number, is_labelled=is_labelled)
                elif is_first or (is_apart and _IN_LONG_GROUPS.fullmatch(written)):
                    is_card = _is_regrouped_card(text, number, is_labelled=is_labelled, is_alone=written == run[0])
                else:
                    is_card = False
                if is_card:
                    card_end = number.end
                    yield PiiSpan(number.start, number.end, "CARD")
                    break


def _list_candidates(groups: Sequence[re.Match[str]]) -> list[_Candidate]:
    """List the numbers that start with the first group, in the order in which to try their lengths."""
    by_length, digits = {}, ""
    for group in groups:
        digits += group[0]
        if len(digits) > _MAX_DIGITS:
            break
        by_length[len(digits)] = _Candidate(digits, groups[0].start(), group.end())
    return [by_length[length] for length in _LENGTHS if length in by_length]


def _is_printed_card(text: str, number: _Candidate, *, is_labelled: bool) -> bool:
    """Whether a number that is unbroken, or grouped as on a card, is a card's."""
    is_grouped, has_usual_length = number.end - number.start > len(number.digits), len(number.digits) in _USUAL_LENGTHS
    if not is_grouped and _FRACTION.match(text, number.start):
        return False
    is_valid = _is_valid(number.digits)
    if is_valid and has_usual_length:
        return True
    if is_labelled:  # a mistyped one gives as much away
        is_suspect = (is_grouped and has_usual_length) or _passes_checksum(number.digits)
    else:
        is_suspect = is_valid and not _is_inside_word(text, number)
    return is_suspect and not is_business_number(text, number.start)


def _is_regrouped_card(text: str, number: _Candidate, *, is_labelled: bool, is_alone: bool) -> bool:
    """Whether a number with gaps in unusual places is a card's, and not some dates or amounts in a row."""
    if not (is_labelled or is_alone or len(number.digits) in _USUAL_LENGTHS) or not _is_valid(number.digits):
        return False
    written = text[number.start : number.end]
    if DATE.search(written) or is_business_number(text, number.start):
        return False
    return is_labelled or not (_AMOUNT_OR_TIME.search(written) or _is_inside_word(text, number))


def _is_inside_word(text: str, number: _Candidate) -> bool:
    return text[number.start - 1 : number.start].isalpha() or text[number.end : number.end + 1].isalpha()


def _is_valid(digits: str) -> bool:
    return bool(_ISSUED_NUMBER.fullmatch(digits)) and _passes_checksum(digits)


def _passes_checksum(digits: str) -> bool:
    from stdnum import luhn

    return luhn.is_valid(digits)
