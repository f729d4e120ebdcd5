"""Reads a table's rows, under the line whose headings answer a repeat's columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import permutations
from typing import Any, NamedTuple

from formside.extraction import doubts, likeness
from formside.extraction.candidates import make_label
from formside.extraction.columns import Heading, TableEntry, find_role, read_headings, split_row
from formside.extraction.fields import Finding, WantedField
from formside.extraction.layout import Line
from formside.extraction.likeness import LIKELY, SURE
from formside.extraction.matching import Cosines, choose_date
from formside.extraction.reading import DocumentReading
from formside.extraction.spans import find_spans
from formside.extraction.vocabulary import read_terms
from formside.i18n import _
from formside.search.words import fold

_MAX_GAP = 6  # lines that are no row, after which the table has ended
_CLOSING = frozenset({"total", "net", "gross", "due", "balance"})
_IN_CLOSING = _CLOSING | {"tax", "amount", "invoice", "quantity", "rounding", "item", "salary", "deduction", "pay"}


class _Column(NamedTuple):
    field: WantedField
    heading: Heading
    score: float


@dataclass
class _Row:
    lines: list[Line]
    entries: dict[Heading, TableEntry]

    def get_text(self, heading: Heading) -> str:
        return self.entries.get(heading, TableEntry()).text


def read_table(field: WantedField, reading: DocumentReading, cosines: Cosines) -> list[Finding]:
    """Read the table that fits a repeat best, with its continuations under the same headings."""
    found: dict[tuple[str, ...], tuple[int, list[Finding]]] = {}
    for line in reading.lines:
        if _may_be_header(line, reading):
            headings = read_headings(line)
            columns = _assign_columns(field, headings, cosines)
            if len(columns) >= min(2, len(field.columns)) and (
                rows := _Table(field, reading, headings, columns).read(line)
            ):
                found.setdefault(tuple(each.text for each in headings), (len(columns), []))[1].extend(rows)
    return max(found.values(), key=lambda table: (table[0], len(table[1])), default=(0, []))[1]


def _may_be_header(line: Line, reading: DocumentReading) -> bool:
    has_values = any(span.kind in ("money", "date") for cell in line.cells for span in reading.lister.spans[cell])
    return len(line.cells) > 1 and not has_values and not any(cell.text.endswith(":") for cell in line.cells)


def _assign_columns(field: WantedField, headings: list[Heading], cosines: Cosines) -> list[_Column]:
    """Give each column the heading that answers it best. Of two alike, the later is the row's own total."""
    pairs = (
        _Column(column, heading, _compare(column, heading, cosines, is_last=heading is headings[-1]))
        for column in field.columns
        for heading in headings
    )
    assigned: list[_Column] = []
    for pair in sorted(pairs, key=lambda pair: (-pair.score, -pair.heading.left)):
        if pair.score >= LIKELY and not any(
            each.field is pair.field or each.heading == pair.heading for each in assigned
        ):
            assigned.append(pair)
    return sorted(assigned, key=lambda each: field.columns.index(each.field))


def _compare(column: WantedField, heading: Heading, cosines: Cosines, *, is_last: bool) -> float:
    label, scores = make_label(heading.text), [0.0]
    for name, terms in column.wordings:
        scores.append(likeness.compare_words(terms, label))
        scores.append(likeness.compare_meanings(terms, label, cosines.get((name, label.text), 0)))
        if (role := find_role(terms)) and role == heading.role:
            scores.append(0.9)
        elif (role, heading.role) == ("amount", "price") and is_last:
            scores.append(0.85)
    # Beside "Description", "Item" is a code.
    return max(scores) + (0.001 * len(heading.text) if heading.role == "item" else 0)


