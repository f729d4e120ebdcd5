"""What some lines look like, by their shape and their kinds of character. No rule knows a word of any language."""

import re
from collections.abc import Sequence
from itertools import pairwise

from formside.documents.reading.lines import TextLine, is_mostly_true


def is_prose(lines: Sequence[TextLine]) -> bool:
    """Whether the lines fill their column's width and break in the middle of sentences."""
    if len(lines) < 3:
        return False
    measure = sorted(line.width for line in lines)[len(lines) * 3 // 4]
    full = [line for line in lines if line.width > max(0.75 * measure, 8 * line.size) and not line.is_figure]
    if len(full) < max(2, len(lines) / 2):
        return False
    openings = [line.text[0] for line in lines if line.text[0].isalpha()]
    if any(letter.islower() or letter.isupper() for letter in openings):
        return is_mostly_true(map(str.islower, openings), 0.3) and is_mostly_true(len(line.boxes) > 2 for line in full)
    return len(full) > 3


def is_paragraph(lines: Sequence[TextLine]) -> bool:
    """Whether the lines are prose, or the start of it. Two lines are enough, as at the foot of a column."""
    return is_prose(lines) or any(len(a.boxes) > 3 and b.text[0].islower() for a, b in pairwise(lines[:3]))


def is_numbered(lines: Sequence[TextLine]) -> bool:
    """Whether the lines count up, as those of a transcript do."""
    firsts = [line.boxes[0].word.text for line in lines]
    steps = (a.isdecimal() and b.isdecimal() and len(a + b) < 9 and int(b) == int(a) + 1 for a, b in pairwise(firsts))
    return len(lines) > 3 and is_mostly_true(steps)


def is_labelled(line: TextLine) -> bool:
    """Whether the line has a label and a value of its own."""
    if re.match(r"[^\d:]{2,30}: +\S", line.text):
        return True
    return len(line.cells) == 2 and not line.cells[0].is_figure and line.cells[1].is_figure


def has_table_heading(lines: Sequence[TextLine]) -> bool:
    """Whether the first line has three or more headings, of which one stands over a column of figures."""
    headings = lines[0].cells
    if len(headings) < 3 or any(cell.ends_in_colon or (cell.is_figure and cell.has_digit) for cell in headings):
        return False
    cells = [cell for line in lines[1:] for cell in line.cells]
    return any(
        is_mostly_true((cell.is_figure for cell in cells if cell.is_in_column_with(heading)), 0.8)
        for heading in headings
    )


def is_centred(cells: Sequence[TextLine]) -> bool:
    centres, lefts = [cell.centre for cell in cells], [cell.left for cell in cells]
    return max(centres) - min(centres) < 0.5 * cells[0].size < max(lefts) - min(lefts)


def is_address(cells: Sequence[TextLine]) -> bool:
    """Whether the cells are a name, then lines with a house number, a postcode or one email address.

    An address's lines differ in kind, where a table's cells are alike.
    """
    has_number = any(cell.has_digit and not cell.is_figure for cell in cells[1:])
    has_email = len(cells) > 2 and sum("@" in cell.text for cell in cells) == 1
    return (has_number or has_email) and not cells[0].is_figure
