"""All that is found in one document before any field is matched to it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property

from formside.documents.reading.words import ReadPage
from formside.extraction import lessons
from formside.extraction.candidates import CandidateLister, Label, ValueCandidate
from formside.extraction.layout import MAX_WORDS, Cell, lay_out
from formside.extraction.parties import PartyLister
from formside.extraction.sums import Sums
from formside.extraction.vocabulary import KNOWN, OWN, SORTS, Terms, read_terms

_PLACE_BEFORE_DATE = re.compile(r"[^\W\d]+(?:[ -][^\W\d]+){0,2}, (?:(?:den|am|le|il|a) )?")  # "Köln, den"
_DATE_PATTERN = re.compile(r"\b(?:(DD|TT|JJ)[ ./-]+MM|MM[ ./-]+DD)[ ./-]+(?:YY|JJ|AA)", re.IGNORECASE)
_OTHER_DATES = frozenset({"due", "birth", "start", "end", "delivery", "arrival", "departure", "period", "previous"})


class DocumentReading:
    """A document's lines, candidates and sums. The form's labels, `names`, help to tell its labels from its values."""

    def __init__(self, pages: Sequence[ReadPage], names: Sequence[str]) -> None:
        self.is_whole = sum(len(page.words) or len(page.text.split()) for page in pages) <= MAX_WORDS
        self.lines = lay_out(pages)
        self.lister = CandidateLister(self.lines, names)
        parties = PartyLister(self.lines, self.lister)
        self.candidates = [*_label_own_dates(self.lister.list_all()), *parties.list_all()]
        self.letterhead = parties.letterhead
        self.sums = Sums(self.candidates)
        self._headings = parties.headings

    def find_heading(self, cell: Cell) -> Terms:
        """Find whose details a cell gives, or else the terms of the nearest heading above it."""
        return self._headings.get(cell) or self._sections[cell.line.number]

    @cached_property
    def layout(self) -> tuple[int, ...]:
        return lessons.checksum_layout(self.candidates)

    @cached_property
    def is_day_first(self) -> bool | None:
        """Whether dates in figures begin with the day, if the document's own dates show it, or a "DD/MM/YYYY"."""
        orders = {bool(found[1]) for line in self.lines for found in _DATE_PATTERN.finditer(line.text)}
        named = {each.readings[0] for each in self.candidates if each.kind == "date" and len(each.readings) == 1}
        for each in self.candidates:
            first = each.text.replace("-", "/").replace(".", "/").split("/")[0].strip()
            if each.kind != "date" or not (first.isdecimal() and len(first) < 3) or any(map(str.isalpha, each.text)):
                continue
            meant = [day for day in each.readings if isinstance(day, date) and day in named]
            if len(meant) == 1 and meant[0].day != meant[0].month:
                orders.add(meant[0].day == int(first))
            elif "." in each.text:  # no country puts the month first with points
                orders.add(True)
        return orders.pop() if len(orders) == 1 else None

    @cached_property
    def _sections(self) -> list[Terms]:
        sections, terms = [], frozenset[str]()
        for line in self.lines:
            first, *others = line.cells
            is_short = not others and len(first.words) < 6 and ":" not in first.text[:-1]
            if is_short and first.below and self.lister.has_own_label(first.below) and not self.lister.spans[first][1:]:
                terms = frozenset() if read_terms(first.text) & SORTS else read_terms(first.text)
            sections.append(terms)
        return sections


def _label_own_dates(candidates: list[ValueCandidate]) -> list[ValueCandidate]:
    """Take a date that nothing describes for the document's own: surely so if it is the only one."""
    timed = {each.line for each in candidates if each.kind == "time"}
    dates = [each for each in candidates if each.kind == "date"]
    plain = [each for each in dates if _is_undescribed(each, has_time=each.line in timed)]
    is_only = len({each.readings for each in plain}) == 1
    if len({each.readings for each in dates}) == 1 and not any(each.terms & KNOWN - SORTS for each in dates):
        plain = plain or [each for each in dates if not any(label.is_sentence for label in each.labels)]
    labelled = {}
    for at, each in enumerate(plain):
        label = Label("", frozenset({"date"}), 0.93 if is_only else 0.75 - 0.01 * min(at, 9))
        labelled[each] = replace(each, labels=(*each.labels, label))
    return [labelled.get(each, each) for each in candidates]


def _is_undescribed(day: ValueCandidate, *, has_time: bool) -> bool:
    """Whether a date has no label that sets it apart. A till prints its date and time amid all sorts of codes."""
    subjects = {term for label in day.labels for term in label.terms if label.weight > 0.9} - SORTS - OWN
    is_stamp = has_time and not any("date" in label.terms or label.is_sentence for label in day.labels)
    is_dateline = _PLACE_BEFORE_DATE.fullmatch(day.cell.text, 0, day.start) and not subjects & KNOWN
    return not subjects or bool(is_dateline) or (is_stamp and not subjects & _OTHER_DATES)
