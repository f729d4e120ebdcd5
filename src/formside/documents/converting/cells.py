"""What reading a workbook gives. The web server imports this, so it needs no library."""

from typing import TypeAlias

Sheets: TypeAlias = dict[str, dict[int, list[str]]]  # by name, the rows that are not empty, by their numbers from 1


class NumberCell(str):
    """A cell that the workbook holds as a number, so that its point is sure to be a decimal point."""

    __slots__ = ()
