"""Gives each column of a sheet its type: number, date or Boolean if all its cells are one, and otherwise text.

A cell can have a reading under each of two conventions, as 1.234 and 01/02/2031 do. Its column settles which holds, or
else the rest of the file. Nothing is guessed: what stays open is refused, with the option that would settle it.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from formside.documents.formats import NumberCell
from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.search.imports.csv_table import CsvTable, NumberedLine, line_error

Readings = dict[str, Any]  # by convention

_LONGEST_VALUE = 60
_EMPTY_CELLS = {"", "-", "–", "—", "n/a", "#n/a", "na", "null", "none", "nan", "#div/0!", "#value!", "#ref!"}
_UNIT = re.compile(r"\s?([$€£¥₹%])\s?")
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_NUMBERS = {
    name: re.compile(
        rf"(0|[1-9]\d*|[1-9]\d{{0,2}}(?:[{group}\s'’]\d{{3}})+|(?=[{mark}]))(?:[{mark}](\d+))?([eE][-+]\d\d?)?"
    )
    for name, mark, group in (("point", ".", ","), ("comma", ",", "."))
}
_PLAIN_DAYS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")
_DAYS = {"dayFirst": (*_PLAIN_DAYS, "%d %m %Y", "%d %m %y"), "monthFirst": (*_PLAIN_DAYS, "%m %d %Y", "%m %d %y")}
# Without a name, a slash or a whole year in it, it is more likely a version or a code.
_DAY_LIKE = re.compile(r"(?=.*(\d{4}|/|[a-z]{3}))(?P<day>\w{1,9}[-/., ]+\w{1,9}[-/., ]+\d{1,4})\.?", re.IGNORECASE)
_TIME = re.compile(r"(?:T|,? )(\d\d?):(\d\d)(:\d\d(?:\.\d+)?)?(?: ?([AP])M)?(Z|[-+]\d\d:?\d\d)?$", re.IGNORECASE)


class _TypedColumn(NamedTuple):
    option: str
    readings: dict[str, Readings]  # by cell
    conventions: set[str]  # under which every cell has one
    unit: str


def convert_rows(
    sheet: CsvTable, names: Sequence[str], options: Mapping[str, str | None]
) -> Iterator[NumberedLine[dict[str, Any]]]:
    columns = {name: column for name in names if (column := _detect_column_type(sheet, name))}
    values = {name: _resolve_readings(sheet, name, columns, options) for name in columns}
    units = {f"{name} unit": column.unit for name, column in columns.items() if column.unit}
    for number, row in sheet.rows:
        texts = {name: str(cell) for name, cell in row.items()}  # and no longer a `NumberCell`
        yield NumberedLine(number, units | texts | {name: of_cell.get(row[name]) for name, of_cell in values.items()})


def leave_out_total(sheet: CsvTable, content_columns: Collection[str]) -> CsvTable:
    """Leave out the last row if it is named as a total, and has the sum of a column or nothing to make a record of."""
    if len(sheet.rows) < 2:
        return sheet
    *above, (number, last) = sheet.rows
    if not is_named_total(next(filter(None, last.values()), "")):
        return sheet
    if summed := next((name for name in last if _is_sum(last[name], [row[name] for _number, row in above])), None):
        reason = _("It is the total of “%(column)s”.", column=summed)
    elif not any(last[name] for name in content_columns):
        reason = _("It is named like a total, and has no title or text.")
    else:
        return sheet
    return sheet._replace(rows=above, left_out=[*sheet.left_out, NumberedLine(number, reason)])


def _is_sum(cell: str, parts: Sequence[str]) -> bool:
    """Whether a cell is the sum of others. They may be rounded, so each can put it off by half a last digit."""
    return any(
        abs(total - sum(_read_amount(part).get(convention, 0) for part in parts))
        < Decimal(len(parts)).scaleb(total.as_tuple().exponent) / 2
        for convention, total in _read_amount(cell).items()
    )


def is_named_total(cell: str) -> bool:
    return bool(_TOTAL.fullmatch(cell))


def _read_amount(cell: str) -> Readings:
    return _read_number(_strip_unit(cell)) if len(cell) < _LONGEST_VALUE else {}


def _strip_unit(cell: str) -> str:
    return _UNIT.sub("", cell.translate(_FULL_WIDTH), 1)


def _detect_column_type(sheet: CsvTable, name: str) -> _TypedColumn | None:
    """Detect a column's type. Returns None for text, which includes amounts in several currencies."""
    cells = dict.fromkeys(row[name] for _number, row in sheet.rows if row[name].lower() not in _EMPTY_CELLS)
    if not cells or max(map(len, cells)) >= _LONGEST_VALUE or len(units := set(_UNIT.findall("|".join(cells)))) > 1:
        return None
    bare = {cell: _strip_unit(cell) for cell in cells}
    readers: dict[str, Callable[[str], Readings]] = {
        "truth": _read_boolean,
        "decimals": _read_number,
        "dates": _read_datetime,
    }
    for option, read in readers.items():
        if all(map(read, bare.values())):
            readings = {cell: read(bare[cell]) for cell in cells}
            readings |= {cell: dict.fromkeys(_NUMBERS, Decimal(cell)) for cell in cells if isinstance(cell, NumberCell)}
            return _TypedColumn(option, readings, set.intersection(*map(set, readings.values())), "".join(units))
    return None


