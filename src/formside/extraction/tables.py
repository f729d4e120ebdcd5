"""Reads a table's rows, under the line whose headings answer a repeat's columns."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import permutations
from typing import Any, NamedTuple

from formside.documents.reading.lines import Box
from formside.extraction import likeness
from formside.extraction.candidates import make_label
from formside.extraction.fields import Finding, WantedField
from formside.extraction.layout import Cell, Line
from formside.extraction.likeness import LIKELY, SURE
from formside.extraction.matching import Cosines, is_locale_day_first
from formside.extraction.reading import DocumentReading
from formside.extraction.spans import find_spans
from formside.extraction.vocabulary import KNOWN, Terms, fold, read_terms
from formside.i18n import _

_MAX_GAP = 6  # lines that are no row, after which the table has ended
_CLOSING = frozenset({"total", "net", "gross", "due", "balance"})
_IN_CLOSING = _CLOSING | {"tax", "amount", "invoice", "quantity", "rounding", "item", "salary", "deduction", "pay"}
_LINE_TOTAL = frozenset({"amount", "total", "net", "gross", "price"})


class Heading(NamedTuple):
    text: str
    left: float
    right: float


class TableReader:
    def __init__(self, field: WantedField, reading: DocumentReading, cosines: Cosines) -> None:
        self._field = field
        self._reading = reading
        self._cosines = cosines

    def read(self) -> list[Finding]:
        """Read the table that fits best, with its continuations under the same headings."""
        tables: dict[tuple[str, ...], tuple[float, list[Finding]]] = {}
        for line in filter(self._may_be_header, self._reading.lines):
            headings = [heading for cell in line.cells for heading in _split_heading(cell)]
            columns = self._assign(headings)
            if len(columns) >= min(2, len(self._field.columns)) and (
                rows := list(self._read_rows(line, headings, columns))
            ):
                fit = sum(score for score, _column in columns.values())
                tables.setdefault(tuple(each.text for each in headings), (fit, []))[1].extend(rows)
        return max(tables.values(), key=lambda table: (round(table[0]), len(table[1])), default=(0, []))[1]

    def _may_be_header(self, line: Line) -> bool:
        has_values = any(
            span.kind in ("money", "date") for cell in line.cells for span in self._reading.lister.spans[cell]
        )
        return len(line.cells) > 1 and not has_values and not any(cell.text.endswith(":") for cell in line.cells)

    def _assign(self, headings: list[Heading]) -> dict[Heading, tuple[float, WantedField]]:
        """Give each column the heading that answers it best. Of two alike, the later is the row's own total."""
        pairs = [
            (self._compare(column, each, headings), column, each) for column in self._field.columns for each in headings
        ]
        assigned: dict[Heading, tuple[float, WantedField]] = {}
        for score, column, heading in sorted(pairs, key=lambda pair: (-pair[0], -pair[2].left)):
            if (
                score >= LIKELY
                and heading not in assigned
                and all(column is not each for _s, each in assigned.values())
            ):
                assigned[heading] = score, column
        return assigned

    def _compare(self, column: WantedField, heading: Heading, headings: list[Heading]) -> float:
        label, scores = make_label(heading.text), [0.0]
        for name, terms in column.wordings:
            scores.append(likeness.compare_words(terms, label))
            scores.append(likeness.compare_meanings(terms, label, self._cosines.get((name, label.text), 0)))
            if (role := _find_role(terms)) and role == _find_role(label.terms):
                scores.append(0.9)
            elif role == "amount" and _find_role(label.terms) == "price" and heading is headings[-1]:
                scores.append(0.85)  # "Price", as a row's last figure
        if column.shape in ("text", "paragraph") and "item" in label.terms and _find_role(column.terms) == "item":
            return max(scores) + 0.001 * len(heading.text)  # "Description" over "Item"
        return max(scores)

    def _read_rows(
        self, header: Line, headings: list[Heading], columns: dict[Heading, tuple[float, WantedField]]
    ) -> Iterator[Finding]:
        rows: list[tuple[list[Line], dict[Heading, str]]] = []
        figures = [heading for heading, (_score, column) in columns.items() if column.shape in ("number", "date")]
        waiting: list[Line] = []
        for line in header.walk(1):
            entries = _split_row(line, headings)
            if _is_closing(line) and (rows or len(waiting) > 1):
                break
            has_figures = [self._read_entry(columns[each][1], entries.get(each, "")) is not None for each in figures]
            if 2 * sum(has_figures) >= len(figures) and len(entries) > 1:
                if waiting and not re.search(
                    r"[^\W\d]{3}", " ".join(text for each, text in entries.items() if each in columns)
                ):
                    entries |= {
                        each: waiting[-1].text for each in columns if each not in figures
                    }  # its name is above it
                rows.append(([line], entries))
                waiting = []
            elif rows and not waiting and _continues(rows[-1], line, entries, figures):
                rows[-1][0].append(line)
                rows[-1][1].update({each: f"{rows[-1][1][each]} {text}" for each, text in entries.items()})
            elif len(waiting) == _MAX_GAP or (rows and self._may_be_header(line)):
                break
            else:
                waiting.append(line)
        for lines, entries in rows:
            values = {
                column.key: self._read_entry(column, entries.get(each, "")) for each, (_s, column) in columns.items()
            }
            row = {
                column.key: values[column.key] for column in self._field.columns if values.get(column.key) is not None
            }
            place = lines[0].locate([box for line in lines for cell in line.cells for box in cell.list_boxes()])
            doubt = next(self._list_doubts(entries, columns, [each for _lines, each in rows]), "")
            yield Finding(row, " ".join(line.text for line in lines), place, doubt=doubt)

    def _read_entry(self, column: WantedField, text: str) -> Any:
        value: Any = text or None
        if column.shape == "number":
            value = next(reversed(self._read_numbers(text)), None)
        elif column.shape == "date":
            readings = next((span.readings for span in find_spans(text, ".") if span.kind == "date"), (None,))
            order = self._reading.is_day_first
            value = readings[0 if order or (order is None and is_locale_day_first()) else -1]
        elif column.shape == "option":
            value = next((key for key, label in column.options.items() if fold(text) in (fold(key), fold(label))), None)
        elif column.shape not in ("text", "paragraph"):
            value = None
        return value if value is not None and column.accepts(value) else None

    def _read_numbers(self, text: str) -> list[Decimal]:
        spans = find_spans(text, self._reading.lister.decimal_mark)
        return [each for span in spans for each in span.readings if isinstance(each, Decimal)]

    def _list_doubts(
        self,
        entries: dict[Heading, str],
        columns: dict[Heading, tuple[float, WantedField]],
        rows: list[dict[Heading, str]],
    ) -> Iterator[str]:
        for heading, (score, column) in columns.items():
            text = entries.get(heading, "")
            if score < SURE:
                yield _("The document calls this “%(label)s”.", label=heading.text)
            if self._read_entry(column, text) is None and (
                text or all(heading in each for each in rows if each is not entries)
            ):
                yield _("The column “%(label)s” could not be read in this row.", label=heading.text)
            if self._reading.is_day_first is None and any(len(span.readings) > 1 for span in find_spans(text, ".")):
                yield _("The day and the month in “%(date)s” could be the other way round.", date=text)
        roles = {_find_role(read_terms(heading.text)) for heading in entries}
        numbers = [number for text in entries.values() for number in self._read_numbers(text)][-8:]
        multiplies = any(abs(a * b - c) < Decimal("0.02") for a, b, c in permutations(numbers, 3))
        if {"quantity", "price", "amount"} <= roles and not multiplies and not self._adds_up(rows):
            yield _("The quantity times the price is not this row’s amount.")

    def _adds_up(self, rows: list[dict[Heading, str]]) -> bool:
        """Whether the rows' last figures make an amount that the document gives."""
        lasts = (row[max(row, key=lambda each: each.left)] for row in rows)
        total = sum((number for text in lasts for number in self._read_numbers(text)[-1:]), Decimal())
        return len(rows) > 1 and any(each.readings == (total,) for each in self._reading.candidates)


