"""Finds where a part of the page falls into a left and a right side, to be read one after the other.

A gutter is an upright strip of white with text on both sides. It may run on through unrelated things, say two
addresses and then a table, so it is cut at wide blank lines, and each stretch is judged by itself.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from formside.documents.reading.column_runs import find_column_runs
from formside.documents.reading.gutter_sides import LayoutKind, Sides
from formside.documents.reading.lines import Box, measure_type_size

MIN_GUTTER_WIDTH = 0.7  # in type sizes
MAX_GUTTERS = 40  # bounds the work on a page that is all gaps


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


def find_tallest_split(boxes: Sequence[Box]) -> Split | None:
    size, bands = measure_type_size(boxes), _group_into_bands(boxes)
    best: Split | None = None

    def height(gutter: Gutter) -> float:
        return bands[gutter.end - 1].bottom - bands[gutter.first].top

    for gutter in sorted(_find_gutters(bands, size), key=lambda gutter: (-height(gutter), -gutter.width))[:MAX_GUTTERS]:
        if best and best.bottom - best.top >= height(gutter) - size / 2:
            break
        stretches = [Sides(part, gutter.x) for part in _cut_into_stretches(bands, gutter, size)]
        for run in find_column_runs(stretches, size):
            if not best or run[-1].bottom - run[0].top > best.bottom - best.top + size / 2:
                best = _build_split(run, gutter.x)
    return best


def _build_split(run: list[Sides], x: float) -> Split:
    boxes = [box for stretch in run for box in stretch.boxes]
    left, right = [box for box in boxes if box.left < x], [box for box in boxes if box.left >= x]
    return Split(left, right, run[0].top, run[-1].bottom, any(stretch.kind is LayoutKind.PROSE for stretch in run))


def _group_into_bands(boxes: Sequence[Box]) -> list[Band]:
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


def _find_gaps(band: Band, narrowest: float) -> Iterator[tuple[float, float]]:
    edge = -math.inf
    for box in band.boxes:
        if box.left - edge >= narrowest:
            yield edge, box.left
        edge = max(edge, box.right)
    yield edge, math.inf


def _find_gutters(bands: list[Band], size: float) -> Iterator[Gutter]:
    """Find the gutters by following each gap down the page, narrowing it as words intrude, until it closes."""
    narrowest = MIN_GUTTER_WIDTH * size
    open_gaps: dict[tuple[float, float], int] = {}
    for index in range(len(bands) + 1):
        gaps = list(_find_gaps(bands[index], narrowest)) if index < len(bands) else []
        narrowed = dict.fromkeys(gaps, index)
        closed: list[Gutter] = []
        for (left, right), first in sorted(open_gaps.items(), key=lambda item: item[1]):
            parts = [(max(left, a), min(right, b)) for a, b in gaps if min(right, b) - max(left, a) >= narrowest]
            for part in parts:
                narrowed[part] = min(first, narrowed.get(part, index))
            if parts or math.isinf(right - left) or any(left < taller.x < right for taller in closed):
                continue
            if right - left > 1.3 * size or sum(len(band.boxes) for band in bands[first:index]) > 20:
                closed.append(Gutter((left + right) / 2, right - left, first, index))
        yield from closed
        open_gaps = narrowed


def _cut_into_stretches(bands: list[Band], gutter: Gutter, size: float) -> Iterator[list[Box]]:
    gutter_bands = bands[gutter.first : gutter.end]
    blanks = [(below.top - above.bottom) / size for above, below in pairwise(gutter_bands)]
    cuts = {
        index + 1
        for index, blank in enumerate(blanks)
        if blank > 2.2 or blank > max(0.8, min(blanks[max(0, index - 2) : index + 3]) + 0.45)
    }
    if gutter.end < len(bands):
        # A heading on the left belongs to the wide text below if it is nearer to that than to the column above.
        below = (bands[gutter.end].top - gutter_bands[-1].bottom) / size
        for index in reversed(range(max(1, len(gutter_bands) - 3), len(gutter_bands))):
            if gutter_bands[index].boxes[-1].left > gutter.x:
                break
            if blanks[index - 1] > below + 0.25:
                cuts.add(index)
    for start, end in pairwise([0, *sorted(cuts), len(gutter_bands)]):
        yield [box for band in gutter_bands[start:end] for box in band.boxes]
