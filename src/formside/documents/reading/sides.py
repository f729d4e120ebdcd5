"""Judges the text on the two sides of a gutter: is it read across, or one side after the other?

White space alone cannot tell a table from two addresses. What can is whether the sides share their lines, whether
they run on like prose, and whether they hold figures or labels. No rule knows a word of any language.
"""

import re
from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise
from statistics import median

from formside.documents.reading.labels import labelled_values
from formside.documents.reading.lines import FAR, Box, Line, lines_of, mostly

BULLETS = tuple("•·▪■●○◦‣*–-")
LOOSE = 1.65  # line spacing, in type sizes, from which lines look like rows


class Kind(Enum):
    ONE_SIDED = auto()
    ROWS = auto()
    BLOCKS = auto()
    PROSE = auto()


class Sides:
    """A stretch of the page, from top to bottom, that a gutter at `x` runs through."""

    def __init__(self, boxes: Sequence[Box], x: float) -> None:
        self.boxes = boxes
        self.left = lines_of([box for box in boxes if box.left < x])
        self.right = lines_of([box for box in boxes if box.left >= x])
        self.top, self.bottom = min(box.top for box in boxes), max(box.bottom for box in boxes)
        self.kind = self._judge() if self.left and self.right else Kind.ONE_SIDED

    def _judge(self) -> Kind:
        left, right = self.left, self.right
        before, after = [line.cells[-1] for line in left], [line.cells[0] for line in right]
        size = median(line.size for line in left + right)
        width = min(line.left for line in right) - max(line.right for line in left)
        if _numbered(left):
            return Kind.PROSE if _numbered(right) and len(right[0].cells) < 3 else Kind.ROWS
        if is_prose(before) and is_prose(after) and not self._has_priced_rows():
            return Kind.PROSE if width > 1.4 * _space(before + after) else Kind.ROWS
        if width < 1.3 * size:
            return Kind.ROWS
        pairs = [(a, b) for a in left for b in right if a.is_level_with(b)]
        if mostly(_is_a_space(a, b) for a, b in pairs) or self._are_labels_beside_a_block(pairs):
            return Kind.ROWS
        if self._is_letterhead(size):
            return Kind.BLOCKS
        if self._lead_to_figures(pairs) or _are_labels_or_figures(left, right):
            return Kind.ROWS
        if min(len(left), len(right)) == 1 and pairs:
            return Kind.BLOCKS if self._is_title_beside_block() else Kind.ROWS
        if len(pairs) < 0.6 * min(len(left), len(right)):
            return Kind.BLOCKS
        return Kind.ROWS if self._level_lines_are_rows(pairs, size) else Kind.BLOCKS

    def _are_labels_beside_a_block(self, pairs: list[tuple[Line, Line]]) -> bool:
        """Labels on the left, with something else, such as an address, further left and out of step with them."""
        edge = min(line.left for line in self.left)
        labels = [a.cells[-1] for a, _ in pairs if a.cells[-1].left > edge + 8 * a.size and not a.cells[-1].has_digit]
        return len(labels) >= max(2, len(self.right) - 1) and any(b.cells[0].is_figure for _, b in pairs)

    def _is_letterhead(self, size: float) -> bool:
        """An address, with a title, a date or labels over their values beside it."""
        if len(self.left) < 3 or any(len(line.cells) > 1 for line in self.left) or not _is_address(self.left):
            return False
        first = self.right[0]
        if any(cell.is_amount for line in self.right for cell in line.cells):
            return first.size > 1.4 * size and not first.has_digit
        return (len(self.right) == 1 and len(first.cells[0].boxes) > 2) or bool(labelled_values(self.right, 0))

    def _lead_to_figures(self, pairs: list[tuple[Line, Line]]) -> bool:
        """Whether the gutter runs just before a column of figures, or every priced line begins on its left."""
        if mostly(b.cells[0].is_amount or (a.cells[-1].is_figure and b.cells[0].is_figure) for a, b in pairs):
            return True
        priced = [b for b in self.right if len(b.cells) > 1 and b.cells[-2].is_figure and b.cells[-1].is_amount]
        return bool(priced) and {b for _, b in pairs}.issuperset(priced)

    def _is_title_beside_block(self) -> bool:
        (title,), block = sorted((self.left, self.right), key=len)
        return len(block) > 1 and title.size > 1.4 * median(line.size for line in block) and not title.has_digit

    def _has_priced_rows(self) -> bool:
        return mostly(len(line.cells) > 1 and line.cells[-1].is_figure for line in self.right)

    def _stand_apart(self, size: float) -> bool:
        """Two short stacks of about one width, too far apart for the eye to follow a row, such as two signatures."""
        lines = self.left + self.right
        if len(lines) > 14 or any(len(line.cells) > 1 for line in lines):
            return False
        if mostly(line.boxes[-1].word.text.islower() for line in self.left):
            return False  # labels, and not names
        starts = [line.left for line in self.right]
        narrower, wider = sorted(max(line.width for line in side) for side in (self.left, self.right))
        is_far = min(starts) - max(line.right for line in self.left) > FAR * size
        return is_far and narrower > 0.55 * wider and max(starts) - min(starts) < size / 2

    def _level_lines_are_rows(self, pairs: list[tuple[Line, Line]], size: float) -> bool:
        lines = lines_of(self.boxes)
        if labelled_values(lines, 0) or _has_table_heading(lines):
            return True
        before, after = [a.cells[-1] for a, _ in pairs], [b.cells[0] for _, b in pairs]
        if before[0].ends_in_colon and after[0].ends_in_colon and len(pairs[0][1].cells) == 1:
            return False  # each has its own heading
        if mostly((cell.text.startswith(BULLETS) for cell in after), 0.5):
            return False
        if mostly((cell.ends_in_colon for cell in before), 0.5):
            return True
        spacing = min((b.middle - a.middle for a, b in pairwise(lines)), default=0) / size
        if mostly((_is_labelled(line) for line in self.right), 0.5):
            is_form = spacing > LOOSE and mostly(map(_is_labelled, self.left))
            is_table = len(pairs) == len(self.left) == len(self.right) and not mostly(":" in b.text for b in after)
            return is_form or (is_table and not _is_address(before))
        if _is_address(before) and (_is_address(after) or spacing < LOOSE):
            return False
        if _is_address(after) and spacing < LOOSE and mostly(map(_is_labelled, self.left)):
            return False
        if _is_centred(before) and _is_centred(after) and spacing < LOOSE:
            return False  # such as the authors under a title
        if spacing < LOOSE and self._stand_apart(size):
            return False
        if len(pairs) == len(self.right) and all(len(a.cells) > 1 for a, _ in pairs):
            return True  # a further column of rows whose text wraps
        if {a for a, _ in pairs}.issuperset(self.left[1:]) and not is_prose(before):
            return True  # every line on the left, bar a heading, leads to something
        return spacing > LOOSE and not is_prose(before)


