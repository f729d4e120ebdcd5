"""The visible sheets of an Excel or OpenDocument workbook, as rows of text or as Markdown.

A formula gives the value that was saved with it. A number is written plainly, whatever its format in the sheet.
"""

import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, CellError, PasswordError, SheetTypeEnum, SheetVisibleEnum

from formside import storable
from formside.documents import formats
from formside.documents.converting import tables
from formside.documents.formats import NumberCell, Sheets
from formside.i18n import _, format_number
from formside.problems import TooLarge

_OPEN_DURATION = re.compile(r"PT(\d+)H(\d\d)M(\d\d)S")  # OpenDocument's, which is left as text from 24 hours on


def convert(path: Path, type: str) -> str:
    sheets = read(path, type)
    return "\n\n".join(f"# {name}\n\n{tables.format_table([*rows.values()])}" for name, rows in sheets.items())


def read(path: Path, type: str) -> Sheets:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            return {name: rows for name, rows in _read_sheets(workbook, has_merges=type != formats.OPEN_SHEET) if rows}
    except PasswordError:
        raise formats.protected_file_error() from None
    except CalamineError as error:
        raise (_too_many_cells_error() if "Cell limit" in str(error) else formats.damaged_file_error()) from None


def _read_sheets(workbook: CalamineWorkbook, *, has_merges: bool) -> Iterator[tuple[str, dict[int, list[str]]]]:
    cells = 0
    for listed in workbook.sheets_metadata:
        if listed.typ == SheetTypeEnum.WorkSheet and listed.visible == SheetVisibleEnum.Visible:
            sheet = workbook.get_sheet_by_name(listed.name, load_merged_cells=has_merges)
            if (cells := cells + sheet.height * sheet.width) > formats.MAX_CELLS:
                raise _too_many_cells_error()
            rows = [[*map(_format_cell, row)] for row in sheet.to_python(preserve_errors=True)]
            top, left = sheet.start or (0, 0)
            for (first, column), (last, _last_column) in sheet.merged_cell_ranges if has_merges else ():
                if first >= top and 0 <= column - left < sheet.width:
                    _repeat_down(rows[first - top : last - top + 1], column - left)
            yield listed.name, {number: row for number, row in enumerate(rows, top + 1) if any(row)}


def _repeat_down(rows: list[list[str]], column: int) -> None:
    """Give a merged cell's value to each row that it covers, unless the row has nothing else."""
    for row in filter(any, rows[1:]):
        row[column] = rows[0][column]


def _format_cell(value: object) -> str:
    match value:
        case bool():
            return str(value).upper()
        case int() | float():
            return NumberCell(f"{Decimal(f'{value:.15g}'):f}")  # a sheet keeps 15 digits, so 0.1 + 0.2 is 0.3
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case timedelta():
            minutes, seconds = divmod(abs(round(value.total_seconds())), 60)
            return f"{'-' * (value < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        case str() if duration := _OPEN_DURATION.fullmatch(value):
            return ":".join(duration.groups())
        case CellError():
            return value.value
    return storable.clean_text(str(value)).strip()


def _too_many_cells_error() -> TooLarge:
    limit = format_number(formats.MAX_CELLS)
    return TooLarge(_("A workbook can have up to %(limit)s cells, counting the empty ones between.", limit=limit))
