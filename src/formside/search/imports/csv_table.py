"""The table in a CSV file, as spreadsheets save it: with any usual separator, a heading above, and a total below."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.search.records import MAX_TEXT
from formside.search.words import fold

T = TypeVar("T")

_SEPARATORS = ",;\t|"
_FIRST_ROWS = 30  # in which the separator and the header are looked for
_TOTALS = re.compile(r"((grand )?totals?|sum)[:\s][\W\d]*\d\W*", re.IGNORECASE)

csv.field_size_limit(MAX_TEXT)


class NumberedLine(NamedTuple, Generic[T]):
    number: int
    content: T


class CsvTable(NamedTuple):
    separator: str
    names: list[str]
    rows: list[NumberedLine[dict[str, str]]]


def line_error(number: int, message: str) -> FieldError:
    return FieldError("file", _("Line %(number)d: %(fault)s", number=number, fault=message))


def file_error(message: str) -> Invalid:
    return Invalid(FieldError("file", message))


def read(text: str, known: Collection[str]) -> CsvTable:
    """Find and read the table in a CSV text. `known` has folded names that mark a row as the header."""
    stated = re.match(r'"?sep=(.)"?\n', text)  # Excel's own way to say it
    text = text[stated.end() - 1 :] if stated else text
    separator = stated[1] if stated else max(_SEPARATORS, key=lambda each: _score_separator(text, each, known))
    rows = list(_read_rows(text, separator))
    if not rows:
        raise file_error(_("The file has no records."))
    header = _find_header(rows[:_FIRST_ROWS], known)
    names = [" ".join(name.split()) for name in header.content]
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise Invalid(line_error(header.number, _("Two columns are named “%(name)s”.", name=twice[0])))
    body = [row for row in rows if row.number > header.number and row.content != header.content]
    if body[1:] and _TOTALS.fullmatch(" ".join(body[-1].content).strip()):
        body.pop()
    return CsvTable(separator, [name for name in names if name], [_name_cells(row, names) for row in body])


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
    rows: list[list[str]] = []
    with suppress(Invalid):
        rows.extend(row for _number, row in islice(_read_rows(text[:1_000_000], separator), _FIRST_ROWS))
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = max(widths.items(), key=lambda item: item[1], default=(0, 0))
    return any(_has_known_name(row, known) for row in rows if len(row) > 1), count, width


def _find_header(rows: list[NumberedLine[list[str]]], known: Collection[str]) -> NumberedLine[list[str]]:
    """Find the row of column names. A heading or a note above it fills fewer cells."""
    widest = max(_count_filled(row) for _number, row in rows)
    wide = [row for row in rows if _count_filled(row.content) > widest / 2]
    named = [row for row in rows if _has_known_name(row.content, known)]
    return next((row for row in wide if row in named), named[0] if named else wide[0])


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


def _has_known_name(row: list[str], known: Collection[str]) -> bool:
    return any(fold(cell[:200]) in known for cell in row)


def _count_filled(row: list[str]) -> int:
    return sum(map(bool, row))