class _Table:
    def __init__(
        self, field: WantedField, reading: DocumentReading, headings: list[Heading], columns: list[_Column]
    ) -> None:
        self._field = field
        self._reading = reading
        self._headings = headings
        self._columns = columns
        self._figures = [each for each in columns if each.field.shape in ("number", "date")]
        self._texts = [each.heading for each in columns if each.field.shape in ("text", "paragraph")]

    def read(self, header: Line) -> list[Finding]:
        rows = self._collect_rows(header)
        return [self._to_finding(row, rows) for row in rows]

    def _collect_rows(self, header: Line) -> list[_Row]:
        rows: list[_Row] = []
        waiting: list[Line] = []  # the lines since the last row
        is_summed = names_come_first = False
        for line in header.walk(1):
            row = _Row([line], split_row(line, self._headings))
            if (closing := _read_closing(line)) and rows:
                if closing != {"net"}:  # more rows may follow a subtotal
                    break
                is_summed = True
            elif not closing and self._is_row(row, must_be_whole=is_summed):
                has_name = not self._texts or re.search(r"[^\W\d]{3}", " ".join(map(row.get_text, self._texts)))
                if waiting and not has_name and ":" not in waiting[-1].text:
                    boxes = tuple(box for cell in waiting[-1].cells for box in cell.list_boxes())
                    row.entries[self._texts[0]] = TableEntry(waiting[-1].text, boxes)
                    names_come_first = True
                rows.append(row)
                waiting = []
            elif rows and not (waiting or names_come_first) and self._continues(rows[-1], row):
                rows[-1].lines.append(line)
                rows[-1].entries |= {at: rows[-1].entries[at].extend(entry) for at, entry in row.entries.items()}
            elif len(waiting) == _MAX_GAP or (rows and len(line.cells) > 2 and _may_be_header(line, self._reading)):
                break
            else:
                waiting.append(line)
        return rows

    def _is_row(self, row: _Row, *, must_be_whole: bool) -> bool:
        """Whether a line has a row's figures. A note such as "Discount: 2%" needs them all."""
        read = sum(self._read_entry(each, row) is not None for each in self._figures)
        if must_be_whole or ":" in row.lines[0].text:
            return read == len(self._figures) and len(row.entries) >= len(self._headings) * 2 / 3
        return 2 * read >= len(self._figures) and len(row.entries) > 1

    def _continues(self, row: _Row, following: _Row) -> bool:
        """Whether a line carries on the text of the row above it."""
        (line,) = following.lines
        is_close = line.middle - row.lines[-1].middle < 1.6 * line.cells[0].size
        is_text = all(each in row.entries and each in self._texts for each in following.entries)
        return is_close and is_text and ":" not in line.text and len(row.lines) < 3

    def _to_finding(self, row: _Row, rows: Sequence[_Row]) -> Finding:
        first = row.lines[0]
        values = {each: value for each in self._columns if (value := self._read_entry(each, row)) is not None}
        places = {each.field.key: first.locate(row.entries[each.heading].boxes) for each in values}
        return Finding(
            {each.field.key: value for each, value in values.items()},
            " ".join(line.text for line in row.lines),
            first.locate([box for entry in row.entries.values() for box in entry.boxes]),
            doubt=next(self._list_doubts(row, rows), ""),
            cell_places=places,
        )

    def _read_entry(self, column: _Column, row: _Row) -> Any:
        field, text = column.field, row.get_text(column.heading)
        value: Any = None
        match field.shape:
            case "text" | "paragraph":
                value = text or None
            case "number":
                value = next(reversed(self._read_numbers(text)), None)
            case "date":
                dates = (span.readings for span in find_spans(text, ".") if span.kind == "date")
                value = next((choose_date(each, self._reading.is_day_first) for each in dates), None)
            case "option":
                value = next(
                    (key for key, label in field.options.items() if fold(text) in (fold(key), fold(label))), None
                )
        return value if value is not None and field.accepts(value) else None

    def _read_numbers(self, text: str) -> list[Decimal]:
        spans = find_spans(text, self._reading.lister.decimal_mark)
        return [each for span in spans for each in span.readings if isinstance(each, Decimal)]

    def _list_doubts(self, row: _Row, rows: Sequence[_Row]) -> Iterator[str]:
        for column in self._columns:
            text = row.get_text(column.heading)
            is_expected = text or all(column.heading in each.entries for each in rows if each is not row)
            if column.score < SURE:
                yield doubts.describe_label(column.heading.text)
            if is_expected and self._read_entry(column, row) is None:
                yield _("The column “%(label)s” could not be read in this row.", label=column.heading.text)
            if self._reading.is_day_first is None and any(len(span.readings) > 1 for span in find_spans(text, ".")):
                yield doubts.describe_open_date(text)
        spare = set(self._headings) - {each.heading for each in self._columns}
        has_spare_figure = any(not each.role and self._read_numbers(row.get_text(each)) for each in spare)
        needed = ("item", "amount", "quantity", "price") if has_spare_figure else ("item", "amount")
        for field in self._field.columns if spare else ():
            if find_role(field.terms) in needed and not any(each.field is field for each in self._columns):
                yield _("No column was found for “%(label)s”.", label=field.names[0])
        numbers = [number for entry in row.entries.values() for number in self._read_numbers(entry.text)][-8:]
        multiplies = any(abs(a * b - c) < Decimal("0.02") for a, b, c in permutations(numbers, 3))
        if {"quantity", "price", "amount"} <= {each.role for each in row.entries} and not (
            multiplies or self._do_rows_add_up(rows)
        ):
            yield _("The quantity times the price is not this row’s amount.")

    def _do_rows_add_up(self, rows: Sequence[_Row]) -> bool:
        """Whether the rows' last figures make an amount that the document gives."""
        lasts = (row.get_text(self._headings[-1]) for row in rows)
        total = sum((number for text in lasts for number in self._read_numbers(text)[-1:]), Decimal())
        return len(rows) > 1 and any(each.readings == (total,) for each in self._reading.candidates)


def _read_closing(line: Line) -> frozenset[str]:
    """Read the terms of a line that sums up the table. "Total care kit" has none, since it is an item."""
    worded = [terms for cell in line.cells if (terms := read_terms(cell.text))]
    return next((each for each in worded[:1] + worded[-1:] if each & _CLOSING and each <= _IN_CLOSING), frozenset())
