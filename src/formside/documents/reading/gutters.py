"""Finds where a part of the page falls into a left and a right side, to be read one after the other.

A gutter is an upright strip of white with text on both sides. It may run on through unrelated things, say two
addresses and then a table, so it is cut at wide blank lines, and each stretch is judged by itself.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from formside.documents.reading.lines import Box, Line, type_size
from formside.documents.reading.sides import Kind, Sides, is_prose

NARROWEST = 0.7  # in type sizes
MOST_JUDGED = 40  # bounds the work on a page that is all gaps


class Split(NamedTuple):
    left: list[Box]
    right: list[Box]
    top: float
    bottom: float
    is_prose: bool


class Band(NamedTuple):
    """Words with white above and below them all the way across: one line, or several that are out of step."""

    boxes: list[Box]
    top: float
    bottom: float


class Gutter(NamedTuple):
    x: float
    width: float
    first: int
    end: int


def tallest_split(boxes: Sequence[Box]) -> Split | None:
    size, bands = type_size(boxes), _bands(boxes)
    best: Split | None = None

    def height(gutter: Gutter) -> float:
        return bands[gutter.end - 1].bottom - bands[gutter.first].top

    for gutter in sorted(_gutters(bands, size), key=lambda gutter: (-height(gutter), -gutter.width))[:MOST_JUDGED]:
        if best and best.bottom - best.top >= height(gutter) - size / 2:
            break
        stretches = [Sides(part, gutter.x) for part in _stretches(bands, gutter, size)]
        for run in _runs(stretches, size):
            if not best or run[-1].bottom - run[0].top > best.bottom - best.top + size / 2:
                best = _split(run, gutter.x)
    return best


def _split(run: list[Sides], x: float) -> Split:
    boxes = [box for stretch in run for box in stretch.boxes]
    left, right = [box for box in boxes if box.left < x], [box for box in boxes if box.left >= x]
    return Split(left, right, run[0].top, run[-1].bottom, any(stretch.kind is Kind.PROSE for stretch in run))


def _bands(boxes: Sequence[Box]) -> list[Band]:
    groups: list[list[Box]] = []
    reach = -math.inf
    for box in sorted(boxes, key=lambda box: box.middle - box.height / 4):  # the boxes of tight lines overlap
        if box.middle - box.height / 4 > reach:
            groups.append([])
        groups[-1].append(box)
        reach = max(reach, box.middle + box.height / 4)
    for group in groups:
        group.sort(key=lambda box: box.left)
    return [Band(group, min(box.top for box in group), max(box.bottom for box in group)) for group in groups]


def _gaps(band: Band, narrowest: float) -> Iterator[tuple[float, float]]:
    edge = -math.inf
    for box in band.boxes:
        if box.left - edge >= narrowest:
            yield edge, box.left
        edge = max(edge, box.right)
    yield edge, math.inf


def _gutters(bands: list[Band], size: float) -> Iterator[Gutter]:
    """Follows each gap down the page, narrowing it as words intrude, until it closes."""
    narrowest = NARROWEST * size
    following: dict[tuple[float, float], int] = {}
    for index in range(len(bands) + 1):
        gaps = list(_gaps(bands[index], narrowest)) if index < len(bands) else []
        narrowed = dict.fromkeys(gaps, index)
        closed: list[Gutter] = []
        for (left, right), first in sorted(following.items(), key=lambda item: item[1]):
            parts = [(max(left, a), min(right, b)) for a, b in gaps if min(right, b) - max(left, a) >= narrowest]
            for part in parts:
                narrowed[part] = min(first, narrowed.get(part, index))
            if parts or math.isinf(right - left) or any(left < taller.x < right for taller in closed):
                continue
            if right - left > 1.3 * size or sum(len(band.boxes) for band in bands[first:index]) > 20:
                closed.append(Gutter((left + right) / 2, right - left, first, index))
        yield from closed
        following = narrowed


def _stretches(bands: list[Band], gutter: Gutter, size: float) -> Iterator[list[Box]]:
    own = bands[gutter.first : gutter.end]
    blanks = [(below.top - above.bottom) / size for above, below in pairwise(own)]
    cuts = {
        index + 1
        for index, blank in enumerate(blanks)
        if blank > 2.2 or blank > max(0.8, min(blanks[max(0, index - 2) : index + 3]) + 0.45)
    }
    if gutter.end < len(bands):
        # A heading on the left belongs to the wide text below if it is nearer to that than to the column above.
        below = (bands[gutter.end].top - own[-1].bottom) / size
        for index in reversed(range(max(1, len(own) - 3), len(own))):
            if own[index].boxes[-1].left > gutter.x:
                break
            if blanks[index - 1] > below + 0.25:
                cuts.add(index)
    for start, end in pairwise([0, *sorted(cuts), len(own)]):
        yield [box for band in own[start:end] for box in band.boxes]


def _runs(stretches: list[Sides], size: float) -> Iterator[list[Sides]]:
    """Each stretch of two sides, with the neighbours that carry on its columns."""
    taken = 0
    for index, stretch in enumerate(stretches):
        if index < taken or stretch.kind not in (Kind.BLOCKS, Kind.PROSE):
            continue
        first, end = index, index + 1
        while further := _carries_on(stretches, first, end, size):
            end = further
        while first > taken and _heads(stretches[first - 1], stretches[first:end], size):
            first -= 1
        yield stretches[first:end]
        taken = end


def _carries_on(stretches: list[Sides], first: int, end: int, size: float) -> int | None:
    """Where the run ends once it has taken in what comes next, if it should."""
    if end == len(stretches):
        return None
    run, following = stretches[first:end], stretches[end]
    near = following.top - run[-1].bottom < 3 * size
    if not any(stretch.kind is Kind.PROSE for stretch in run):
        if following.kind is Kind.PROSE:
            return end + 1 if _heads(run[-1], [following], size) else None
        is_sidebar = following.kind is Kind.ONE_SIDED or is_prose(run[-1].left)
        return end + 1 if near and is_sidebar and _is_paragraph(following.left) else None
    for index in range(end, len(stretches)):
        stretch = stretches[index]
        if _opens_an_article(stretches[index : index + 2], size):
            return None
        is_close = stretch.top - stretches[index - 1].bottom < 5 * size
        if stretch.kind is Kind.PROSE or (stretch.kind is Kind.ONE_SIDED and is_close and _is_paragraph(stretch.left)):
            return index + 1
        if _is_table(stretch):
            break
    return end + 1 if near and _has_running_text(following) and _in_line(following, run, size) else None


def _opens_an_article(stretches: list[Sides], size: float) -> bool:
    """A headline too short to reach the gutter, under which both columns start afresh."""
    left = [line for stretch in stretches for line in stretch.left]
    right = [line for stretch in stretches for line in stretch.right]
    text = [line for line in left if line.size < 1.3 * size]
    return bool(text and right) and text[0] is not left[0] and text[0].is_level_with(right[0])


def _is_paragraph(lines: list[Line]) -> bool:
    """Two lines are enough at the foot of a column."""
    return is_prose(lines) or any(len(a.boxes) > 3 and b.text[0].islower() for a, b in pairwise(lines[:3]))


def _is_table(stretch: Sides) -> bool:
    """Across both columns."""
    is_substantial = len(stretch.left) > 2 or all(len(line.cells) > 1 and line.is_figure for line in stretch.right)
    return stretch.kind is Kind.ROWS and is_substantial and not _has_running_text(stretch)


def _has_running_text(stretch: Sides) -> bool:
    return any(len(line.cells) == 1 and len(line.boxes) > 3 for line in stretch.right)


def _heads(above: Sides, run: list[Sides], size: float) -> bool:
    """Whether a stretch is the top of the columns under it, and not a header or something else of its own."""
    blank = (run[0].top - above.bottom) / size
    if not any(stretch.kind is Kind.PROSE for stretch in run):
        headings = len(above.left) == len(above.right) == 1 and len(above.right[0].cells) <= len(run[0].right[0].cells)
        return headings and blank < 2 and _in_line(above, run, size) and not above.right[0].is_figure
    if above.kind is Kind.ONE_SIDED and is_prose(above.right):
        return True  # the left column begins with a picture
    if not above.left and above.right[0].size > 1.3 * size:
        return False  # a centred title may be too short to reach the first gutter
    return blank < 3 and not _is_table(above) and _in_line(above, run, size)


def _in_line(stretch: Sides, run: list[Sides], size: float) -> bool:
    """Whether what it has on the right starts where the run's right side does, or is centred over it."""
    column: list[Line] = [line.cells[0] for other in run for line in other.right]
    # Not the extremes: where a further gutter is narrow, a few lines run into the next column.
    left, right = min(cell.left for cell in column), sorted(cell.right for cell in column)[len(column) * 2 // 3]
    return all(
        (stretch.left or cell.right < right + 2 * size)
        and (abs(cell.left - left) < 2 * size or abs(cell.centre - (left + right) / 2) < size)
        for cell in (line.cells[0] for line in stretch.right[:1])
    )
