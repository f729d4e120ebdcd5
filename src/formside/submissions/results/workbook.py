"""Writes submissions as a workbook: a sheet for them, and one for each repeat. It imports XlsxWriter, so comes late.

Rows go to the disk as they are written. What Excel cannot hold as it is becomes text, or continues elsewhere.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache
from itertools import count
from typing import IO, Any

from xlsxwriter import Workbook

from formside.forms.controls import Input
from formside.forms.controls.base import CellValue
from formside.i18n import _
from formside.submissions.results.columns import ResultColumn, RowCount, flatten, read_value
from formside.submissions.results.query import ResultQuery
from formside.submissions.states import STATE_NAMES
from formside.submissions.store import Submission

MAX_ROWS = 1_048_576
MAX_CELL_LENGTH = 32_767  # in UTF-16, where an emoji counts as two
MAX_DIGITS = 15
FIRST_DAY = date(1900, 3, 1)  # Excel has no day before 1900, and programs disagree about its first two months
_SHEET_NAME_LENGTH = 31
_UNSAFE_IN_SHEET_NAMES = re.compile(r"[\[\]:*?/\\\x00-\x1f\ufffe\uffff]")


class _Sheet:
    """A table under a row of headings. When its worksheet is full, it continues on another."""

    def __init__(self, workbook: Workbook, title: str, headings: Sequence[str]) -> None:
        self._workbook, self._title, self.headings = workbook, title, headings
        self._add_worksheet()

    def begin_row(self) -> None:
        if self.row + 1 == MAX_ROWS:
            self.add_filter_buttons()
            self._add_worksheet()
        self.row += 1

    def add_filter_buttons(self) -> None:
        self.worksheet.autofilter(0, 0, self.row, len(self.headings) - 1)

    def _add_worksheet(self) -> None:
        taken = [each.name for each in self._workbook.worksheets()]
        self.worksheet, self.row = self._workbook.add_worksheet(_name_sheet(self._title, taken)), 0
        self.worksheet.freeze_panes(1, 1)
        bold = self._workbook.add_format({"bold": True})
        for at, heading in enumerate(self.headings):
            self.worksheet.set_column(at, at, min(max(len(heading) + 4, 19), 50))
            self.worksheet.write_string(0, at, heading, bold)


class WorkbookWriter:
    def __init__(self, query: ResultQuery, output: IO[bytes], scratch_folder: str, created: datetime) -> None:
        self._workbook = Workbook(output, {"constant_memory": True, "tmpdir": scratch_folder, "use_zip64": True})
        self._workbook.set_properties({"created": created})
        self._get_format = cache(lambda code: self._workbook.add_format({"num_format": code}))
        self._columns = query.exported_columns
        facts = [_("Reference"), _("Time (UTC)"), _("State"), _("Submitted by"), _("Version"), _("Id")]
        self._main = _Sheet(self._workbook, _("Submissions"), [*facts, *map(_write_heading, self._columns)])
        self._repeats = {
            each.key: _Sheet(
                self._workbook, each.label, [_("Reference"), _("Row"), *map(_write_heading, each.row_columns)]
            )
            for each in self._columns
            if each.row_columns
        }
        self._long_texts: _Sheet | None = None

    def add(self, submission: Submission, file_names: Mapping[str, str]) -> None:
        """Write a submission. `file_names` has what to call each of its documents, by id."""
        reference, version, values = submission.reference, submission.version, flatten(submission.values)
        state = _(STATE_NAMES[submission.state])
        sent = submission.time.replace(tzinfo=None, microsecond=0)
        facts: list[CellValue] = [reference, sent, state, submission.submitter, Decimal(version), submission.id]
        self._write_row(self._main, facts, [each.get_input(submission) for each in self._columns], values, file_names)
        for column in self._columns:
            if column.row_columns and isinstance(repeat := column.inputs.get(version), RowCount):
                inputs = [each.get_input(submission) for each in column.row_columns]
                for number, row in enumerate(values.get(repeat.name) or (), 1):
                    self._write_row(self._repeats[column.key], [reference, Decimal(number)], inputs, row, file_names)

    def finish(self) -> None:
        for sheet in (self._main, *self._repeats.values()):
            sheet.add_filter_buttons()
        self._workbook.close()

    def close(self) -> None:
        """Close the files of the rows, which XlsxWriter does only for a workbook that is finished."""
        for worksheet in self._workbook.worksheets():
            worksheet.row_data_fh.close()

    def _write_row(
        self,
        sheet: _Sheet,
        facts: Sequence[CellValue],
        inputs: Sequence[Input | None],
        values: Mapping[str, Any],
        file_names: Mapping[str, str],
    ) -> None:
        sheet.begin_row()
        for at, fact in enumerate(facts):
            self._write_cell(sheet, at, fact)
        for at, control in enumerate(inputs, len(facts)):
            if control is None or (value := read_value(control, values)) is None:
                continue
            if control.holds_documents:
                names = (file_names.get(each, _("(deleted)")) for each in control.list_document_ids(value))
                cell: CellValue = "\n".join(names)
            else:
                cell = control.to_cell(value)
            if isinstance(cell, str) and _cut(cell, MAX_CELL_LENGTH) != cell:
                cell = self._move_long_text(cell, sheet, at, str(facts[0]))
            self._write_cell(sheet, at, cell, getattr(control, "places", None))

    def _write_cell(self, sheet: _Sheet, at: int, cell: CellValue, decimals: int | None = None) -> None:
        worksheet, row = sheet.worksheet, sheet.row
        match cell:
            case None | "":
                pass
            case bool():
                worksheet.write_boolean(row, at, cell)
            case Decimal() if len("".join(map(str, cell.as_tuple().digits)).rstrip("0")) <= MAX_DIGITS:
                # Without a format, Excel shows 12 digits or more with an exponent.
                code = "0." + "0" * decimals if decimals else "0" if cell == int(cell) else "General"
                worksheet.write_number(row, at, float(cell), self._get_format(code))
            case datetime() if cell.date() >= FIRST_DAY:
                worksheet.write_datetime(row, at, cell, self._get_format("yyyy-mm-dd hh:mm:ss"))
            case date() if not isinstance(cell, datetime) and cell >= FIRST_DAY:
                worksheet.write_datetime(row, at, cell, self._get_format("yyyy-mm-dd"))
            case time():
                worksheet.write_datetime(row, at, cell, self._get_format("hh:mm"))
            case _:  # in the format for text, so that editing the cell does not turn it into a formula or a number
                text = f"{cell:f}" if isinstance(cell, Decimal) else str(cell)
                worksheet.write_string(row, at, text, self._get_format("@" if len(text) <= 255 else "General"))

    def _move_long_text(self, text: str, source: _Sheet, at: int, reference: str) -> str:
        """Write all of a text in parts on a sheet of its own, and give what stays in its cell."""
        if self._long_texts is None:
            headings = [_("Reference"), _("Sheet"), _("Row"), _("Column"), _("Part"), _("Text")]
            self._long_texts = _Sheet(self._workbook, _("Long texts"), headings)
        place = [reference, source.worksheet.name, Decimal(source.row + 1), source.headings[at]]
        for number, part in enumerate(_split(text), 1):
            self._write_row(self._long_texts, [*place, Decimal(number), part], (), {}, {})
        note = _("[Too long for a cell. All of it is on the sheet “%(name)s”.]", name=self._long_texts.worksheet.name)
        return _cut(f"{note} {text}", MAX_CELL_LENGTH)


def _write_heading(column: ResultColumn) -> str:
    return f"{column.label} ({column.unit})" if column.unit else column.label


def _name_sheet(title: str, taken: Sequence[str]) -> str:
    """Make a name that Excel allows, and that no other sheet has. It keeps “History” for itself."""
    safe, used = _UNSAFE_IN_SHEET_NAMES.sub(" ", title).strip("' "), {name.lower() for name in (*taken, "history", "")}
    endings = (f" ({number})" if number > 1 else "" for number in count(1))
    names = ((_cut(safe, _SHEET_NAME_LENGTH - len(ending)) + ending).strip("' ") for ending in endings)
    return next(name for name in names if name.lower() not in used)


def _cut(text: str, length: int) -> str:
    """Shorten a text to a length as Excel counts it, without splitting a character."""
    return text if 2 * len(text) <= length else text.encode("utf-16-le")[: 2 * length].decode("utf-16-le", "ignore")


def _split(text: str) -> Iterator[str]:
    while text:
        yield (part := _cut(text, MAX_CELL_LENGTH))
        text = text[len(part) :]
