"""Judges the text on the two sides of a gutter: is it read across, or one side after the other?

White space alone cannot tell a table from two addresses. What can is whether the sides share their lines, whether
they run on like prose, and whether they hold figures or labels.
"""

from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise
from statistics import median

from formside.documents.reading.labels import find_labelled_values
from formside.documents.reading.line_heuristics import (
    has_table_heading,
    is_address,
    is_centred,
    is_labelled,
    is_numbered,
    is_prose,
)
from formside.documents.reading.lines import FAR_GAP, Box, TextLine, group_into_lines, is_mostly_true

BULLETS = tuple("•·▪■●○◦‣*–-")
ROW_SPACING = 1.65  # line spacing, in type sizes, from which lines look like rows


class LayoutKind(Enum):
    ONE_SIDED = auto()
    ROWS = auto()
    BLOCKS = auto()
    PROSE = auto()


class Sides:
    """A stretch of the page, from top to bottom, that a gutter at `x` runs through."""

    def __init__(self, boxes: Sequence[Box], x: float) -> None:
        self.boxes = boxes
        self.left = group_into_lines([box for box in boxes if box.left < x])
        self.right = group_into_lines([box for box in boxes if box.left >= x])
        self.top, self.bottom = min(box.top for box in boxes), max(box.bottom for box in boxes)
        self.kind = self._classify() if self.left and self.right else LayoutKind.ONE_SIDED

    def _classify(self) -> LayoutKind:
        left, right = self.left, self.right
        before, after = [line.cells[-1] for line in left], [line.cells[0] for line in right]
        size = median(line.size for line in left + right)
        width = min(line.left for line in right) - max(line.right for line in left)
        if is_numbered(left):
            return LayoutKind.PROSE if is_numbered(right) and len(right[0].cells) < 3 else LayoutKind.ROWS
        if is_prose(before) and is_prose(after) and not self._has_priced_rows():
            return LayoutKind.PROSE if width > 1.4 * _measure_word_space(before + after) else LayoutKind.ROWS
        if width < 1.3 * size:
            return LayoutKind.ROWS
        pairs = [(a, b) for a in left for b in right if a.is_level_with(b)]
        if is_mostly_true(_is_a_space(a, b) for a, b in pairs) or self._are_labels_beside_a_block(pairs):
            return LayoutKind.ROWS
        if self._is_letterhead(size):
            return LayoutKind.BLOCKS
        if self._lead_to_figures(pairs) or _are_labels_or_figures(left, right):
            return LayoutKind.ROWS
        if min(len(left), len(right)) == 1 and pairs:
            return LayoutKind.BLOCKS if self._is_title_beside_block() else LayoutKind.ROWS
        if len(pairs) < 0.6 * min(len(left), len(right)):
            return LayoutKind.BLOCKS
        return LayoutKind.ROWS if self._level_lines_are_rows(pairs, size) else LayoutKind.BLOCKS

    def _are_labels_beside_a_block(self, pairs: list[tuple[TextLine, TextLine]]) -> bool:
        """Whether the left has labels, and further left, out of step with them, a block such as an address."""
        edge = min(line.left for line in self.left)
        labels = [a.cells[-1] for a, _ in pairs if a.cells[-1].left > edge + 8 * a.size and not a.cells[-1].has_digit]
        return len(labels) >= max(2, len(self.right) - 1) and any(b.cells[0].is_figure for _, b in pairs)

    def _is_letterhead(self, size: float) -> bool:
        """Whether this is an address, with a title, a date or labels over their values beside it."""
        if len(self.left) < 3 or any(len(line.cells) > 1 for line in self.left) or not is_address(self.left):
            return False
        first = self.right[0]
        if any(cell.is_amount for line in self.right for cell in line.cells):
            return first.size > 1.4 * size and not first.has_digit
        return (len(self.right) == 1 and len(first.cells[0].boxes) > 2) or bool(find_labelled_values(self.right, 0))

    def _lead_to_figures(self, pairs: list[tuple[TextLine, TextLine]]) -> bool:
        """Whether the gutter runs just before a column of figures, or every priced line begins on its left."""
        if is_mostly_true(b.cells[0].is_amount or (a.cells[-1].is_figure and b.cells[0].is_figure) for a, b in pairs):
            return True
        priced = [b for b in self.right if len(b.cells) > 1 and b.cells[-2].is_figure and b.cells[-1].is_amount]
        return bool(priced) and {b for _, b in pairs}.issuperset(priced)

    def _is_title_beside_block(self) -> bool:
        (title,), block = sorted((self.left, self.right), key=len)
        return len(block) > 1 and title.size > 1.4 * median(line.size for line in block) and not title.has_digit

    def _has_priced_rows(self) -> bool:
        return is_mostly_true(len(line.cells) > 1 and line.cells[-1].is_figure for line in self.right)

    def _are_distant_stacks(self, size: float) -> bool:
        """Whether the sides are two short stacks of about one width, such as two signatures.

        They must be too far apart for the eye to follow a row.
        """
        lines = self.left + self.right
        if len(lines) > 14 or any(len(line.cells) > 1 for line in lines):
            return False
        if is_mostly_true(line.boxes[-1].word.text.islower() for line in self.left):
            return False  # labels, and not names
        starts = [line.left for line in self.right]
        narrower, wider = sorted(max(line.width for line in side) for side in (self.left, self.right))
        is_far = min(starts) - max(line.right for line in self.left) > FAR_GAP * size
        return is_far and narrower > 0.55 * wider and max(starts) - min(starts) < size / 2

    def _level_lines_are_rows(self, pairs: list[tuple[TextLine, TextLine]], size: float) -> bool:
        lines = group_into_lines(self.boxes)
        if find_labelled_values(lines, 0) or has_table_heading(lines):
            return True
        before, after = [a.cells[-1] for a, _ in pairs], [b.cells[0] for _, b in pairs]
        if before[0].ends_in_colon and after[0].ends_in_colon and len(pairs[0][1].cells) == 1:
            return False  # each has its own heading
        if is_mostly_true((cell.text.startswith(BULLETS) for cell in after), 0.5):
            return False
        if is_mostly_true((cell.ends_in_colon for cell in before), 0.5):
            return True
        spacing = min((b.middle - a.middle for a, b in pairwise(lines)), default=0) / size
        if is_mostly_true((is_labelled(line) for line in self.right), 0.5):
            is_form = spacing > ROW_SPACING and is_mostly_true(map(is_labelled, self.left))
            is_table = len(pairs) == len(self.left) == len(self.right) and not is_mostly_true(
                ":" in b.text for b in after
            )
            return is_form or (is_table and not is_address(before))
        if is_address(before) and (is_address(after) or spacing < ROW_SPACING):
            return False
        if is_address(after) and spacing < ROW_SPACING and is_mostly_true(map(is_labelled, self.left)):
            return False
        if is_centred(before) and is_centred(after) and spacing < ROW_SPACING:
            return False  # such as the authors under a title
        if spacing < ROW_SPACING and self._are_distant_stacks(size):
            return False
        if len(pairs) == len(self.right) and all(len(a.cells) > 1 for a, _ in pairs):
            return True  # a further column of rows whose text wraps
        if {a for a, _ in pairs}.issuperset(self.left[1:]) and not is_prose(before):
            return True  # every line on the left, bar a heading, leads to something
        return spacing > ROW_SPACING and not is_prose(before)


def _measure_word_space(lines: Sequence[TextLine]) -> float:
    gaps = sorted(b.left - a.right for line in lines for a, b in pairwise(line.boxes))
    return gaps[len(gaps) // 4] if gaps else 0


def _is_a_space(left: TextLine, right: TextLine) -> bool:
    """Whether the gap is like the line's other spaces, as when those of justified lines happen to meet."""
    spaces = [b.left - a.right for line in (left, right) for a, b in pairwise(line.boxes)]
    return bool(spaces) and right.left - left.right < min(1.3 * min(spaces), 4 * left.size)


def _are_labels_or_figures(left: Sequence[TextLine], right: Sequence[TextLine]) -> bool:
    """Whether one side means nothing without the other, however their lines fall."""
    if is_mostly_true(line.cells[0].is_figure for line in right[len(right) > 1 :]):
        return True
    if is_mostly_true(
        all(cell.is_figure or len(cell.text) < 4 for cell in line.cells) for line in left[len(left) > 1 :]
    ):
        return True
    return is_mostly_true(line.ends_in_colon for line in left) and not is_mostly_true(map(is_labelled, right))