def _find_role(terms: Terms) -> str | None:
    """Say which of a bill's usual columns a heading names."""
    known = terms & KNOWN
    if "quantity" in known:
        return "quantity"
    if "item" in known and known <= {"item", "name", "delivery"}:
        return "item"
    if known and known <= _LINE_TOTAL | {"unit", "rate"}:
        if known & {"amount", "total"} and "unit" not in known:
            return "amount"
        return "price" if known & {"price", "rate"} else None if "unit" in known else "amount"
    return None


def _split_heading(cell: Cell) -> list[Heading]:
    """Split headings that are set so close as to make one cell, such as "Qty Price Amount"."""
    words = [Heading(cell.text[start:end], box.left, box.right) for start, end, box in cell.words]
    roles = {role for word in words if (role := _find_role(read_terms(word.text)))}
    if (
        len(roles) < 2
        or (roles == {"price", "amount"} and "total" in read_terms(words[0].text))
        or roles == {"item", "amount"}
        or roles == {"item", "price"}
    ):
        return [Heading(cell.text, cell.left, cell.right)]
    headings: list[Heading] = []
    for word in words:
        if headings and read_terms(headings[-1].text) == {"unit"}:
            word = Heading(f"{headings[-1].text} {word.text}", headings.pop().left, word.right)
        headings.append(word)
    return headings


def _split_row(line: Line, headings: list[Heading]) -> dict[Heading, str]:
    """Put each cell under its heading. One that runs under several is split, unless it is all words."""

    def find_heading(boxes: Sequence[Box]) -> Heading:
        left, right = boxes[0].left, boxes[-1].right
        return max(headings, key=lambda each: min(each.right, right) - max(each.left, left))

    entries: dict[Heading, str] = {}
    for cell in line.cells:
        under = [each for each in headings if each.left < cell.right and cell.left < each.right]
        parts = [(cell.text, cell.list_boxes())]
        if len(under) > 1 and any(map(str.isdigit, cell.text)):
            parts = [(cell.text[start:end], [box]) for start, end, box in cell.words]
        heading: Heading | None = None
        for text, boxes in parts:
            is_first_word = heading and not any(map(str.isdigit, text)) and any(map(str.isalpha, entries[heading]))
            heading = heading if is_first_word and heading else find_heading(boxes)
            entries[heading] = f"{entries.get(heading, '')} {text}".lstrip()
    return entries


def _is_closing(line: Line) -> bool:
    """Whether a line sums up the table. "Total care kit" is an item."""
    words = [terms for cell in line.cells if (terms := read_terms(cell.text))]
    return bool(words) and any(terms & _CLOSING and terms <= _IN_CLOSING for terms in (words[0], words[-1]))


def _continues(
    row: tuple[list[Line], dict[Heading, str]], line: Line, entries: dict[Heading, str], figures: list[Heading]
) -> bool:
    """Whether a line carries on the text of the row above it."""
    lines, above = row
    is_close = line.middle - lines[-1].middle < 1.6 * line.cells[0].size
    is_text = all(each in above and each not in figures for each in entries) and ":" not in line.text
    return is_close and is_text and len(lines) < 3
