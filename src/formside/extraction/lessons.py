"""What users' corrections teach: the label beside a field's value, or where the value stands in one layout.

A lesson holds no value. It counts only once two documents have borne it out, so one bad submission changes nothing.
"""

import re
import zlib
from collections.abc import Iterable, Sequence

from formside.extraction.candidates import ValueCandidate
from formside.extraction.vocabulary import is_known, split_words
from formside.serialization import JsonStruct

NEEDED = 2  # documents
_NEEDED_FOR_ALL = 5
_SAME_LAYOUT = 0.55  # the share of their labels that two documents have in common


class Lesson(JsonStruct, frozen=True):
    label: str  # with none, it only says how all of the form's documents write dates
    lines_below: int = 0  # how far the value stands below the label's line, or above it if negative
    layout: tuple[int, ...] = ()  # with one, the lesson holds only for documents that have much the same labels
    day_first: bool | None = None  # how dates in figures are written
    left: float = 0  # where the value began, as a fraction of the page's width
    agreed: int = 0
    disagreed: int = 0

    @property
    def is_used(self) -> bool:
        if not self.label:  # one foreign receipt in twenty is too many to tick by
            return self.agreed >= _NEEDED_FOR_ALL and self.agreed > 20 * self.disagreed
        return self.agreed >= NEEDED and self.agreed > 2 * self.disagreed

    def fits(self, layout: Sequence[int]) -> bool:
        mine, other = set(self.layout), set(layout)
        return not mine or len(mine & other) >= _SAME_LAYOUT * len(mine | other)

    def select(self, wanted: Sequence[ValueCandidate], candidates: Sequence[ValueCandidate]) -> list[ValueCandidate]:
        """Select those of the `wanted` candidates at which this lesson points."""
        words = split_words(self.label)

        def has_label(candidate: ValueCandidate) -> bool:
            return any(split_words(each.text) == words and each.weight > 0.8 for each in candidate.labels)

        if not self.label:
            return []
        if not self.layout:
            return list(filter(has_label, wanted))
        lines = {each.line.number + self.lines_below for each in candidates if has_label(each)}
        there = [each for each in wanted if each.line.number in lines]
        return sorted(there, key=lambda each: abs(get_left(each) - self.left))[:1]


def get_left(candidate: ValueCandidate) -> float:
    return round(candidate.cell.list_boxes(candidate.start)[0].word.left, 2)


def describe_layout(candidates: Iterable[ValueCandidate]) -> tuple[int, ...]:
    """Sum up a layout by its labels. Each becomes a number too short to tell its words from thousands of others."""
    labels = {split_words(each.labels[0].text) for each in candidates if each.labels and is_fixed(each)}
    return tuple(sorted({zlib.crc32(" ".join(words).encode()) % 1024 for words in labels}))


def is_fixed(candidate: ValueCandidate) -> bool:
    """Whether a candidate's label is surely printed on each document of its kind, unlike the name of an item bought."""
    text = candidate.labels[0].text
    return is_known(text) or bool(text and re.search(rf"{re.escape(text)} ?:", candidate.line.text))
