"""Finds a form's values in one document."""

from collections.abc import Mapping, Sequence
from typing import Any

from formside.documents.reading.words import ReadPage
from formside.extraction.candidates import LONGEST_LABEL, make_label
from formside.extraction.fields import Finding, WantedField
from formside.extraction.lessons import Lesson
from formside.extraction.likeness import SURE
from formside.extraction.matching import RIVAL_MARGIN, Cosines, FieldMatch, FieldMatcher, is_same
from formside.extraction.reading import DocumentReading
from formside.extraction.tables import read_table
from formside.extraction.ticks import OptionMatcher, list_ticks
from formside.i18n import _

MAX_LABELS = 100  # of a document, and of a form, that are compared by meaning

_CHOICES = ("boolean", "option", "options")


class Finder:
    def __init__(
        self, fields: Sequence[WantedField], pages: Sequence[ReadPage], lessons: Mapping[str, Sequence[Lesson]]
    ) -> None:
        self._fields = fields
        self._lessons = lessons
        names = [name for field in fields for each in (field, *field.columns) for name in each.names]
        self.reading = DocumentReading(pages, names)
        self._ticks = list_ticks(self.reading.lines)

    def find(self, cosines: Cosines, *, as_one_row: Sequence[str] = ()) -> dict[str, list[Finding]]:
        """Find each field's value, or a repeat's rows. A repeat with no table here gets the document as one row."""
        plain = [field for field in self._fields if field.shape != "rows"]
        found = {key: [finding] for key, finding in self._find_values(plain, cosines, self._lessons).items()}
        for field in self._fields:
            if field.shape == "rows":
                is_one_row = field.key in as_one_row
                rows = [] if is_one_row else read_table(field, self.reading, cosines)
                whole = self._read_as_row(field, cosines)
                if whole and (not rows or len(whole.value) > max(len(row.value) for row in rows)):
                    rows = [whole] if is_one_row or 2 * len(whole.value) >= len(field.columns) else rows
                found[field.key] = rows
        return {field.key: found[field.key] for field in self._fields if found.get(field.key)}

    def list_wordings(self, found: Mapping[str, Sequence[Finding]]) -> tuple[list[str], list[str]]:
        """List the form's wordings and the document's that are worth comparing by meaning, after a search by words."""
        open_fields = [
            each
            for field in self._fields
            if field.columns or all(finding.doubt and not finding.is_ambiguous for finding in found.get(field.key, ()))
            for each in (field, *field.columns)
        ]
        names = [name for field in open_fields for name in (*dict(field.wordings), *field.options.values())]
        candidates = [each for field in open_fields for each in FieldMatcher(field, self.reading, {}).candidates]
        labels = [label for each in candidates for label in each.labels if label.weight > SURE]
        texts = [text for tick in self._ticks for text in (tick.question, tick.option)]
        texts += [label.text for label in sorted(labels, key=lambda label: -label.weight)]
        if any(field.columns for field in open_fields):
            texts += (cell.text for line in self.reading.lines if len(line.cells) > 2 for cell in line.cells)
        if any(field.options for field in open_fields):
            texts += (each.text for each in candidates if each.labels and each.kind == "text")
        texts = [
            label.text for label in map(make_label, texts) if label.terms and len(label.text.split()) <= LONGEST_LABEL
        ]
        return list(dict.fromkeys(names))[:MAX_LABELS], list(dict.fromkeys(texts))[:MAX_LABELS]

    def find_caption(self, key: str, value: Any) -> str:
        """Find what the document calls a value that was proposed for a field."""
        field = next(each for each in self._fields if each.key == key)
        matcher = FieldMatcher(field, self.reading, {})
        holders = (each for each in matcher.candidates if value in each.readings or is_same(matcher.read(each), value))
        return next((label.text for each in holders for label in each.labels if label.text and label.weight > SURE), "")

    def _find_values(
        self, fields: Sequence[WantedField], cosines: Cosines, lessons: Mapping[str, Sequence[Lesson]]
    ) -> dict[str, Finding]:
        matchers = [FieldMatcher(field, self.reading, cosines, lessons.get(field.key, ())) for field in fields]
        ranked = {matcher: matcher.rank() for matcher in matchers}
        firsts = {matcher: matches[0] for matcher, matches in ranked.items() if matches}
        found = {}
        for matcher, matches in ranked.items():
            others = [match for other, match in firsts.items() if other is not matcher]
            free = [match for match in matches if not _is_taken(match, others)]
            if matcher.field.shape in _CHOICES:
                finding = OptionMatcher(matcher.field, self.reading, self._ticks, cosines).choose(free)
            else:
                finding = matcher.choose(free)
            if finding:
                found[matcher.field.key] = finding
        return found

    def _read_as_row(self, field: WantedField, cosines: Cosines) -> Finding | None:
        # A receipt is one expense, however many things it lists.
        columns = [each for each in field.columns if "quantity" not in each.terms]
        if not (cells := self._find_values(columns, cosines, {})):
            return None
        labels = {column.key: column.names[0] for column in field.columns}
        doubts = (
            _("%(label)s: %(doubt)s", label=labels[key], doubt=each.doubt) for key, each in cells.items() if each.doubt
        )
        shown = list(cells.values())[-1]
        row = {key: each.value for key, each in cells.items()}
        return Finding(
            row,
            shown.quote,
            shown.place,
            doubt=" ".join(doubts),
            cell_places={key: each.place for key, each in cells.items()},
        )


def _is_taken(match: FieldMatch, others: Sequence[FieldMatch]) -> bool:
    """Whether another field has a clearly better claim to a value that this one is unsure of."""
    return match.score < SURE and any(
        other.candidate.overlaps(match.candidate) and other.score > match.score + RIVAL_MARGIN for other in others
    )
