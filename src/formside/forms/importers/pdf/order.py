"""Sorts what is on a page as it is read: row by row, but column by column where the page shows that it has columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from formside.forms.importers.pdf.boxes import Rectangle

T = TypeVar("T")

_SAME_ROW = 7  # points
_OVERHANG = 6  # points by which something may reach into the next column


class Placed(NamedTuple, Generic[T]):
    item: T
    start: Rectangle  # where one begins to read it
    extent: Rectangle
    label: str = ""  # of a question
    position: int | None = None  # of a question, in the order of the Tab key
    is_heading: bool = False
    is_cell: bool = False  # of a table, which is always read by rows


def split_into_rows(items: Iterable[T], box_of: Callable[[T], Rectangle]) -> list[list[T]]:
    rows: list[list[T]] = []
    for item in sorted(items, key=lambda each: box_of(each).first_line):
        if not rows or box_of(item).first_line - box_of(rows[-1][0]).first_line > _SAME_ROW:
            rows.append([])
        rows[-1].append(item)
    return [sorted(row, key=lambda each: box_of(each).left) for row in rows]


def sort_for_reading(placed: Sequence[Placed[T]]) -> Iterator[T]:
    rows = split_into_rows(placed, lambda each: each.start)
    while rows:
        if found := _find_columns(rows):
            count, left, right = found
            yield from sort_for_reading(left)
            yield from sort_for_reading(right)
        else:
            count = 1
            yield from (each.item for each in rows[0])
        del rows[:count]


def _find_columns(rows: list[list[Placed[T]]]) -> tuple[int, list[Placed[T]], list[Placed[T]]] | None:
    """Find two columns that begin in the first row. Gives the number of rows that they span, and each one's items."""
    for gutter in sorted({each.extent.left for row in rows[:2] for each in row})[1:]:
        clear = next((at for at, row in enumerate(rows) if any(_blocks(each, gutter) for each in row)), len(rows))
        for count in range(clear, 1, -1):
            items = [each for row in rows[:count] for each in row]
            left = [each for each in items if each.extent.x < gutter]
            right = [each for each in items if each.extent.x >= gutter]
            if _are_columns(left, right, is_whole=count == clear):
                return count, left, right
    return None


def _blocks(item: Placed[T], gutter: float) -> bool:
    return item.is_cell or (item.extent.left < gutter - _OVERHANG and item.extent.right > gutter + _OVERHANG)


def _are_columns(left: list[Placed[T]], right: list[Placed[T]], *, is_whole: bool) -> bool:
    """Whether two sides are read one after the other. Fields that merely stand side by side are not."""
    first, second = ([each for each in side if each.position is not None] for side in (left, right))
    if min(len(first), len(second)) < 2 or second[0].start.top > first[-1].start.bottom:
        return False
    if max(each.position or 0 for each in first) < min(each.position or 0 for each in second):
        return True
    if not is_whole:
        return False
    if left[0].is_heading and right[0].is_heading:
        return True
    paired = [(one, other) for one in first for other in second if abs(one.start.y - other.start.y) < 4]
    ask_the_same = sum(one.label == other.label != "" for one, other in paired) >= max(2, len(first) / 2)
    are_staggered = len(paired) < len(first) / 3 and 0.5 <= len(first) / len(second) <= 2
    return ask_the_same or are_staggered
