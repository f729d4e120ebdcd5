"""What users' corrections teach: the label beside a field's value, or where the value stands in one layout.

A lesson holds no value. It counts only once two documents have borne it out, so one bad submission does no harm.
"""

import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, Self

from formside.extraction.candidates import ValueCandidate
from formside.extraction.fields import Finding
from formside.extraction.parties import cut_legal_form
from formside.extraction.vocabulary import is_known, read_terms, split_words
from formside.serialization import JsonStruct

MIN_DOCUMENTS = 2  # documents
_NEEDED_FOR_ALL = 5
_SAME_LAYOUT = 0.55  # the share of their labels that two documents have in common


class Lesson(JsonStruct, frozen=True):
    """A learned label, place, date order or spelling of a company, with how often it has been right."""

    label: str  # as it is shown. With none, it says how documents write dates, or how users write a `company`
    lines_below: int = 0  # how far the value stands below the label's line, or above it if negative
    layout: tuple[int, ...] = ()  # with one, the lesson holds only for documents that have much the same labels
    day_first: bool | None = None  # how dates in figures are written
    left: float = 0  # where the value began, as a fraction of the page's width
    takes_next_line: bool = False  # a name goes on in the line below
    company: int | None = None  # the checksum of a name that is to be written without its legal form
    label_checksum: int | None = None  # by which the label is recognised
    agreed: int = 0
    disagreed: int = 0
    corrected: int = 0  # how often it was right where the finder had another value, or none
    overruled: int = 0  # how often the finder was even sure of that value

    @classmethod
    def from_label(cls, label: str, **place: Any) -> Self:
        """Make a lesson that has only the initial of each word that could be a name."""
        shown = " ".join(word if is_known(word) or not read_terms(word) else f"{word[0]}…" for word in label.split())
        return cls(shown, label_checksum=_checksum_label(label), **place)

    @property
    def is_printed_on_all(self) -> bool:
        """Whether so many documents have had its label that this is taken to be printed on them, and not a name."""
        return self.agreed >= _NEEDED_FOR_ALL

    def find_label(self, candidate: ValueCandidate) -> str | None:
        """Find this lesson's label among a candidate's, as the document writes it."""
        close = (each.text for each in candidate.labels if each.weight > 0.8)
        return next((text for text in close if _checksum_label(text) == self.label_checksum), None)

    @property
    def is_date_order(self) -> bool:
        return not self.label and self.company is None

    @property
    def is_credible(self) -> bool:
        return self.agreed > 2 * self.disagreed

    @property
    def is_used(self) -> bool:
        # A name without its legal form is the same name, so one submission may choose it.
        return self.is_credible and self.agreed >= (MIN_DOCUMENTS if self.company is None else 1)

    @property
    def is_sure(self) -> bool:
        """Whether a value may be confirmed by it, once it is used."""
        # One foreign receipt in twenty is too many to tick dates by.
        return not self.is_date_order or (self.agreed >= _NEEDED_FOR_ALL and self.agreed > 20 * self.disagreed)

    def may_replace(self, found: Finding | None) -> bool:
        """Whether it has proved better than the finder. "Cash" may have been the total twice by chance."""
        return not found or (self.corrected if found.doubt else self.overruled) >= MIN_DOCUMENTS

    def fits(self, layout: Sequence[int]) -> bool:
        mine, other = set(self.layout), set(layout)
        return not mine or len(mine & other) >= _SAME_LAYOUT * len(mine | other)

    def select(self, wanted: Sequence[ValueCandidate], candidates: Sequence[ValueCandidate]) -> list[ValueCandidate]:
        """Select those of the `wanted` candidates at which this lesson points."""
        if not self.label:
            return []
        if not self.layout:
            return list(filter(self.find_label, wanted))
        lines = {each.line.number + self.lines_below for each in candidates if self.find_label(each)}
        there = [each for each in wanted if each.line.number in lines]
        # A name leaves out the registration number that the rest of its cell may hold.
        there.sort(key=lambda each: (abs(get_left(each) - self.left), each.kind != "name"))
        return [add_next_line(each) if self.takes_next_line else each for each in there[:1]]


def add_next_line(name: ValueCandidate) -> ValueCandidate:
    below = (name.cell, *name.more)[-1].below
    return replace(name, more=(*name.more, below)) if below and name.kind == "name" else name


def checksum_company(name: str) -> int:
    return _checksum(split_words(cut_legal_form(name)))


def get_left(candidate: ValueCandidate) -> float:
    return round(candidate.cell.list_boxes(candidate.start)[0].word.left, 2)


def checksum_layout(candidates: Iterable[ValueCandidate]) -> tuple[int, ...]:
    """Give the checksums of a document's printed labels, by which its layout is recognised."""
    labels = {split_words(each.labels[0].text) for each in candidates if each.labels and has_printed_label(each)}
    return tuple(sorted(set(map(_checksum, labels))))


def _checksum(words: Sequence[str]) -> int:
    """Hash some words, so briefly that the words cannot be recovered."""
    return zlib.crc32(" ".join(words).encode()) % 1024


@lru_cache(maxsize=4096)
def _checksum_label(label: str) -> int:
    """Hash a label, enough to tell it from the others on its page, but not to recover a name."""
    return zlib.crc32(" ".join(split_words(label)).encode()) % 2**20


def has_printed_label(candidate: ValueCandidate) -> bool:
    """Whether a candidate's label is surely printed on each document of its kind, unlike the name of an item bought."""
    text = candidate.labels[0].text
    return is_known(text) or bool(text and re.search(rf"{re.escape(text)} ?:", candidate.line.text))
