"""What reading a page gives. The web server imports this, so it needs nothing but msgspec."""

from collections.abc import Iterable
from typing import TypeAlias

from msgspec import Struct

TICKED, UNTICKED = "☒", "☐"  # a checkbox or radio button, which is always a word of its own

Bounds: TypeAlias = tuple[float, float, float, float]  # left, top, right and bottom


class Word(Struct, frozen=True, array_like=True):
    """A word and its box.

    The box is in fractions of the upright page, and is as tall as the type, whatever the letters.
    """

    text: str
    left: float
    top: float
    right: float
    bottom: float

    @property
    def bounds(self) -> Bounds:
        return self.left, self.top, self.right, self.bottom

    def holds_centre_of(self, other: "Word") -> bool:
        x, y = (other.left + other.right) / 2, (other.top + other.bottom) / 2
        return self.left <= x <= self.right and self.top <= y <= self.bottom


class ReadPage(Struct, frozen=True):
    text: str
    words: list[Word]  # in reading order
    turn: float  # degrees anticlockwise by which the page was set right


class FoundWords(Struct, frozen=True):
    """A page's words as a text layer or OCR gives them, in no useful order."""

    words: list[Word]
    aspect: float  # the width of the page over its height, once turned
    turn: float


def enclose(boxes: Iterable[Bounds]) -> Bounds:
    """Give the smallest box that holds all of these."""
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)
