"""Whether a quote is in a source, and a value follows from it.

The quote only points at a place. The value is read from the source's own text there, with its neighbours in view, so
a quote that cuts a number or a word short proves nothing.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from functools import cached_property
from itertools import accumulate, islice
from typing import Literal, NamedTuple

from formside.documents.reading.words import Bounds, Word, enclose
from formside.forms.controls.base import Claim
from formside.forms.free_text import booleans, dates, numbers, times
from formside.forms.free_text.wording import PLAIN_PUNCTUATION, normalize_character, normalize_for_matching

MAX_PLACES = 50  # at which one quote is tried, in one source

Origin = Literal["document", "message", "case"]
Doubt = Literal["noQuote", "notInQuote", "ambiguous"]

# What holds a number, a code or an address together. The point in "No.12" does not.
_JOINT = re.compile(r"\d[,'’:/]\d|\w[-@]\w|\d\.\d|\w\.[^\W\d]")
_NEGATION = re.compile(r"(?:\b(?:not|never|nem|nicht|non|pas)|n['’]t) +(?:(?:yet|been|be|fully) +)*\Z", re.IGNORECASE)
_LONGEST_NEGATION = 30
_COLUMN_GAP = 1.6  # in the widths of a letter


class Span(NamedTuple):
    start: int
    end: int

    def holds(self, start: int, end: int) -> bool:
        return self.start <= start and end <= self.end


@dataclass(frozen=True, eq=False)
class EvidenceSource:
    """A message, a case, or one page of a document."""

    origin: Origin
    text: str
    document: str | None = None
    page: int | None = None  # from 1
    words: Sequence[Word] = ()

    def find_spans(self, wording: str, within: Span | None = None) -> Iterator[Span]:
        """Find each place where a wording stands, whatever its spacing and letter case."""
        if not (wanted := normalize_for_matching(wording)) or wanted not in self._normalized:
            return
        offsets = self._offsets
        at, end = (offsets[within.start], offsets[within.end]) if within else (0, offsets[-1])
        while (at := self._normalized.find(wanted, at, end)) >= 0:
            span = Span(bisect_right(offsets, at) - 1, bisect_left(offsets, at + len(wanted)))
            if (offsets[span.start], offsets[span.end]) == (at, at + len(wanted)):  # not half of a ligature or an é
                yield span
            at += 1

    def check_claim(self, claim: Claim, span: Span, count: int) -> Doubt | None:
        """Say why a span does not bear out a claim. A number that a row claims `count` times must recur as often."""
        match claim:
            case bool():
                is_found = {is_yes for start, end, is_yes in self._answers if span.holds(start, end)} == {claim}
            case tuple():
                is_found = self._has_wording(claim, span)
            case Decimal():
                places = (span.holds(start, end) for start, end, readings in self._numbers if claim in readings)
                is_found = sum(places) >= count
            case time():
                is_found = any(span.holds(start, end) for start, end, reading in self._times if reading == claim)
            case date():
                meant = [
                    readings for start, end, readings in self._dates if claim in readings and span.holds(start, end)
                ]
                if meant and {claim} not in meant:
                    return "ambiguous"
                is_found = bool(meant)
        return None if is_found else "notInQuote"

    def find_claim(self, claim: Claim, at: Bounds | None = None) -> Span | None:
        """Find the first place that bears out a claim, with no quote to go by. With `at`, it must overlap that box.

        A yes or a no, and a date that could be read two ways, count only at a box.
        """
        match claim:
            case bool():
                spans = [Span(start, end) for start, end, is_yes in self._answers if at and is_yes == claim]
            case tuple():
                places = (place for wording in claim for place in islice(self.find_spans(wording), MAX_PLACES))
                spans = [place for place in places if self._has_wording(claim, place)]
            case Decimal():
                days = [Span(start, end) for start, end, _readings in self._dates]
                places = (Span(start, end) for start, end, readings in self._numbers if claim in readings)
                spans = [place for place in places if not any(day.holds(*place) for day in days)]
            case time():
                spans = [Span(start, end) for start, end, reading in self._times if reading == claim]
            case date():
                meant = (each for each in self._dates if claim in each.readings and (at or len(each.readings) == 1))
                spans = [Span(each.start, each.end) for each in meant]
        return next((span for span in spans[:MAX_PLACES] if not at or _overlap(self.find_box(span), at)), None)

    def find_box(self, span: Span) -> Bounds | None:
        boxes = [word.bounds for word, (start, end) in self._placed_words if start < span.end and span.start < end]
        return enclose(boxes) if boxes else None

    def _has_wording(self, wordings: Iterable[str], span: Span) -> bool:
        places = (place for wording in wordings for place in self.find_spans(wording, span))
        whole = (start for start, end in places if self._is_edge(start) and self._is_edge(end))
        return any(not self._is_negated(start) for start in whole)

    def _is_negated(self, at: int) -> bool:
        """Whether the words here are negated, as in "not paid" or after an empty box."""
        return bool(_NEGATION.search(self.text, max(at - _LONGEST_NEGATION, 0), at)) or booleans.is_unticked(
            self.text, at
        )

    def _is_edge(self, at: int) -> bool:
        """Whether a word or a number can begin or end here."""
        if at in (0, len(self.text)):
            return True
        if any(_JOINT.match(self.text, start) for start in (at - 1, at - 2) if start >= 0):
            return False
        return not all(map(_is_letter, self.text[at - 1 : at + 1]))

    @cached_property
    def _normalized(self) -> str:
        return normalize_for_matching(self.text)

    @cached_property
    def _offsets(self) -> list[int]:
        """Where each character of the text begins once it is normalized."""
        return list(accumulate(map(len, map(normalize_character, self.text)), initial=0))

    @cached_property
    def _placed_words(self) -> list[tuple[Word, Span]]:
        placed, end = [], 0
        for word in self.words:
            if (start := self.text.find(word.text, end)) >= 0:
                end = start + len(word.text)
                placed.append((word, Span(start, end)))
        return placed

    @cached_property
    def _numbers(self) -> list[numbers.NumberMatch]:
        # Only the page shows whether "2 345.00" is one number, or a quantity and a price.
        characters = list(self.text)
        for (word, span), (following, after) in zip(self._placed_words, self._placed_words[1:], strict=False):
            letter = (following.right - following.left) / max(len(following.text), 1)
            if span.end < after.start and following.left - word.right > _COLUMN_GAP * letter:
                characters[span.end] = "\t"
        text = "".join(characters)
        return list(numbers.find_numbers(text, numbers.detect_decimal_mark(text)))

    @cached_property
    def _dates(self) -> list[dates.DateMatch]:
        return list(dates.find_dates(self.text.translate(PLAIN_PUNCTUATION)))

    @cached_property
    def _times(self) -> list[times.TimeMatch]:
        return list(times.find_times(self.text))

    @cached_property
    def _answers(self) -> list[booleans.BooleanMatch]:
        return list(booleans.find_booleans(self.text))


class Evidence(NamedTuple):
    doubt: Doubt | None
    source: EvidenceSource | None = None
    box: Bounds | None = None


def find_evidence(
    claims: Sequence[Claim], quote: str, sources: Iterable[EvidenceSource], skip: int = 0, at: Bounds | None = None
) -> Evidence:
    """Find the first place of the quote from which all the claims follow; failing that, its first place at all.

    The first `skip` such places are passed over, since a row that is proposed twice must be there twice. With `at`,
    only the places that overlap that box count.
    """
    nearest = None
    counted = Counter((type(claim), claim) for claim in claims)  # with its type, since True == 1
    for source in sources:
        for span in islice(source.find_spans(quote), MAX_PLACES):
            if at and not _overlap(source.find_box(span), at):
                continue
            doubts = (source.check_claim(claim, span, times) for (_type, claim), times in counted.items())
            doubt = next(filter(None, doubts), None)
            if doubt or not claims:
                nearest = nearest or Evidence(doubt or "notInQuote", source, source.find_box(span))
            elif skip:
                skip -= 1
            else:
                return Evidence(None, source, source.find_box(span))
    return nearest or Evidence("noQuote")


def _overlap(one: Bounds | None, other: Bounds) -> bool:
    return one is not None and all(max(one[axis], other[axis]) < min(one[axis + 2], other[axis + 2]) for axis in (0, 1))


def _is_letter(character: str) -> bool:
    """Whether this is a letter of a script that puts spaces between its words."""
    is_wide = unicodedata.east_asian_width(character) == "W"
    return (character.isalnum() or bool(unicodedata.combining(character))) and not is_wide
