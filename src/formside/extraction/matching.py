"""Chooses a candidate for a field, or none, and says what speaks against it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from difflib import SequenceMatcher
from typing import Any, NamedTuple, TypeAlias

from babel.dates import get_date_format

from formside.extraction import doubts, likeness, sums
from formside.extraction.candidates import IN_COLUMN, Label, ValueCandidate
from formside.extraction.fields import Finding, WantedField
from formside.extraction.lessons import Lesson, checksum_company
from formside.extraction.likeness import LIKELY, SURE
from formside.extraction.parties import cut_legal_form, simplify_name
from formside.extraction.reading import DocumentReading
from formside.extraction.spans import Kind
from formside.extraction.vocabulary import KNOWN, PARTIES, SORTS, Terms, read_terms
from formside.i18n import _, current_locale

Cosines: TypeAlias = Mapping[tuple[str, str], float]  # by a form's wording and a document's

RIVAL_MARGIN = 0.075  # another value that scores within this of the best casts doubt on it
_LEARNED = 1.4  # above all that a label and the sums can give
_NAMED_BY_DESIGNER = 1.35  # above any other label of a total
_LONGEST_CODE = 24
_ONLY_OF_ITS_FORM = 0.6
_OF_MONEY = frozenset({"amount", "total", "net", "gross", "tax", "price", "salary"})
# The kinds of candidate that can fill a text, by the sort of value that its label announces.
_KINDS_BY_SORT: dict[str, dict[Kind, float]] = {
    "email": {"email": 1},
    "web": {"web": 1},
    "phone": {"phone": 1},
    "date": {"date": 1},
    "time": {"time": 1},
    "address": {"address": 1, "text": 0.98},
    "number": {"code": 1, "text": 0.9},
    "name": {"name": 1, "text": 1},
}


class FieldMatch(NamedTuple):
    score: float
    candidate: ValueCandidate
    label: Label
    lesson: Lesson | None = None


class FieldMatcher:
    def __init__(
        self, field: WantedField, reading: DocumentReading, cosines: Cosines, lessons: Sequence[Lesson] = ()
    ) -> None:
        self.field = field
        self._reading = reading
        self._cosines = cosines
        self._lessons = [each for each in lessons if each.is_used and each.fits(reading.layout)]
        self._kinds = _choose_kinds(field)
        self._is_total = field.shape == "number" and sums.asks_for_total(field.terms)
        self.candidates = [each for each in reading.candidates if self._can_fill(each)]

    def rank(self) -> list[FieldMatch]:
        """List the candidates that may be the field's value, the likeliest first."""
        untaught = _sort([*map(self._match, self.candidates), *self._match_by_form()])
        return _sort([*untaught, *self._match_lessons(untaught)]) if self._lessons else untaught

    def choose(self, matches: Sequence[FieldMatch]) -> Finding | None:
        if not matches:
            return None
        best, candidate = matches[0], matches[0].candidate
        is_ambiguous = len(candidate.readings) > 1 and not self._knows_date_order()
        doubt = next(self._list_doubts(best, matches[1:]), "")
        if is_ambiguous and not doubt:
            doubt = doubts.describe_open_date(candidate.text)
        more = self._list_more(candidate)
        place = candidate.locate(with_more=bool(more))
        return Finding(
            self.read(candidate), " ".join([candidate.text, *more]), place, best.label.text, doubt, is_ambiguous
        )

    def read(self, candidate: ValueCandidate) -> Any:
        """Read a candidate as a value of the field's type."""
        if self.field.shape in ("number", "date"):
            is_open = len(candidate.readings) > 1
            return choose_date(candidate.readings, self._find_date_order()) if is_open else candidate.readings[0]
        lines = [candidate.text, *self._list_more(candidate)]
        if "address" in self.field.terms:
            return ("\n" if self.field.shape == "paragraph" else ", ").join(
                part.rstrip(",") for line in lines for part in re.split(" [-|•·] ", line)
            )
        text = " ".join(lines)
        is_shortened = any(each.company == checksum_company(text) for each in self._lessons if each.company is not None)
        return cut_legal_form(text) if is_shortened else self.field.tidy(text)

    def _list_more(self, candidate: ValueCandidate) -> list[str]:
        takes_more = candidate.kind != "text" or self.field.shape == "paragraph" or "address" in self.field.terms
        return [cell.text for cell in candidate.more] if takes_more else []

    def _find_date_order(self) -> bool | None:
        orders = (
            self._reading.is_day_first,
            *(each.day_first for each in sorted(self._lessons, key=lambda each: not each.layout)),
        )
        return next((each for each in orders if each is not None), None)

    def _knows_date_order(self) -> bool:
        order = self._find_date_order()
        is_learned = any(each.is_sure and each.day_first == order for each in self._lessons)
        return order is not None and (is_learned or self._reading.is_day_first is not None)

    def _can_fill(self, candidate: ValueCandidate) -> bool:
        if candidate.kind not in self._kinds:
            return False
        return (candidate.kind != "text" or self._has_right_form(candidate)) and self.field.accepts(
            self.read(candidate)
        )

    def _has_right_form(self, text: ValueCandidate) -> bool:
        """Whether a text looks like what the field asks for: an amount is no address, and a date no name."""
        kinds = {span.kind for span in self._reading.lister.spans[text.cell] if span.overlaps(text.start, text.end)}
        digits, is_figure = sum(map(str.isdigit, text.text)), bool(kinds & {"money", "date"})
        if "number" in self.field.terms:
            return "code" in kinds and not is_figure and len(text.text) <= _LONGEST_CODE
        if "address" in self.field.terms:
            return not is_figure and bool(digits or "address" in text.terms)
        if "name" in self._kinds or self.field.terms & {"forename", "surname", "country"}:
            return not is_figure and digits <= 4
        return True

    def _match(self, candidate: ValueCandidate) -> FieldMatch:
        heading = self._reading.find_heading(candidate.cell)
        scored = [(self._compare(label, heading) * label.weight, label) for label in candidate.labels]
        score, label = max(scored, key=lambda each: each[0], default=(0, Label("", frozenset())))
        score *= self._kinds[candidate.kind]
        if candidate.kind == "money" and self.field.shape == "number":
            is_footing = label.weight == IN_COLUMN and self._reading.sums.totals_column(candidate)
            score = self._add_arithmetic(candidate, score * 0.9 / IN_COLUMN if is_footing else score)
        elif candidate.kind == "code" and len(candidate.text) < 3:
            score *= 0.75
        if label.text and (whose := heading & PARTIES) and not label.terms & PARTIES:
            asked = self.field.terms & PARTIES
            is_contact = self.field.terms <= SORTS - {"date", "amount"}
            if (asked and not asked & whose) or (is_contact and candidate.cell in self._reading.letterhead):
                score *= 0.7
        return FieldMatch(score + 0.05 * (self.field.has_pattern and score >= LIKELY), candidate, label)

    def _compare(self, label: Label, heading: Terms) -> float:
        if not label.is_sentence and "number" in label.terms - self.field.terms and _asks_for_money(self.field):
            return 0  # "Tax", and "Tax code"
        scores = [0.0]
        for at, (name, terms) in enumerate(self.field.wordings):
            if self.field.shape == "number":
                terms = _add_figure_terms(terms, label)
            if not self._is_total:
                scores.append(likeness.compare_words(terms, label, heading))
            elif at and terms == label.terms:
                scores.append(_NAMED_BY_DESIGNER)
            else:
                scores.append(sums.compare_with_total(self.field.terms, label))
            if cosine := self._cosines.get((name, label.text)):
                scores.append(likeness.compare_meanings(terms, label, cosine))
        if label.text and label.terms - SORTS and label.terms <= read_terms(self.field.help):
            scores.append(0 if likeness.differ_in_sort(self.field.terms, label) else 0.7)
        return max(scores)

    def _add_arithmetic(self, candidate: ValueCandidate, score: float) -> float:
        amount, figures = sums.get_amount(candidate), self._reading.sums
        subjects = self.field.terms - {"amount", "total", "invoice"}
        is_unexplained = not candidate.terms & KNOWN - {"amount"} and len(candidate.line.cells) < 4
        if self._is_total:
            weight = figures.weigh_total(amount)
            if self.field.terms & {"due", "pay"} and score > 1:
                return score + max(weight, 0.24)
            return max(score, 0.48 if is_unexplained or candidate.terms & {"cash", "net", "rounding"} else 0) + weight
        if subjects in ({"net"}, {"tax"}) and any(amount == each[subjects == {"tax"}] for each in figures.taxed):
            return max(score, 0.5 if is_unexplained or candidate.terms & {"total", "taxable"} else 0) + 0.12
        return score + 0.15 * (score >= SURE and "total" in candidate.terms - self.field.terms)

    def _match_lessons(self, untaught: Sequence[FieldMatch]) -> Iterator[FieldMatch]:
        found = self.choose(untaught)
        for lesson in self._lessons:
            for candidate in lesson.select(self.candidates, self._reading.candidates):
                is_found = found is not None and is_same(self.read(candidate), found.value)
                if self._can_fill(candidate) and (is_found or lesson.may_replace(found)):
                    match = self._match(candidate)
                    label = (
                        match.label if lesson.layout else Label(lesson.find_label(match.candidate) or "", frozenset())
                    )
                    yield FieldMatch(_LEARNED * self._kinds[candidate.kind] + match.score / 2, candidate, label, lesson)

    def _match_by_form(self) -> Iterator[FieldMatch]:
        """Offer the only value that has the field's pattern, or the document's only e-mail or web address."""
        has_form = self.field.has_pattern or self.field.terms in ({"email"}, {"web"})
        if has_form and len({each.text for each in self.candidates}) == 1:
            yield FieldMatch(_ONLY_OF_ITS_FORM, self.candidates[0], Label("", frozenset()))

    def _list_doubts(self, best: FieldMatch, others: Sequence[FieldMatch]) -> Iterator[str]:
        candidate, value = best.candidate, self.read(best.candidate)
        for other in others:
            is_close = other.score > best.score - RIVAL_MARGIN
            if is_close and not other.candidate.overlaps(candidate) and not is_same(self.read(other.candidate), value):
                yield doubts.describe_rival(other.candidate.text)
        if best.score < SURE:
            yield doubts.describe_label(best.label.text)
        if self._is_total and self._reading.sums.contradicts_total(value) and not self.field.terms & {"due", "pay"}:
            yield _("The document’s other amounts do not add up to this.")


