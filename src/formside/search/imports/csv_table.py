"""The table in a CSV file, as spreadsheets save it: with any usual separator, and perhaps a heading above."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from statistics import median_high
from typing import Generic, NamedTuple, TypeVar

from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.search.records import MAX_TEXT
from formside.search.words import fold

T = TypeVar("T")

_SEPARATORS = ",;\t|"
_FIRST_ROWS = 30  # in which the separator and the header are looked for

csv.field_size_limit(MAX_TEXT)


class NumberedLine(NamedTuple, Generic[T]):
    number: int
    content: T


class CsvTable(NamedTuple):
    separator: str
    header: NumberedLine[list[str]]
    rows: list[NumberedLine[dict[str, str]]]
    left_out: list[NumberedLine[str]]  # with the reasons


def line_error(number: int, message: str) -> FieldError:
    return FieldError("file", _("Line %(number)d: %(fault)s", number=number, fault=message))


def file_error(message: str) -> Invalid:
    return Invalid(FieldError("file", message))


def read(text: str, known: Collection[str], header_line: int | None = None) -> CsvTable:
    """Find and read the table in a CSV text. `known` has the folded names that a header is likely to have."""
    stated = re.match(r'"?sep=(.)"?\n', text)  # Excel's own way to say it
    text = text[stated.end() - 1 :] if stated else text
    separator = stated[1] if stated else max(_SEPARATORS, key=lambda each: _score_separator(text, each, known))
    return find_table(list(_read_rows(text, separator)), separator, known, header_line)


def find_table(
    rows: list[NumberedLine[list[str]]], separator: str, known: Collection[str], header_line: int | None
) -> CsvTable:
    """Find the header among rows that are not empty, and name the cells under it. A workbook has no `separator`."""
    if not rows:
        raise file_error(_("The file has no records."))
    header = _get_row(rows, header_line) if header_line else _find_header(rows[:_FIRST_ROWS], known)
    names = [" ".join(name.split()) for name in header.content]
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise Invalid(line_error(header.number, _("Two columns are named “%(name)s”.", name=twice[0])))
    body, left_out = [], []
    for row in rows:
        if row.number < header.number:
            reason = _("It is above the header: “%(text)s”.", text=" ".join(row.content).strip()[:80])
            left_out.append(NumberedLine(row.number, reason))
        elif row.content != header.content:
            body.append(_name_cells(row, names))
        elif row is not header:
            left_out.append(NumberedLine(row.number, _("It repeats the header.")))
    return CsvTable(separator, NumberedLine(header.number, [name for name in names if name]), body, left_out)


def _get_row(rows: list[NumberedLine[list[str]]], number: int) -> NumberedLine[list[str]]:
    if found := next((row for row in rows if row.number == number), None):
        return found
    raise Invalid(FieldError("headerLine", _("No row begins on this line.")))


def _read_rows(text: str, separator: str) -> Iterator[NumberedLine[list[str]]]:
    """Yield the rows that are not empty."""
    reader, number = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True), 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield NumberedLine(number, cells)
            number = reader.line_num + 1
    except csv.Error as error:
        message = _("This row cannot be read (%(cause)s). Check its quotation marks.", cause=error)
        raise Invalid(line_error(number, message)) from None


def _score_separator(text: str, separator: str, known: Collection[str]) -> tuple[bool, int, int]:
    """Score how well a separator makes a table of the first rows."""
    rows: list[NumberedLine[list[str]]] = []
    with suppress(Invalid):
        rows.extend(islice(_read_rows(text[:1_000_000], separator), _FIRST_ROWS))
    if not (widths := Counter(len(row) for _number, row in rows if len(row) > 1)):
        return False, 0, 0
    (width, count), header = widths.most_common(1)[0], _find_header(rows, known).content
    return len(header) > 1 and _count_known_names(header, known) > 0, count, width


def _find_header(rows: list[NumberedLine[list[str]]], known: Collection[str]) -> NumberedLine[list[str]]:
    """Find the row of column names: the first that is not a heading or a note, which fill fewer cells.

    If it has no known name, another row is taken that has two, or that has one and cannot be a row under the first.
    """
    usual = median_high([filled for _number, row in rows if (filled := _count_filled(row)) > 1] or [1])
    first = next(row for row in rows if _count_filled(row.content) > usual / 2)
    if _count_known_names(first.content, known):
        return first
    for row in rows:
        could_be_data = row.number > first.number and not _has_unnamed_cell(row.content, first.content)
        if _count_known_names(row.content, known) >= (2 if could_be_data else 1):
            return row
    return first


def _name_cells(row: NumberedLine[list[str]], names: list[str]) -> NumberedLine[dict[str, str]]:
    for place, cell in enumerate(row.content):
        is_row_number = place == 0 and cell.isdecimal()  # as pandas and R write them, under no name
        if cell and not (names[place : place + 1] or [""])[0] and not is_row_number:
            message = _(
                "“%(value)s” is under no column name. Name the column, or put quotation marks around text that has the "
                "separator in it.",
                value=cell[:40],
            )
            raise Invalid(line_error(row.number, message))
    cells = [*row.content, *[""] * len(names)]
    return NumberedLine(row.number, {name: cell for name, cell in zip(names, cells, strict=False) if name})


def _count_known_names(row: list[str], known: Collection[str]) -> int:
    return len({fold(cell[:200]) for cell in row}.intersection(known))


def _count_filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _has_unnamed_cell(row: list[str], names: list[str]) -> bool:
    """Say whether a row has a cell under no name. The first cell is left aside, since it may be a row number."""
    return any(cell and not name for cell, name in zip_longest(row[1:], names[1:]))
