"""Groups words into lines, and a line's words into cells. Lengths are in page heights, across the page as well."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from formside.documents.reading.words import Word

CELL_GAP = 1.2  # in type sizes: wider than a space, even in typewriter text
FAR_GAP = 16  # in type sizes: too wide a gap for the eye to follow a row across, unless a column of figures leads it
SMALLER_TYPE = 0.88  # type under this share of another's size is smaller by design, and not by OCR's error

_AMOUNT = re.compile(r"\d[.,]\d\d(?![\d.,/-])|[$€£¥]")


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    word: Word

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


class TextLine:
    """Words side by side. A cell of a line is a line too."""

    def __init__(self, boxes: Iterable[Box]) -> None:
        self.boxes = sorted(boxes, key=lambda box: box.left)
        self.left, self.right = self.boxes[0].left, max(box.right for box in self.boxes)
        self.size = measure_type_size(self.boxes)
        self.middle = median(box.middle for box in self.boxes)
        self.top, self.bottom = self.middle - self.size / 2, self.middle + self.size / 2
        self.width, self.centre = self.right - self.left, (self.left + self.right) / 2

    @cached_property
    def text(self) -> str:
        return " ".join(box.word.text for box in self.boxes)

    @cached_property
    def cells(self) -> list["TextLine"]:
        # Justified text stretches all its spaces alike, so a cell's edge has to stand out from them.
        gaps = [after.left - before.right for before, after in pairwise(self.boxes)]
        space = min(median(gaps), min(gaps) * 1.5, self.size) if len(gaps) > 2 else 0
        groups = [[self.boxes[0]]]
        for gap, box in zip(gaps, self.boxes[1:], strict=True):
            if gap > max(CELL_GAP * self.size, 2 * space):
                groups.append([])
            groups[-1].append(box)
        return [TextLine(group) for group in groups] if len(groups) > 1 else [self]

    @cached_property
    def is_figure(self) -> bool:
        """Whether this is an amount, a date, a code or a mere mark, as opposed to words.

        A short unit or month may go with it.
        """
        letters, digits = sum(map(str.isalpha, self.text)), sum(map(str.isdigit, self.text))
        if digits and len(self.boxes) == 1:
            return True
        if re.match(r"[^\W\d]{4,} (?!\d\d?\w{0,2} ?, \d{4}$)", self.text):
            return False  # a number with its own label, unless it is a date that begins with the month
        return letters <= (max(3, digits) if digits else 0) or bool(re.fullmatch(r"[\d.,]+ \w{1,5}", self.text))

    @property
    def is_amount(self) -> bool:
        return self.is_figure and bool(_AMOUNT.search(self.text))

    @property
    def has_digit(self) -> bool:
        return any(map(str.isdigit, self.text))

    @property
    def ends_in_colon(self) -> bool:
        return self.text.endswith((":", "：")) and len(self.text) > 1

    def is_level_with(self, other: "TextLine") -> bool:
        return abs(self.middle - other.middle) < 0.35 * max(self.size, other.size)

    def is_in_column_with(self, other: "TextLine") -> bool:
        return self.left < other.right and other.left < self.right


def measure_type_size(boxes: Iterable[Box]) -> float:
    return median(box.height for box in boxes)


def collect_boxes(lines: Iterable[TextLine]) -> list[Box]:
    return [box for line in lines for box in line.boxes]


def group_into_lines(boxes: Sequence[Box]) -> list[TextLine]:
    """Group words into lines, from the top down."""
    if not boxes:
        return []
    size = measure_type_size(boxes)
    guide, *rest = sorted(boxes, key=lambda box: box.middle)
    groups = [[guide]]
    for box in rest:
        shared = min(box.bottom, guide.bottom) - max(box.top, guide.top)
        if shared < 0.45 * min(box.height, guide.height):
            groups.append([])
            guide = box
        elif abs(box.height - size) < abs(guide.height - size) - 0.1 * size:
            guide = box  # a raised mark or a large initial says little about where its line is
        groups[-1].append(box)
    return [TextLine(group) for group in groups]


def is_mostly_true(facts: Iterable[bool], share: float = 0.6) -> bool:
    known = list(facts)
    return bool(known) and sum(known) >= share * len(known)
