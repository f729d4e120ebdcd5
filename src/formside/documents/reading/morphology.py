"""The few operations on arrays of pixels that preparing a scan needs, each in a handful of passes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]  # grey levels, or a mask


class Area(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def size(self) -> int:
        return (self.right - self.left) * (self.bottom - self.top)

    def crop(self, pixels: Pixels) -> Pixels:
        return pixels[max(0, self.top) : self.bottom, max(0, self.left) : self.right]

    def overlap_size(self, other: "Area") -> int:
        width = min(self.right, other.right) - max(self.left, other.left)
        return max(0, width) * max(0, min(self.bottom, other.bottom) - max(self.top, other.top))

    def expand(self, by: int) -> "Area":
        return Area(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def expand_sideways(self, by: float) -> "Area":
        return self._replace(left=self.left - round(by), right=self.right + round(by))


def dilate(pixels: Pixels, across: float, down: float) -> Pixels:
    """Set each pixel to the highest value within that distance."""
    return _filter_window(pixels, round(across), round(down), np.maximum)


def erode(pixels: Pixels, across: float, down: float) -> Pixels:
    return _filter_window(pixels, round(across), round(down), np.minimum)


def open_mask(pixels: Pixels, across: float, down: float) -> Pixels:
    """Keep only what has room for a rectangle of twice that width and height."""
    return dilate(erode(pixels, across, down), across, down)


def close_mask(pixels: Pixels, across: float, down: float) -> Pixels:
    """Fill the gaps that have no room for a rectangle of twice that width and height."""
    return erode(dilate(pixels, across, down), across, down)


def find_runs(flags: Pixels) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def find_patches(mask: Pixels, left: int = 0, top: int = 0) -> Iterator[Area]:
    """Yield the bounds of each part of a mask that straight cuts can separate."""
    for upper, lower in find_runs(mask.max(axis=1)):
        spans = find_runs(mask[upper:lower].max(axis=0))
        for start, end in spans:
            if len(spans) == 1:
                yield Area(left + start, top + upper, left + end, top + lower)
            else:
                yield from find_patches(mask[upper:lower, start:end], left + start, top + upper)


def _filter_window(pixels: Pixels, across: int, down: int, choose: np.ufunc) -> Pixels:
    pixels = np.pad(pixels, ((down, down), (across, across)), mode="edge")
    for reach in (down, across):
        span = 1
        while span <= 2 * reach:  # doubling the step makes a long reach cheap
            step = min(span, 2 * reach + 1 - span)
            pixels = choose(pixels[step:], pixels[:-step])
            span += step
        pixels = pixels.T
    return pixels
