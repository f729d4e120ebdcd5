"""Finds the personal data in a text: what is known about the user, and what has the shape of an identifier."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from formside.audit.pii import cards, names, patterns, phones
from formside.audit.pii.folding import UNSPACED_SCRIPT, fold, fold_case
from formside.audit.pii.span import PiiSpan

_FINDERS = (  # the surest first, since it names what two of them find
    patterns.find_emails,
    patterns.find_ibans,
    cards.find_cards,
    patterns.find_ipv4,
    patterns.find_ipv6,
    patterns.find_social_security_numbers,
    phones.find_phones,
)


def find_personal_data(text: str, known: Mapping[str, str]) -> list[PiiSpan]:
    """List the spans of personal data in a text, in order and without overlaps.

    `known` maps more values to their kinds. One of the kind `NAME` is found by its parts too.
    """
    folded = fold(text)
    spans = [*map(folded.locate, _find_known(folded.text, known))]
    if known and "\\" in text:  # the \t of OFFICE\tom is no tab
        literal = fold(text, unescape=False)
        spans += map(literal.locate, _find_known(literal.text, known))
    spaced = _separate_words(folded.text)
    spans += (folded.locate(span) for find in _FINDERS for span in find(spaced))
    return merge_overlaps(spans)


def _separate_words(text: str) -> str:
    """Blank out the scripts that are written without spaces, which would hide where a word or a number begins."""
    return text if text.isascii() else UNSPACED_SCRIPT.sub("、", text)


def _find_known(text: str, known: Mapping[str, str]) -> Iterator[PiiSpan]:
    if not known:
        return
    lowered, spaced = fold_case(text), _separate_words(text)
    for value, kind in known.items():
        for spelling in _list_name_spellings(value) if kind == names.NAME else _list_spellings(value.strip()):
            if spelling in lowered:
                yield from _find_whole_words(lowered, spaced, spelling, kind)
    yield from names.find_names(spaced, [value for value, kind in known.items() if kind == names.NAME])


@lru_cache(maxsize=512)
def _list_name_spellings(name: str) -> frozenset[str]:
    return frozenset(each for whole in names.list_whole_forms(name) for each in _list_spellings(whole.strip()))


def _list_spellings(value: str) -> set[str]:
    """List the ways in which a value can stand in a folded text: as it is, and as it is after a trip through JSON."""
    if value.isascii() and "\\" not in value and "`" not in value and value.isprintable():
        return {value.lower()} - {""}
    spellings = (fold(value, unescape=False), fold(json.dumps(value)[1:-1]))
    return {fold_case(each.text) for each in spellings} - {""}


def _find_whole_words(lowered: str, spaced: str, value: str, kind: str) -> Iterator[PiiSpan]:
    """Find a value with `str.find`, which takes linear time whatever the value is. A regular expression would not."""
    end = 0
    while (start := lowered.find(value, end)) >= 0:
        end = start + len(value)
        goes_on_before = spaced[start - 1 : start].isalnum() and spaced[start].isalnum()
        if not (goes_on_before or (spaced[end : end + 1].isalnum() and spaced[end - 1].isalnum())):
            yield PiiSpan(start, end, kind)


def merge_overlaps(spans: Iterable[PiiSpan]) -> list[PiiSpan]:
    merged: list[PiiSpan] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if not merged or span.start >= merged[-1].end:
            merged.append(span)
        elif span.end > merged[-1].end:
            merged[-1] = merged[-1]._replace(end=span.end)
    return merged
