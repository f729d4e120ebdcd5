"""Rectangles on a page, in points from its top left corner once the text is upright."""

from collections.abc import Iterable
from typing import NamedTuple

from formside.documents.reading import words

TALL = 30  # points. A box of this height has room for several lines


class Rectangle(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2

    @property
    def first_line(self) -> float:
        """The height on the page at which one begins to read it."""
        return self.y if self.height < TALL else self.top + 10

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom

    def is_level_with(self, other: "Rectangle") -> bool:
        return self.top <= other.y <= self.bottom or other.top <= self.y <= other.bottom

    def shares_column_with(self, other: "Rectangle") -> bool:
        """Whether over half of the narrower one is straight above or below the other."""
        return min(self.right, other.right) - max(self.left, other.left) > min(self.width, other.width) / 2


def enclose(boxes: Iterable[Rectangle]) -> Rectangle:
    return Rectangle(*words.enclose(boxes))
