"""What reading a page gives. The web server imports this, so it needs nothing but msgspec."""

from msgspec import Struct


class Word(Struct, frozen=True, array_like=True):
    """A word and its box.

    The box is in fractions of the upright page, and is as tall as the type, whatever the letters.
    """

    text: str
    left: float
    top: float
    right: float
    bottom: float


class ReadPage(Struct, frozen=True):
    text: str
    words: list[Word]  # in reading order
    turn: float  # degrees anticlockwise by which the page was set right


class FoundWords(Struct, frozen=True):
    """A page's words as a text layer or OCR gives them, in no useful order."""

    words: list[Word]
    aspect: float  # the width of the page over its height, once turned
    turn: float
