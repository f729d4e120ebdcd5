"""Guesses from its ink how a scan lies and how large its type is, for far less than Tesseract's own detection costs.

Lines of text give the sharpest profile when seen end on, which finds the skew. Letters stand closer than lines do,
which tells across from down. More letters rise above a line than hang below it, which tells up from down; that holds
only for small letters in some scripts, so `ocr` checks the guess by how well the page reads.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image

from formside.documents.reading import images, morphology
from formside.documents.reading.morphology import Pixels

WORKING_SIDE = 1500
MARGIN = 30  # pixels at that size
MAX_POINTS = 20_000
MIN_SKEW = 0.15  # degrees; turning by less only blurs


class Orientation(NamedTuple):
    turn: float  # degrees anticlockwise that set it right
    line_height: float  # in pixels
    printed: images.PageRegion  # of the page once turned; blank margins cost as much to clean as print does


def detect_orientation(picture: Image.Image) -> Orientation | None:
    """Guess a scan's rotation, line height and printed region. None for a blank page."""
    factor = max(1, round(max(picture.size) / WORKING_SIDE))
    ink, marks = _find_ink_and_marks(np.asarray(picture.reduce(factor)))
    if ink.sum() < 10:
        return None
    skew = _measure_skew(ink)
    if skew:
        ink, marks = (np.asarray(Image.fromarray(mask).rotate(skew, expand=True)) for mask in (ink, marks))
    reach = max(ink.shape) / 50
    rules = morphology.open_mask(ink, reach, 0) | morphology.open_mask(ink, 0, reach)
    ink = ink & ~morphology.dilate(rules, 1, 1)
    quarters = int(_is_on_its_side(ink))
    lines = _find_line_profiles(np.rot90(ink, quarters))
    if not lines:
        return Orientation(skew, max(picture.size) / 80, _find_printed_region(marks))
    # An upright page is far likelier than one upside down, but a page on its side lies either way.
    if _measure_top_heaviness(lines) < (0 if quarters else -0.1 - 1 / len(lines)):
        quarters += 2
    turn = images.normalize_angle(skew + 90 * quarters)
    return Orientation(turn, _measure_line_height(lines) * factor, _find_printed_region(marks).rotate(quarters))


def _find_ink_and_marks(grey: Pixels) -> tuple[Pixels, Pixels]:
    """Mask what is clearly, and what is even faintly, darker than the paper around it. Shadows are neither."""
    darkness = morphology.close_mask(grey, 7, 7) - grey
    noise = float(np.median(darkness[::4, ::4]))
    faint = max(25, 2.5 * noise)
    return darkness > max(faint, 0.35 * float(darkness.max())), darkness > faint


def _find_printed_region(marks: Pixels) -> images.PageRegion:
    height, width = marks.shape
    rows, columns = np.flatnonzero(marks.any(axis=1)).tolist(), np.flatnonzero(marks.any(axis=0)).tolist()
    left, top = max(0, min(columns, default=0) - MARGIN), max(0, min(rows, default=0) - MARGIN)
    right, bottom = max(columns, default=width) + MARGIN, max(rows, default=height) + MARGIN
    return images.PageRegion(left / width, top / height, min(1, right / width), min(1, bottom / height))


def _measure_skew(ink: Pixels) -> float:
    ys, xs = np.nonzero(ink)
    chosen = np.random.default_rng(0).integers(len(xs), size=min(len(xs), MAX_POINTS))
    # Off the pixel grid, or the grid itself would be sharpest at 0 and 45 degrees.
    x, y = np.array([xs[chosen], ys[chosen]]) + np.random.default_rng(1).random((2, len(chosen)))

    def sharpness(degrees: float, bin: float) -> float:
        cos, sin = np.cos(np.radians(degrees)) / bin, np.sin(np.radians(degrees)) / bin
        views = y * cos - x * sin, x * cos + y * sin
        return max(float(np.square(np.diff(np.bincount((view - view.min()).astype(int)))).sum()) for view in views)

    best = 0.0
    for reach, step, bin in ((45, 1, 5), (1, 0.2, 2), (0.2, 0.05, 1)):
        best = max((best + np.arange(-reach, reach + step / 2, step)).tolist(), key=lambda a: sharpness(a, bin))
    margin = 1.05 + 300 / len(xs)  # a word or two are sharp at any angle
    return round(best, 2) if abs(best) >= MIN_SKEW and sharpness(best, 2) > margin * sharpness(0, 2) else 0


def _is_on_its_side(ink: Pixels) -> bool:
    """Whether more runs together into long strokes down the page than across it, once small gaps are filled."""
    letter = min(_measure_line_height(_find_line_profiles(view)) for view in (ink, ink.T))
    gaps = (max(2, letter / 6), max(4, letter / 3))
    across, down = (
        sum(int(morphology.open_mask(morphology.close_mask(view, gap, 0), 8 * gap, 0).sum()) for gap in gaps)
        for view in (ink, ink.T)
    )
    return down > 1.1 * across


def _measure_line_height(lines: list[Pixels]) -> float:
    return float(np.median([len(line) for line in lines] or [0]))


def _find_line_profiles(ink: Pixels) -> list[Pixels]:
    """Count the ink in each row of each line, in strips narrow enough to lie within one column."""
    width = max(100, ink.shape[1] // 10)
    strips = (ink[:, left : left + width].sum(axis=1) for left in range(0, ink.shape[1], width))
    lines = (strip[top:bottom] for strip in strips for top, bottom in morphology.find_runs(strip > 0))
    return [line for line in lines if len(line) > 4 and line.sum() > 5 * len(line)]


def _measure_top_heaviness(lines: list[Pixels]) -> float:
    """Weigh the ink above the dense middle of the lines against that below, from -1 to 1."""
    above = below = 0
    for line in lines:
        dense = np.flatnonzero(line >= 0.45 * line.max())
        above += int(line[: max(0, dense[0] - 1)].sum())
        below += int(line[dense[-1] + 2 :].sum())
    return (above - below) / (above + below + 0.01 * sum(int(line.sum()) for line in lines))
