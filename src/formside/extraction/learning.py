"""Compares a submitted value with the document that it came from, and updates the field's lessons."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, product
from typing import Any

from msgspec import structs

from formside.audit import masking
from formside.extraction import lessons
from formside.extraction.candidates import ValueCandidate
from formside.extraction.fields import WantedField
from formside.extraction.lessons import Lesson
from formside.extraction.matching import FieldMatcher, is_nearly_same, is_same
from formside.extraction.parties import has_legal_form
from formside.extraction.reading import DocumentReading
from formside.extraction.vocabulary import KNOWN, is_known, read_terms

MAX_LESSONS = 40  # of one field
_LONGEST_LABEL = 5  # words
_FURTHEST_LABEL = 12  # lines


class FieldLearner:
    """Learns one field's lessons from a document. No label is kept that has a word of a `private` text."""

    def __init__(self, field: WantedField, reading: DocumentReading, value: Any, private: Sequence[str]) -> None:
        self._field = field
        self._reading = reading
        self._value = value
        self._private = {term for text in private for term in read_terms(text)} - KNOWN
        self._matcher = FieldMatcher(field, reading, {})
        self._found = self._matcher.choose(self._matcher.rank())
        self.holders = self._list_holders()

    def update(self, known: Sequence[Lesson]) -> list[Lesson]:
        """Count each lesson that applies as right or wrong, and add what this document teaches."""
        matcher = FieldMatcher(self._field, self._reading, {}, [each for each in known if each.is_date_order])
        untaught = matcher.choose(matcher.rank())
        is_obvious = bool(untaught and not untaught.doubt and is_nearly_same(self._value, untaught.value))
        updated = [self._count(lesson, is_needed=not is_obvious) for lesson in known]
        borne_out = [after for before, after in zip(known, updated, strict=True) if after.agreed > before.agreed]
        if not is_obvious:
            # A label may prove to mean something else on other documents. Its place in this layout is then left.
            by_label = () if any(not each.layout for each in borne_out) else self._list_by_label()
            by_place = () if any(each.layout and each.is_credible for each in borne_out) else self._list_by_place()
            new = (*islice(by_label, 1), *islice(by_place, 1))
            updated[:0] = (self._count(each, is_needed=True) for each in new)
        updated = self._count_legal_form(self._count_date_order([self._restore_label(each) for each in updated]))
        return sorted(updated, key=lambda each: (not each.is_used, each.disagreed > each.agreed))[:MAX_LESSONS]

    def _list_holders(self) -> dict[ValueCandidate, bool]:
        """List the candidates that hold the value, the closest first, each with whether its next line is needed."""
        holders: dict[ValueCandidate, bool] = {}
        for is_alike, candidate in product((is_same, is_nearly_same), self._matcher.candidates):
            for each in (candidate, lessons.add_next_line(candidate)):
                if self._value in each.readings or is_alike(self._value, self._matcher.read(each)):
                    holders.setdefault(candidate, each is not candidate)
        return holders

    def _holds_value(self, candidate: ValueCandidate) -> bool:
        return self._value in candidate.readings or is_nearly_same(self._value, self._matcher.read(candidate))

    def _count(self, lesson: Lesson, *, is_needed: bool) -> Lesson:
        """Count a lesson as right or wrong for this document.

        It earns nothing for a value that is found without it, since "Cash" is often the total by chance.
        """
        chosen = lesson.select(self._matcher.candidates, self._reading.candidates)
        if not (lesson.fits(self._reading.layout) and chosen):
            return lesson
        orders = (self._read_date_order(each) for each in chosen if self._holds_value(each))
        if not any(None in (order, lesson.day_first) or order == lesson.day_first for order in orders):
            return structs.replace(lesson, disagreed=lesson.disagreed + 1)
        is_corrected = is_needed and not (self._found and is_nearly_same(self._value, self._found.value))
        return structs.replace(
            lesson,
            agreed=lesson.agreed + is_needed,
            corrected=lesson.corrected + is_corrected,
            overruled=lesson.overruled + (is_corrected and bool(self._found and not self._found.doubt)),
        )

    def _restore_label(self, lesson: Lesson) -> Lesson:
        """Give a lesson its whole label, once that has proved to be no one's name."""
        labels = map(lesson.find_label, self._reading.candidates) if lesson.is_printed_on_all else ()
        label = next((each for each in labels if each and self._may_keep(each)), None)
        return structs.replace(lesson, label=label) if label else lesson

    def _count_date_order(self, known: list[Lesson]) -> list[Lesson]:
        """Count how this document writes its date. The count begins with the first date that was left in doubt."""
        if len(orders := self._list_orders()) != 1:
            return known
        (order,) = orders
        if general := next((each for each in known if each.is_date_order), None):
            agrees = general.day_first == order
            counted = structs.replace(
                general, agreed=general.agreed + agrees, disagreed=general.disagreed + (not agrees)
            )
            return [counted if each is general else each for each in known]
        return [Lesson("", day_first=order, agreed=1), *known] if self._reading.is_day_first is None else known

    def _count_legal_form(self, known: list[Lesson]) -> list[Lesson]:
        """Note a company whose name was submitted without its legal form, until it is submitted with it."""
        name = self._found.value if self._found else None
        if not (isinstance(name, str) and has_legal_form(name) and is_same(name, self._value)):
            return known
        company = lessons.checksum_company(name)
        others = [each for each in known if each.company != company]
        agreed = 1 + sum(each.agreed for each in known if each.company == company)
        return others if has_legal_form(self._value) else [Lesson("", company=company, agreed=agreed), *others]

    def _list_orders(self) -> set[bool]:
        orders = (self._read_date_order(each) for each in self.holders if each.kind == "date")
        return {order for order in orders if order is not None}

    def _list_by_label(self) -> Iterator[Lesson]:
        """List the labels that would have found the value, and no other."""
        is_open_date = self._reading.is_day_first is None and any(len(each.readings) > 1 for each in self.holders)
        for holder in () if is_open_date else self.holders:
            for lesson in (Lesson.from_label(each.text) for each in holder.labels if self._may_keep(each.text)):
                chosen = lesson.select(self._matcher.candidates, self._reading.candidates)
                is_only = all(any(each.overlaps(other) for other in self.holders) for each in chosen)
                if is_only and any(map(self._holds_value, chosen)):
                    yield lesson

    def _list_by_place(self) -> Iterator[Lesson]:
        """List the places that would have found the value, each counted from a label, the nearest first."""
        anchors = [each for each in self._reading.candidates if each.labels and lessons.has_printed_label(each)]
        for holder, takes_next_line in self.holders.items():
            order = self._read_date_order(holder) if holder.kind == "date" else None
            for anchor in sorted(anchors, key=lambda each: abs(each.line.number - holder.line.number)):
                below, label = holder.line.number - anchor.line.number, anchor.labels[0].text
                if abs(below) > _FURTHEST_LABEL:
                    break
                lesson = Lesson.from_label(
                    label,
                    lines_below=below,
                    layout=self._reading.layout,
                    day_first=order,
                    left=lessons.get_left(holder),
                    takes_next_line=takes_next_line,
                )
                chosen = lesson.select(self._matcher.candidates, self._reading.candidates)
                if any(map(self._holds_value, chosen)) and self._may_keep(label):
                    yield lesson

    def _read_date_order(self, holder: ValueCandidate) -> bool | None:
        return holder.readings[0] == self._value if len(holder.readings) > 1 else self._reading.is_day_first

    def _may_keep(self, label: str) -> bool:
        """Whether a label is free of what could be personal. Unless a colon marks it, it must not look like a name."""
        words = label.split()
        if not 0 < len(words) <= _LONGEST_LABEL or re.search(r"[\d@]", label):
            return False
        if read_terms(label) > {"street"}:  # a street's name, before the number of a house
            return False
        if is_known(label):
            return True
        values = (each for each in self._reading.candidates if each.kind in ("name", "address") and each.labels)
        if read_terms(label) & (self._private | {term for each in values for term in read_terms(each.text)} - KNOWN):
            return False
        is_marked = any(f"{label}:" in line.text.replace(" :", ":") for line in self._reading.lines)
        capitals = sum(word[0].isupper() and not is_known(word) for word in words)
        return (is_marked or capitals < 2) and masking.mask(label, {}) == label