def _sort(matches: Sequence[FieldMatch]) -> list[FieldMatch]:
    return sorted((each for each in matches if each.score >= LIKELY), key=lambda each: -each.score)


def is_same(one: Any, other: Any) -> bool:
    """Whether two values say the same, whatever a text's spacing, punctuation and legal form."""
    if isinstance(one, str) and isinstance(other, str):
        return simplify_name(one) == simplify_name(other)
    if isinstance(one, list) and isinstance(other, list):
        return sorted(one) == sorted(other)
    return bool(one == other) and isinstance(one, date) == isinstance(other, date)


def is_nearly_same(one: Any, other: Any) -> bool:
    """Whether two values are the same, but for what OCR misreads in a long text."""
    if isinstance(one, str) and isinstance(other, str) and not any(map(str.isdigit, one)):
        return SequenceMatcher(None, simplify_name(one)[:200], simplify_name(other)[:200]).ratio() >= 0.85
    return is_same(one, other)


def _choose_kinds(field: WantedField) -> dict[Kind, float]:
    """Give the kinds of candidate that can fill a field, each with how well it does."""
    if field.shape == "date":
        return {"date": 1}
    if field.shape == "number":
        if "rate" in field.terms:
            return {"rate": 1, "number": 0.95, "money": 0.95}
        return {"money": 1, "number": 0.85 if _asks_for_money(field) else 1}
    if field.shape in ("boolean", "option", "options"):
        return {"text": 1}
    if sort := next((each for each in _KINDS_BY_SORT if each in field.terms), None):
        return _KINDS_BY_SORT[sort]
    if field.terms & (PARTIES | {"bank"}) and field.terms <= PARTIES | {"bank"}:
        return _KINDS_BY_SORT["name"]
    return {"text": 1, "code": 1 if field.has_pattern or field.terms & {"reference", "iban"} else 0.9}


def _asks_for_money(field: WantedField) -> bool:
    return field.shape == "number" and bool(field.terms & _OF_MONEY) and "quantity" not in field.terms


def _add_figure_terms(terms: Terms, label: Label) -> Terms:
    """Add a label's "quantity" or "rate" to a field's terms, so that "Nights" matches "Number of nights"."""
    return terms if terms & SORTS or terms & KNOWN else terms | label.terms & {"quantity", "rate"}


def choose_date(readings: Sequence[date | Decimal], is_day_first: bool | None) -> date | Decimal:
    """Choose between a date's readings. Where the document does not show their order, the user's locale does."""
    if is_day_first is None:
        is_day_first = not get_date_format("short", current_locale.get()).pattern.startswith("M")
    return readings[0 if is_day_first else -1]