def _resolve_readings(
    sheet: CsvTable, name: str, columns: Mapping[str, _TypedColumn], options: Mapping[str, str | None]
) -> Readings:
    option, readings, conventions, _unit = columns[name]
    elsewhere = {each for other in columns.values() if len(other.conventions) == 1 for each in other.conventions}
    # Whoever separates with commas writes decimals with a point.
    usual = {"point"} if sheet.separator == "," and not any("," in cell for cell in readings) else set()
    hints = ({options.get(option) or ""}, elsewhere, usual)
    chosen = next((both for hint in hints if len(both := conventions & hint) == 1), conventions)
    for cell, possible in readings.items():
        candidates = {possible[each] for each in chosen} if chosen else set(possible.values())
        if len(candidates) > 1:
            number = next(number for number, row in sheet.rows if row[name] == cell)
            first, second = sorted(candidates)
            message = _(
                "“%(value)s” under “%(column)s” could be %(first)s or %(second)s. Say how this file writes them.",
                value=cell,
                column=name,
                first=first,
                second=second,
            )
            raise Invalid(FieldError(option, line_error(number, message).message), code="ambiguous")
    return {cell: next(possible[each] for each in chosen or possible) for cell, possible in readings.items()}


def _read_boolean(cell: str) -> Readings:
    return {"any": cell.lower() == "true"} if cell.lower() in ("true", "false") else {}


def _read_number(cell: str) -> Readings:
    """Read a cell as a number. A plus sign or a leading zero marks a telephone number or a code, which stays text."""
    negative = re.fullmatch(r"[-−](.+)|\((.+)\)|(.+)-", cell)
    digits, sign = ("".join(negative.groups("")), "-") if negative else (cell, "")
    return {
        convention: Decimal(sign + re.sub(r"\D", "", f"0{found[1]}") + f".{found[2] or ''}{found[3] or ''}")
        for convention, pattern in _NUMBERS.items()
        if (found := pattern.fullmatch(digits))
    }


def _read_datetime(cell: str) -> Readings:
    if not (time := _TIME.search(cell)):
        return _read_date(cell)
    hour = int(time[1]) % 12 + 12 * (time[4].upper() == "P") if time[4] else int(time[1])
    clock = f"T{hour:02}:{time[2]}{time[3] or ':00'}{time[5] or ''}".removesuffix("T00:00:00")
    return {convention: day + clock for convention, day in _read_date(cell[: time.start()]).items()}


@lru_cache(10_000)
def _read_date(text: str) -> Readings:
    found: Readings = {}
    if like := _DAY_LIKE.fullmatch(text):
        spaced = re.sub(r"[-/., ]+", " ", like["day"])
        for convention, layouts in _DAYS.items():
            for layout in layouts:
                with suppress(ValueError):
                    found.setdefault(convention, datetime.strptime(spaced, layout).date().isoformat())  # noqa: DTZ007
    return found
