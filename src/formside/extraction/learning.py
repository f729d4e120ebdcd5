"""Compares a submitted value with the document that it came from, and updates the field's lessons."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import structs

from formside.audit import masking
from formside.extraction import lessons
from formside.extraction.candidates import ValueCandidate
from formside.extraction.fields import WantedField
from formside.extraction.lessons import Lesson
from formside.extraction.matching import FieldMatcher, is_nearly_same, is_same
from formside.extraction.reading import DocumentReading
from formside.extraction.vocabulary import KNOWN, is_known, read_terms

MAX_LESSONS = 40  # of one field
_LONGEST_LABEL = 5  # words
_FURTHEST_LABEL = 12  # lines


class FieldLearner:
    """`private` are the form's submitted texts: a label that has a word of one is not kept."""

    def __init__(self, field: WantedField, reading: DocumentReading, value: Any, private: Sequence[str]) -> None:
        self._field = field
        self._reading = reading
        self._value = value
        self._private = {term for text in private for term in read_terms(text)} - KNOWN
        self._matcher = FieldMatcher(field, reading, {})
        self.holders = [each for each in self._matcher.candidates if self._holds_value(each)]

    def update(self, known: Sequence[Lesson]) -> list[Lesson]:
        """Count each lesson that applies as right or wrong, and add what this document teaches."""
        matcher = FieldMatcher(self._field, self._reading, {}, [each for each in known if not each.label])
        untaught = matcher.choose(matcher.rank())
        is_obvious = bool(untaught and not untaught.doubt and is_nearly_same(self._value, untaught.value))
        updated = [self._count(lesson, is_needed=not is_obvious) for lesson in known]
        is_borne_out = any(after.agreed > before.agreed for before, after in zip(known, updated, strict=True))
        if not (is_borne_out or is_obvious) and (new := next(self._list_new(), None)):
            updated.insert(0, new)
        updated = self._count_date_order(updated)
        return sorted(updated, key=lambda each: (not each.is_used, each.disagreed > each.agreed))[:MAX_LESSONS]

    def _holds_value(self, candidate: ValueCandidate) -> bool:
        return self._value in candidate.readings or is_nearly_same(self._value, self._matcher.read(candidate))

    def _count(self, lesson: Lesson, *, is_needed: bool) -> Lesson:
        """A lesson earns nothing by a value that is found without it, as "Cash" is often the total by chance."""
        chosen = lesson.select(self._matcher.candidates, self._reading.candidates)
        if not (lesson.fits(self._reading.layout) and chosen):
            return lesson
        orders = (self._read_date_order(each) for each in chosen if each in self.holders)
        if any(None in (order, lesson.day_first) or order == lesson.day_first for order in orders):
            return structs.replace(lesson, agreed=lesson.agreed + is_needed)
        return structs.replace(lesson, disagreed=lesson.disagreed + 1)

    def _count_date_order(self, known: list[Lesson]) -> list[Lesson]:
        """Count how this document writes its date. The count begins with the first date that was left in doubt."""
        if len(orders := self._list_orders()) != 1:
            return known
        (order,) = orders
        if general := next((each for each in known if not each.label), None):
            agrees = general.day_first == order
            counted = structs.replace(
                general, agreed=general.agreed + agrees, disagreed=general.disagreed + (not agrees)
            )
            return [counted if each is general else each for each in known]
        return [Lesson("", day_first=order, agreed=1), *known] if self._reading.is_day_first is None else known

    def _list_orders(self) -> set[bool]:
        orders = (self._read_date_order(each) for each in self.holders if each.kind == "date")
        return {order for order in orders if order is not None}

    def _list_new(self) -> Iterator[Lesson]:
        """List the lessons that would have found the value: by a label of its own, or else by its place."""
        holders = sorted(self.holders, key=lambda each: not is_same(self._value, self._matcher.read(each)))
        is_open_date = self._reading.is_day_first is None and any(len(each.readings) > 1 for each in holders)
        for holder in () if is_open_date else holders:
            for label in filter(self._may_keep, (each.text for each in holder.labels)):
                lesson = Lesson(label, agreed=1)
                chosen = lesson.select(self._matcher.candidates, self._reading.candidates)
                if chosen and all(any(each.overlaps(other) for other in holders) for each in chosen):
                    yield lesson
        for holder in holders if self._reading.layout else ():
            anchors = [each for each in self._reading.candidates if each.labels and lessons.is_fixed(each)]
            for anchor in sorted(anchors, key=lambda each: abs(each.line.number - holder.line.number)):
                below, label = holder.line.number - anchor.line.number, anchor.labels[0].text
                order = self._read_date_order(holder) if holder.kind == "date" else None
                lesson = Lesson(label, below, self._reading.layout, order, lessons.get_left(holder), agreed=1)
                if abs(below) > _FURTHEST_LABEL:
                    break
                if self._may_keep(label) and set(lesson.select(self._matcher.candidates, anchors)) & set(holders):
                    yield lesson

    def _read_date_order(self, holder: ValueCandidate) -> bool | None:
        return holder.readings[0] == self._value if len(holder.readings) > 1 else self._reading.is_day_first

    def _may_keep(self, label: str) -> bool:
        """Whether a label is free of what could be personal. Unless a colon marks it, it must not look like a name."""
        words = label.split()
        if not 0 < len(words) <= _LONGEST_LABEL or re.search(r"[\d@]", label):
            return False
        if is_known(label):
            return True
        values = (each for each in self._reading.candidates if each.kind in ("name", "address") and each.labels)
        if read_terms(label) & (self._private | {term for each in values for term in read_terms(each.text)} - KNOWN):
            return False
        is_marked = any(f"{label}:" in line.text.replace(" :", ":") for line in self._reading.lines)
        capitals = sum(word[0].isupper() and not is_known(word) for word in words)
        return (is_marked or capitals < 2) and masking.mask(label, {}) == label
