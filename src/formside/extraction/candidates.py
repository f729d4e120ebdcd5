"""Lists the values that a document offers, each with the labels that stand beside it or above it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

from formside.documents.reading.lines import SMALLER_TYPE
from formside.extraction import vocabulary
from formside.extraction.layout import Cell, Line, Place
from formside.extraction.spans import NUMBERING, Kind, TypedSpan, find_spans
from formside.extraction.vocabulary import KNOWN, OWN, PARTIES, SORTS, Terms, read_terms
from formside.forms.free_text.numbers import detect_decimal_mark

LONGEST_LABEL = 9  # words; more make a sentence
IN_COLUMN = 0.53  # the weight of a table's heading: it names each row's figure, and so no one value
_NEAREST_TERMS = 5  # of a sentence, which say what its value is
_MAX_BLOCK = 12  # lines of one value
_COLON = re.compile(r"(?<!\d):(?!//)|:(?![\d/])|\?(?= )")
_SENTENCE_END = re.compile(r"(?:(?<=\w{4})|(?<=\d\d))[.;!] (?=[^\W\d])| [-|•·] ")
_LAST_WORD = re.compile(r"\(?([^\W\d]{2,4}|[$€£¥₹])\)?\Z")
_CLAUSE_END = re.compile(r"\d[\w./-]*(?: [^\W\d]+){0,3}?,? (?:and|und|et|but) ")  # after a value and its unit
_BOX = re.compile("[☐☑☒]")
_TRIMMED = " :#=-*|,;"


class Label(NamedTuple):
    text: str  # empty if the value's place says what it is, as at the head of a letter
    terms: Terms
    weight: float = 1  # how surely it belongs to the value
    is_sentence: bool = False


@dataclass(frozen=True, eq=False)
class ValueCandidate:
    kind: Kind
    cell: Cell
    start: int
    end: int
    labels: tuple[Label, ...] = ()
    readings: tuple[date | Decimal, ...] = ()
    more: tuple[Cell, ...] = ()  # the lines on which it may go on

    @property
    def text(self) -> str:
        return self.cell.text[self.start : self.end]

    @property
    def line(self) -> Line:
        return self.cell.line

    @property
    def terms(self) -> Terms:
        return self.labels[0].terms if self.labels else frozenset()

    def locate(self, *, with_more: bool = False) -> Place:
        more = [box for cell in self.more for box in cell.list_boxes()] if with_more else []
        return self.line.locate([*self.cell.list_boxes(self.start, self.end), *more])

    def overlaps(self, other: "ValueCandidate") -> bool:
        return self.cell is other.cell and self.start < other.end and other.start < self.end


def make_label(text: str, weight: float = 1) -> Label:
    text = " ".join(text.split()).strip(_TRIMMED)
    return Label(text, read_terms(text), weight)


class CandidateLister:
    """Lists a document's values with their labels. A cell that reads like one of the form's `names` is a label."""

    def __init__(self, lines: Sequence[Line], names: Sequence[str]) -> None:
        self._cells = [cell for line in lines for cell in line.cells]
        self._names = {terms for name in names if (terms := read_terms(name))}
        self.decimal_mark = detect_decimal_mark("\n".join(cell.text for cell in self._cells))
        self.spans = {cell: find_spans(cell.text, self.decimal_mark) for cell in self._cells}

    def list_all(self) -> list[ValueCandidate]:
        return [each for cell in self._cells for each in (*self._list_typed(cell), *self._list_texts(cell))]

    def is_label(self, cell: Cell) -> bool:
        """Whether a cell is surely a label, with no value in it."""
        if any(span.kind != "rate" and span.start for span in self.spans[cell]):
            return False
        return cell.text.endswith((":", "?")) or (not self.spans[cell] and self._is_name(cell.text))

    def has_own_label(self, cell: Cell) -> bool:
        """Whether a cell is a label, or begins with one."""
        first = self.spans[cell][0].start if self.spans[cell] else 0
        return self.is_label(cell) or bool(_COLON.search(cell.text, 1)) or self._is_name(cell.text[:first])

    def _is_name(self, text: str) -> bool:
        if text.casefold() == "no":  # an answer, where "No." is a number
            return False
        if NUMBERING.match(text) and read_terms(text) & SORTS:
            return True
        return vocabulary.is_known(text) or read_terms(text) in self._names

    def _list_typed(self, cell: Cell) -> Iterator[ValueCandidate]:
        for span in self.spans[cell]:
            labels = [each for each in self._list_labels(cell, span) if each.terms]
            if span.kind == "date":
                if self._find_range(cell) and not any(each.terms & KNOWN - OWN for each in labels):
                    labels.append(Label("", frozenset({"period"}), 0.92))
                labels = [self._add_range(cell, span, each) for each in labels]
            yield ValueCandidate(span.kind, cell, span.start, span.end, tuple(labels), span.readings)

    def _list_labels(self, cell: Cell, span: TypedSpan) -> Iterator[Label]:
        if _is_prose(cell) and not cell.text[: span.start].rstrip().endswith(":"):
            yield from self._read_sentence(cell, span)
            return
        if span.kind == "rate":  # "VAT 20%", or "20% VAT"
            around = make_label(self._remove_values(cell), 0.95)
            yield around._replace(terms=around.terms & KNOWN - SORTS | {"rate"})
        own = self._read_label_before(cell, span)
        beside = own if own.terms else self._find_label_beside(cell)
        if beside and span.kind in ("money", "number"):
            beside = self._add_column(cell, span, beside)
        if beside:
            yield beside
        if not own.terms and (above := self._find_caption(cell) or self._find_label_above(cell, beside)):
            yield above
        if span.kind == "number" and (unit := re.match(r" ([^\W\d]{3,})", cell.text[span.end :])):
            yield make_label(unit[1], 0.85)  # "3 nights"

    def _read_label_before(self, cell: Cell, span: TypedSpan) -> Label:
        """Read the words between a value and the one before it. In "Order 12 of 3 May", the date is the order's."""
        earlier = [each for each in self.spans[cell] if each.end <= span.start and _is_substantial(each)]
        text = cell.text[earlier[-1].end if earlier else 0 : span.start]
        *before, last = _COLON.split(_SENTENCE_END.split(text)[-1].rstrip(_TRIMMED))
        if before:
            last = self._split_off_label(last)[1] if span.start and text.rstrip().endswith(":") else before[-1] + last
        label = make_label(last)
        if earlier and not label.terms and span.kind == "date":
            first = self._read_label_before(cell, earlier[-1])
            return first._replace(terms=first.terms - {"number"}, weight=0.95)
        return label

    def _read_sentence(self, cell: Cell, span: TypedSpan) -> Iterator[Label]:
        above = cell.above
        lead = f"{above.text} " if above and _is_prose(above) else ""
        before = _SENTENCE_END.split(lead + cell.text[: span.start] + "x")[-1][:-1]
        clause = _CLAUSE_END.split(before)[-1]
        terms = vocabulary.list_terms(re.sub(r"\S*\d\S*", "", clause))[-_NEAREST_TERMS:]
        text = " ".join(clause.split()[-6:]).strip(_TRIMMED + "$€£(")
        yield Label(text, frozenset(terms), 0.95, is_sentence=True)
        if span.kind == "number" and (unit := re.match(r"(?: [^\W\d]+'?){1,4}", cell.text[span.end :])):
            yield make_label(unit[0], 0.85)._replace(is_sentence=True)  # "25 days of holiday"

    def _add_range(self, cell: Cell, span: TypedSpan, label: Label) -> Label:
        """Say of a date that it is a deadline, or the start or the end of a period."""
        terms = vocabulary.read_preposition(cell.text[: span.start] or label.text)
        if dates := self._find_range(cell):
            terms = frozenset({"start" if span == dates[0] else "end"})
        elif label.terms & {"start", "end", "due", "cumulative"}:
            return label
        return label._replace(terms=(label.terms - {"pay"} if "due" in terms else label.terms) | terms)

    def _find_range(self, cell: Cell) -> list[TypedSpan]:
        dates = [each for each in self.spans[cell] if each.kind == "date"]
        is_range = len(dates) == 2 and dates[1].start - dates[0].end < 10
        return dates if is_range else []

    def _find_label_beside(self, cell: Cell) -> Label | None:
        """Find the nearest words to the left, past any figures of the same row."""
        other, weight = cell.before, 1.0
        while other and not read_terms(text := self._remove_values(other)):
            weight = weight if all(each.kind in ("money", "rate", "number") for each in self.spans[other]) else 0.9
            other = other.before
        if not other or _is_prose(other) or _BOX.search(text):
            return None
        if _has_own_value(other):
            return None
        is_a_value = other.before and self.is_label(other.before) and not self.is_label(other)
        return make_label(text, 0.7 if is_a_value else weight)

    def _remove_values(self, cell: Cell) -> str:
        text = cell.text
        for span in self.spans[cell]:
            if _is_substantial(span):
                text = text[: span.start] + " " * (span.end - span.start) + text[span.end :]
        return text

    def _add_column(self, cell: Cell, span: TypedSpan, label: Label) -> Label:
        """Where one label has several figures, add what the column's heading says: "Tax", and "Year to date"."""
        row = [other for other in (cell.before, cell.after) if other and self._is_figure(other)]
        shares_cell = any(each.kind == "money" and each.start >= span.end for each in self.spans[cell])
        if not (row or shares_cell):
            return label
        if not self._is_figure(cell):
            return label._replace(weight=0.7)  # "Tax on 112.90", and then the tax
        heading = self._find_column_heading(cell)
        if heading and (terms := read_terms(heading.text) & KNOWN - {"period"}):
            return label._replace(terms=label.terms | terms, weight=0.9 * label.weight)
        is_last = not (shares_cell or cell.after in row)
        return label._replace(weight=label.weight * (0.9 if heading or is_last else 0.85))

    def _is_figure(self, cell: Cell) -> bool:
        has_number = any(each.kind in ("money", "number") for each in self.spans[cell])
        return has_number and not read_terms(self._remove_values(cell)) & KNOWN and len(cell.words) < 4

    def _find_column_heading(self, cell: Cell) -> Cell | None:
        for line in islice(cell.line.walk(-1), 25):
            has_money = any(span.kind == "money" for each in line.cells for span in self.spans[each])
            if not has_money and len(line.cells) > 1:
                return next((each for each in line.cells if each.overlaps(cell)), None)
        return None

    def _find_caption(self, cell: Cell) -> Label | None:
        below = cell.below
        return make_label(below.text, 0.95) if below and below.above is cell and self._is_caption(below) else None

    def _is_caption(self, cell: Cell) -> bool:
        """Whether a cell is a label in small print under its value, as under a line to write on."""
        above, below = cell.above, cell.below
        if not (above and above.size / 2 < cell.size < SMALLER_TYPE * above.size and above.is_aligned_with(cell)):
            return False
        if self.spans[cell] or ":" in cell.text + above.text or not self.is_label(cell) or self.is_label(above):
            return False
        if (cell.after and not self.is_label(cell.after)) or (above.before and self.is_label(above.before)):
            return False
        gap = cell.line.middle - above.line.middle
        if gap > 1.6 * above.size or (below and below.line.middle - cell.line.middle < 1.3 * gap):
            return False
        earlier = above.above
        return not (earlier and self.is_label(earlier) and above.line.middle - earlier.line.middle < 1.3 * gap)

    def _find_label_above(self, cell: Cell, beside: Label | None) -> Label | None:
        above = cell.above
        if (
            len(cell.line.cells) > 2
            and self._is_figure(cell)
            and any(each and self._is_figure(each) and len(each.line.cells) > 2 for each in (above, cell.below))
        ):
            heading = self._find_column_heading(cell)
            return make_label(heading.text, IN_COLUMN) if heading else None
        if not above or len(above.words) > LONGEST_LABEL or _BOX.search(above.text):
            return None
        if any(map(_is_substantial, self.spans[above])) or _has_own_value(above) or self._is_caption(above):
            return None
        if self._is_label_row(above.line):
            return make_label(above.text, 0.6 if beside and beside.terms <= KNOWN else 0.95)
        has_value_beside = above.after and not self.has_own_label(above.after) and self.is_near(above, above.after)
        if (
            has_value_beside
            or not above.is_aligned_with(cell)
            or (beside and cell.before and self.is_label(cell.before))
        ):
            return None
        is_a_value = above.before and self.is_label(above.before) and not self.is_label(above)
        return None if is_a_value else make_label(above.text, 0.92)

    def is_near(self, label: Cell, value: Cell) -> bool:
        """Whether a cell can be the value of the one to its left, and is not the start of another column of text."""
        if self._is_figure(value) or value.left - label.right < 14 * label.size:
            return True
        rows = (other for other in (label.above, label.below) if other and other.after)
        is_in_list = any(other.after and other.after.is_aligned_with(value) for other in rows)
        return is_in_list and len(label.line.cells) == 2 and not (self.is_label(label) and self._heads_block(label))

    def _heads_block(self, cell: Cell) -> bool:
        """Whether a label such as "Bill to" has a name under it, and not the next label."""
        below = cell.below
        return bool(below and read_terms(cell.text) <= PARTIES and not read_terms(below.text) & KNOWN)

    def _is_label_row(self, line: Line) -> bool:
        if len(line.cells) < 2 or any(_is_substantial(span) for cell in line.cells for span in self.spans[cell]):
            return False
        labels = [self.is_label(cell) for cell in line.cells]
        alternates = all(labels[::2]) and not any(labels[1::2]) and len(labels) % 2 == 0
        if alternates and all(cell.text.endswith(":") for cell in line.cells[::2]):
            return False
        return line.labels_next or (sum(labels) > len(labels) / 2 and not alternates and labels[0])

    def _list_texts(self, cell: Cell) -> Iterator[ValueCandidate]:
        if _BOX.search(cell.text):
            return
        colons = [found.end() for found in _COLON.finditer(cell.text) if found.start()]
        if colons:
            yield from self._list_after_colons(cell, colons)
            return
        start = len(cell.text) - len(cell.text.lstrip(_TRIMMED))
        before = cell.before.before if cell.before and not cell.before.text.strip(_TRIMMED) else cell.before
        follows_colon = bool(start or (cell.before and cell.before.text.endswith((":", "?"))))
        labels_next = self.is_label(cell) and cell.after and not self.has_own_label(cell.after)
        is_label = self._is_caption(cell) or (self._is_label_row(cell.line) and not self._find_caption(cell))
        if labels_next or is_label or not cell.text[start:]:
            return
        beside = self._find_label_beside(cell) if before and not any(map(_is_substantial, self.spans[before])) else None
        if beside and before and not follows_colon and (self.has_own_label(cell) or not self.is_near(before, cell)):
            beside = beside._replace(weight=0.5 if self.has_own_label(cell) else 0.85)
        above = None if follows_colon else self._find_caption(cell) or self._find_label_above(cell, beside)
        if above and (
            self.has_own_label(cell) or cell.text.startswith("(") or (cell.after and cell.after.text.startswith(":"))
        ):
            above = above._replace(weight=0.5)
        labels = tuple(each for each in (beside, above) if each and each.terms)
        yield self._make_text(cell, start, len(cell.text), labels)
        yield from self._list_after_names(cell)

    def _list_after_colons(self, cell: Cell, colons: list[int]) -> Iterator[ValueCandidate]:
        label = _SENTENCE_END.split(cell.text[: colons[0]])[-1]
        for start, following in zip(colons, [*colons[1:], None], strict=True):
            value, next_label = cell.text[start:following], ""
            if following:
                value, next_label = self._split_off_label(value)
            if trimmed := value.strip(_TRIMMED):
                at = start + value.index(trimmed)
                yield self._make_text(cell, at, at + len(trimmed), (make_label(label),))
            label = next_label

    def _list_after_names(self, cell: Cell) -> Iterator[ValueCandidate]:
        """List what follows a label with neither a colon nor a gap, as in "Employee Ann Lee"."""
        for start, _end, _box in reversed(cell.words[1:5]):
            if read_terms(cell.text[:start]) in self._names and not cell.text[start].islower():
                if not (self._is_name(cell.text) or self._is_name(cell.text[start:].split()[0])):
                    yield self._make_text(
                        cell, start, len(cell.text.rstrip(".")), (make_label(cell.text[:start], 0.75),)
                    )
                return

    def _split_off_label(self, text: str) -> tuple[str, str]:
        """Split what stands between two colons into the first one's value and the second one's label."""
        starts = [word.start() for word in re.finditer(r"\S+", text)][-4:]
        named = (at for at in starts if self._is_name(text[at:]) and not any(map(str.isdigit, text[at:])))
        cut = next(named, starts[-1] if starts else 0)
        return text[:cut], text[cut:]

    def _make_text(self, cell: Cell, start: int, end: int, labels: tuple[Label, ...]) -> ValueCandidate:
        candidate = ValueCandidate("text", cell, start, end, labels)
        if not labels or end < len(cell.text.rstrip(_TRIMMED)):
            return candidate
        return replace(candidate, more=tuple(islice(self.follow_block(cell, start), _MAX_BLOCK)))

    def follow_block(self, cell: Cell, start: int = 0) -> Iterator[Cell]:
        """Go down the lines that carry on a cell's text."""
        edges = cell.left, cell.list_boxes(start)[0].left
        while (below := cell.below) and below.line.middle - cell.line.middle < 1.9 * cell.size:
            is_aligned = below.is_aligned_with(cell) or any(abs(below.left - each) < cell.size for each in edges)
            is_labelled = below.before and self.is_label(below.before) and self.is_near(below.before, below)
            if not is_aligned or is_labelled or self.is_label(below) or _COLON.search(below.text):
                return
            if _BOX.search(below.text) or below.size < 0.8 * cell.size:
                return
            yield (cell := below)


def _is_substantial(span: TypedSpan) -> bool:
    """Whether a value is more than a label could hold, as "VAT 20%" and "Address 2" do."""
    return span.kind != "rate" and (span.kind == "money" or span.end - span.start > 2)


def _has_own_value(cell: Cell) -> bool:
    """Whether something follows a cell's colon. In "Total: EUR", that is only the start of the next cell's amount."""
    text = _LAST_WORD.sub(lambda word: "" if vocabulary.is_currency_sign(word[1]) else word[0], cell.text)
    return bool(_COLON.search(text.rstrip(_TRIMMED + "?"), 1))


def _is_prose(cell: Cell) -> bool:
    words = cell.text.split()
    in_lower_case = sum(word.islower() for word in words)
    if len(words) > LONGEST_LABEL - 2 and in_lower_case > 3:
        return True
    above = cell.above if cell.text.endswith(".") and len(cell.line.cells) == 1 else None
    return bool(above and len(above.words) > LONGEST_LABEL and not above.text.endswith(".")) or (
        cell.text.endswith(".") and in_lower_case > 2
    )
