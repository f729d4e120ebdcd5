"""A document as lines of cells. A cell is a run of words with no wide gap, such as a label or a table's entry."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, islice
from statistics import median
from typing import NamedTuple

from formside.documents.reading.labels import find_labelled_values
from formside.documents.reading.lines import Box, TextLine, group_into_lines
from formside.documents.reading.words import Bounds, ReadPage, Word, enclose
from formside.forms.free_text.wording import PLAIN_PUNCTUATION

MAX_WORDS = 20_000  # of a document; the pages after that are not searched


_MAX_CELLS = 40  # of a line
_MAX_CELL_WORDS = 60
_LONGEST_WORD = 120
_LETTER_WIDTH = 0.6  # of a word's height
_NEXT_LINE = 2.6  # in type sizes: the furthest that a line stands below one that it belongs to
_LEADER = re.compile(r"_{2,}|\.{4,}|…+")  # a line to write on, or to lead the eye
_RAISED_DIGITS = re.compile(r"(?<=\d)[⁰¹²³⁴⁵⁶⁷⁸⁹]+")  # two are the cents of a price, and others a footnote
_SPLIT_AMOUNT = re.compile(r"\d\. \d\d\Z")
_TIME_AFTER_YEAR = re.compile(r"(?<=[/.-]20\d\d)(?=\d\d?:\d\d)")


class Place(NamedTuple):
    page: int  # from 1
    box: Bounds | None  # None in a document that has only text


@dataclass(eq=False)
class Cell:
    line: "Line"
    text: str
    words: list[tuple[int, int, Box]]  # each with its start and end in the text
    left: float
    right: float
    size: float

    @property
    def before(self) -> "Cell | None":
        at = self.line.cells.index(self)
        return self.line.cells[at - 1] if at else None

    @property
    def after(self) -> "Cell | None":
        return next(iter(self.line.cells[self.line.cells.index(self) + 1 :]), None)

    @property
    def above(self) -> "Cell | None":
        return self._find_neighbour(-1)

    @property
    def below(self) -> "Cell | None":
        return self._find_neighbour(1)

    def overlaps(self, other: "Cell") -> bool:
        return self.left < other.right and other.left < self.right

    def is_aligned_with(self, other: "Cell") -> bool:
        """Whether two cells share their left edge, their right edge or their centre."""
        left, right = self.left - other.left, self.right - other.right
        return min(abs(left), abs(right), abs(left + right) / 2) < 1.5 * self.size

    def list_boxes(self, start: int = 0, end: int | None = None) -> list[Box]:
        return [box for first, last, box in self.words if start < last and (end is None or first < end)]

    def _find_neighbour(self, step: int) -> "Cell | None":
        for line in self.line.walk(step):
            if near := [cell for cell in line.cells if cell.overlaps(self)]:
                cell = min(near, key=lambda each: abs(each.left - self.left))
                return cell if abs(line.middle - self.line.middle) < _NEXT_LINE * max(self.size, cell.size) else None
            if abs(line.middle - self.line.middle) > 2 * _NEXT_LINE * self.size:
                break
        return None


@dataclass(eq=False)
class Line:
    document: list["Line"] = field(repr=False)
    number: int  # in the document, from 0
    page: int
    middle: float
    has_boxes: bool
    labels_next: bool  # its shape says that its cells label those of the next line
    cells: list[Cell] = field(default_factory=list, repr=False)

    @property
    def text(self) -> str:
        return " ".join(cell.text for cell in self.cells)

    def walk(self, step: int) -> Iterator["Line"]:
        """Go up or down the page from here."""
        at = self.number + step
        while 0 <= at < len(self.document) and self.document[at].page == self.page:
            yield self.document[at]
            at += step

    def locate(self, boxes: Sequence[Box]) -> Place:
        if not (self.has_boxes and boxes):
            return Place(self.page, None)
        return Place(self.page, enclose(box.word.bounds for box in boxes))


def lay_out(pages: Sequence[ReadPage]) -> list[Line]:
    document: list[Line] = []
    room = MAX_WORDS
    for number, page in enumerate(pages, 1):
        words = (page.words or _typeset(page.text))[:room]
        room -= len(words)
        found = group_into_lines(_to_boxes(words))
        for at, each in enumerate(found):
            labels_next = bool(find_labelled_values(found, at))
            line = Line(document, len(document), number, each.middle, bool(page.words), labels_next)
            cells = (part for cell in _join_wide_type(each.cells[:_MAX_CELLS]) for part in _split_long(cell))
            line.cells = [_make_cell(line, cell) for cell in islice(cells, _MAX_CELLS)]
            document.append(line)
    return document


def _typeset(text: str) -> list[Word]:
    """Give places to the words of a page that has none, as a typewriter would. A tab leads to the next column."""
    lines = (re.sub(r" \| |\t", "  \t", line).expandtabs(40) for line in text.splitlines())
    return [
        Word(word[0], word.start() / 100, row / 50, word.end() / 100, (row + 0.8) / 50)
        for row, line in enumerate(lines)
        for word in re.finditer(r"\S+", line)
    ]


def _to_boxes(words: Sequence[Word]) -> list[Box]:
    """Measure across the page in the same unit as down it. A page's shape is not kept, but its letters show it."""
    words = [word for word in words if word.right > word.left and word.bottom > word.top and _tidy(word.text)]
    if not words:
        return []
    aspect = median(
        _LETTER_WIDTH * len(word.text) * (word.bottom - word.top) / (word.right - word.left) for word in words
    )
    return [Box(word.left * aspect, word.top, word.right * aspect, word.bottom, word) for word in words]


def _join_wide_type(cells: list[TextLine]) -> list[TextLine]:
    """Join words that only seem far apart, since their letters are wide, as a till prints its heading."""
    joined = cells[:1]
    for cell in cells[1:]:
        letter = min(each.width / len(each.text) for each in (joined[-1], cell))
        if cell.left - joined[-1].right < 1.7 * letter and not (cell.has_digit or joined[-1].has_digit):
            joined[-1] = TextLine(joined[-1].boxes + cell.boxes)
        else:
            joined.append(cell)
    return joined


def _split_long(cell: TextLine) -> list[TextLine]:
    return [TextLine(cell.boxes[at : at + _MAX_CELL_WORDS]) for at in range(0, len(cell.boxes), _MAX_CELL_WORDS)]


def _make_cell(line: Line, found: TextLine) -> Cell:
    text, words = "", []
    for is_single, group in groupby(found.boxes, lambda box: len(box.word.text) == 1 and box.word.text not in "☐☑☒"):
        run = list(group)
        is_spaced_out = is_single and len(run) > 3  # as in a heading, or a form with a box for each letter
        for at, box in enumerate(run):
            word = _tidy(box.word.text)
            is_split = word == "," or _SPLIT_AMOUNT.search(f"{text[-2:]} {word}")
            text += "" if not text or is_split or (is_spaced_out and at) else " "
            words.append((len(text), len(text) + len(word), box))
            text += word
    return Cell(line, text, words, found.left, found.right, found.size)


def _tidy(word: str) -> str:
    word = _LEADER.sub(" ", word[:_LONGEST_WORD].replace("º", "°"))
    word = _RAISED_DIGITS.sub(lambda raised: f".{raised[0]}" if len(raised[0]) == 2 else "", word)
    plain = unicodedata.normalize("NFKC", word).translate(PLAIN_PUNCTUATION)
    return _TIME_AFTER_YEAR.sub(" ", plain).strip()
