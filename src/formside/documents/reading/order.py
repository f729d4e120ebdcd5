"""From word boxes to text in the order in which a person would read it aloud. Pure, and the same for OCR and PDFs.

The page is split at its tallest gutter into what is above, left, right and below, and each part is split in turn.
The gaps in a table, or between a label and its value, are not such gutters (`sides` tells them apart), so whatever
cannot be split is read line by line. Footnotes wait until their columns end, and sideways text until the page does.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from formside.documents.reading.gutters import find_tallest_split
from formside.documents.reading.labels import find_labelled_values
from formside.documents.reading.lines import (
    SMALLER,
    Box,
    TextLine,
    collect_boxes,
    group_into_lines,
    is_mostly_true,
    type_size,
)
from formside.documents.reading.words import Word

DEEPEST = 40  # splits within splits; only a page of noise comes near it


class TextBlock(NamedTuple):
    lines: list[list[Box]]
    is_footnote: bool = False


def sort_in_reading_order(words: Sequence[Word], aspect: float) -> tuple[str, list[Word]]:
    """The text, and the same words in its order. `aspect` is the width of the page over its height."""
    leftwards = is_mostly_true((_runs_leftwards(word) for word in words if word.text[:1].isalpha()), 0.5)
    boxes = [_box(word, aspect, mirrored=leftwards) for word in words]
    level, sideways = _level_and_sideways(boxes)
    paragraphs = _read(level, DEEPEST) + [TextBlock([[box]]) for box in sideways]
    spoken = [[_as_spoken(line, leftwards) for line in paragraph.lines] for paragraph in paragraphs]
    text = "\n\n".join("\n".join(" ".join(word.text for word in line) for line in lines) for lines in spoken)
    return text, [word for lines in spoken for line in lines for word in line]


def _box(word: Word, aspect: float, *, mirrored: bool) -> Box:
    left, right = (1 - word.right, 1 - word.left) if mirrored else (word.left, word.right)
    return Box(left * aspect, word.top, right * aspect, max(word.bottom, word.top + 1e-5), word)


def _level_and_sideways(boxes: list[Box]) -> tuple[list[Box], list[Box]]:
    """A note up the margin or a watermark would tie together all the lines that it passes."""
    size = type_size(boxes) if boxes else 0
    level: list[Box] = []
    sideways: list[Box] = []
    for box in boxes:
        letters = len(box.word.text)
        too_tall = letters > 2 and box.height > 1.8 * size and (box.right - box.left) / letters < 0.22 * box.height
        (sideways if too_tall or box.height > 12 * size else level).append(box)
    return level, sideways


def _read(boxes: list[Box], depth: int) -> list[TextBlock]:
    split = find_tallest_split(boxes) if boxes and depth else None
    if not split:
        return list(_paragraphs(_with_centred_figures(group_into_lines(boxes))))
    inside = {id(box) for box in split.left + split.right}
    outside = [box for box in boxes if id(box) not in inside]
    middle = (split.top + split.bottom) / 2
    sides = _read(split.left, depth - 1), _read(split.right, depth - 1)
    if split.is_prose:
        size = max(_body_size(split.left), _body_size(split.right))
        columns = [paragraph for side in sides for paragraph in _with_footnotes_marked(side, size)]
        columns.sort(key=lambda paragraph: paragraph.is_footnote)
    else:
        columns = sides[0] + sides[1]
    above = _read([box for box in outside if box.middle < middle], depth - 1)
    return above + columns + _read([box for box in outside if box.middle >= middle], depth - 1)


def _body_size(column: list[Box]) -> float:
    """Taken from the top, as footnotes may have more words than the text above them."""
    highest_first = sorted(column, key=lambda box: box.top)
    return type_size(highest_first[: max(40, len(column) // 4)])


def _with_footnotes_marked(column: list[TextBlock], body_size: float) -> list[TextBlock]:
    """Footnotes are the small type at the foot of a column whose text is larger."""
    end = len(column)
    while end and type_size(box for line in column[end - 1].lines for box in line) < SMALLER * body_size:
        end -= 1
    if not end:
        return column
    return column[:end] + [paragraph._replace(is_footnote=True) for paragraph in column[end:]]


def _with_centred_figures(lines: list[TextLine]) -> list[TextLine]:
    """Figures set halfway between the two lines of an item's description are read with the first."""
    joined = lines[:1]
    for line in lines[1:]:
        above = joined[-1]
        is_beside = line.middle - above.middle < 0.9 * line.size and not any(map(above.is_in_column_with, line.cells))
        if is_beside and is_mostly_true(cell.is_figure for cell in line.cells):
            joined[-1] = TextLine(above.boxes + line.boxes)
        else:
            joined.append(line)
    return joined


def _paragraphs(lines: list[TextLine]) -> Iterator[TextBlock]:
    blanks = [lines[index + 1].top - lines[index].bottom for index in range(len(lines) - 1)]
    rows: list[list[Box]] = []
    index = 0
    while index < len(lines):
        if rows and blanks[index - 1] > max(0, min(blanks[max(0, index - 2) : index + 1])) + 0.5 * lines[index].size:
            yield TextBlock(rows)
            rows = []
        fields = find_labelled_values(lines, index)
        rows += [collect_boxes(field) for field in fields] if fields else [lines[index].boxes]
        index += 2 if fields else 1
    if rows:
        yield TextBlock(rows)


def _runs_leftwards(word: Word) -> bool:
    return any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in word.text)


def _as_spoken(line: list[Box], leftwards: bool) -> list[Word]:
    """Words of a script that runs against the page's direction are read from their other end."""

    def against(word: Word) -> bool:
        return any(map(str.isalpha, word.text)) and _runs_leftwards(word) != leftwards

    runs = groupby((box.word for box in line), against)
    return [word for backwards, run in runs for word in list(run)[:: -1 if backwards else 1]]