def is_prose(lines: Sequence[Line]) -> bool:
    """Lines that fill their measure and break in the middle of sentences."""
    if len(lines) < 3:
        return False
    measure = sorted(line.width for line in lines)[len(lines) * 3 // 4]
    full = [line for line in lines if line.width > max(0.75 * measure, 8 * line.size) and not line.is_figure]
    if len(full) < max(2, len(lines) / 2):
        return False
    openings = [line.text[0] for line in lines if line.text[0].isalpha()]
    if any(letter.islower() or letter.isupper() for letter in openings):
        return mostly(map(str.islower, openings), 0.3) and mostly(len(line.boxes) > 2 for line in full)
    return len(full) > 3


def _space(lines: Sequence[Line]) -> float:
    gaps = sorted(b.left - a.right for line in lines for a, b in pairwise(line.boxes))
    return gaps[len(gaps) // 4] if gaps else 0


def _is_a_space(left: Line, right: Line) -> bool:
    """Whether the gap is like the line's other spaces, as when those of justified lines happen to meet."""
    spaces = [b.left - a.right for line in (left, right) for a, b in pairwise(line.boxes)]
    return bool(spaces) and right.left - left.right < min(1.3 * min(spaces), 4 * left.size)


def _numbered(lines: Sequence[Line]) -> bool:
    """Whether the lines count up, as those of a transcript do."""
    firsts = [line.boxes[0].word.text for line in lines]
    steps = (a.isdecimal() and b.isdecimal() and len(a + b) < 9 and int(b) == int(a) + 1 for a, b in pairwise(firsts))
    return len(lines) > 3 and mostly(steps)


def _are_labels_or_figures(left: Sequence[Line], right: Sequence[Line]) -> bool:
    """Whether one side means nothing without the other, however their lines fall."""
    if mostly(line.cells[0].is_figure for line in right[len(right) > 1 :]):
        return True
    if mostly(all(cell.is_figure or len(cell.text) < 4 for cell in line.cells) for line in left[len(left) > 1 :]):
        return True
    return mostly(line.ends_in_colon for line in left) and not mostly(map(_is_labelled, right))


def _is_labelled(line: Line) -> bool:
    """Whether the line has a label and a value of its own."""
    if re.match(r"[^\d:]{2,30}: +\S", line.text):
        return True
    return len(line.cells) == 2 and not line.cells[0].is_figure and line.cells[1].is_figure


def _has_table_heading(lines: Sequence[Line]) -> bool:
    """Three or more headings, of which one stands over a column of figures."""
    headings = lines[0].cells
    if len(headings) < 3 or any(cell.ends_in_colon or (cell.is_figure and cell.has_digit) for cell in headings):
        return False
    cells = [cell for line in lines[1:] for cell in line.cells]
    return any(
        mostly((cell.is_figure for cell in cells if cell.is_in_column_with(heading)), 0.8) for heading in headings
    )


def _is_centred(cells: Sequence[Line]) -> bool:
    centres, lefts = [cell.centre for cell in cells], [cell.left for cell in cells]
    return max(centres) - min(centres) < 0.5 * cells[0].size < max(lefts) - min(lefts)


def _is_address(cells: Sequence[Line]) -> bool:
    """A name, then unlike lines, with a house number, a postcode or one email address. A table's cells are alike."""
    is_numbered = any(cell.has_digit and not cell.is_figure for cell in cells[1:])
    has_email = len(cells) > 2 and sum("@" in cell.text for cell in cells) == 1
    return (is_numbered or has_email) and not cells[0].is_figure
