"""Writes and reads the tables of Markdown."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from statistics import median_high

_DIVIDER = re.compile(r"[ :|-]+")
_CELL_EDGE = re.compile(r"(?<!\\)\|")


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """Write a table without its empty rows and columns. A title or a note above the column names becomes a line."""
    filled = [cells for row in rows if any(cells := [" ".join(cell.split()) for cell in row])]
    counts = [sum(map(bool, row)) for row in filled]
    usual = median_high([count for count in counts if count > 1] or [2])
    header = next((place for place, count in enumerate(counts) if count > usual / 2), len(filled))
    titles = [" ".join(filter(None, row)) for row in filled[:header]]
    columns = [column for column in zip_longest(*filled[header:], fillvalue="") if any(column)]
    lines = [_format_row(row) for row in zip(*columns, strict=True)]
    lines[1:1] = [_format_row(["---"] * len(columns))] if lines else []
    return "\n\n".join(filter(None, ["\n".join(titles), "\n".join(lines)]))


def is_divider(line: str) -> bool:
    """Whether this is the line under a table's column names."""
    return "|" in line and "-" in line and bool(_DIVIDER.fullmatch(line))


def split_row(line: str) -> list[str]:
    inner = re.sub(r"^\||(?<!\\)\|$", "", line.strip())
    return [cell.strip().replace(r"\|", "|") for cell in _CELL_EDGE.split(inner)]


def _format_row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
