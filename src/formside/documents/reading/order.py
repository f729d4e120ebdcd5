"""From word boxes to text in the order in which a person would read it aloud. Pure, and the same for OCR and PDFs.

The page is split at its tallest gutter into what is above, left, right and below, and each part is split in turn. The
gaps in a table, or between a label and its value, are not such gutters (`gutter_sides` tells them apart), so whatever
cannot be split is read line by line. Footnotes wait until their columns end, and sideways text until the page does.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from formside.documents.reading.gutters import find_tallest_split
from formside.documents.reading.labels import find_labelled_values
from formside.documents.reading.lines import (
    SMALLER_TYPE,
    Box,
    TextLine,
    collect_boxes,
    group_into_lines,
    is_mostly_true,
    measure_type_size,
)
from formside.documents.reading.words import Word

MAX_DEPTH = 40  # splits within splits; only a page of noise comes near it


class TextBlock(NamedTuple):
    lines: list[list[Box]]
    is_footnote: bool = False


def sort_in_reading_order(words: Sequence[Word], aspect: float) -> tuple[str, list[Word]]:
    """Return a page's text, and its words in the same order. `aspect` is the page's width over its height."""
    right_to_left = is_mostly_true((_is_right_to_left(word) for word in words if word.text[:1].isalpha()), 0.5)
    boxes = [_to_box(word, aspect, mirrored=right_to_left) for word in words]
    level, sideways = _separate_sideways(boxes)
    paragraphs = _read_blocks(level, MAX_DEPTH) + [TextBlock([[box]]) for box in sideways]
    ordered = [[_order_by_direction(line, right_to_left) for line in paragraph.lines] for paragraph in paragraphs]
    text = "\n\n".join("\n".join(" ".join(word.text for word in line) for line in lines) for lines in ordered)
    return text, [word for lines in ordered for line in lines for word in line]


def _to_box(word: Word, aspect: float, *, mirrored: bool) -> Box:
    left, right = (1 - word.right, 1 - word.left) if mirrored else (word.left, word.right)
    return Box(left * aspect, word.top, right * aspect, max(word.bottom, word.top + 1e-5), word)


def _separate_sideways(boxes: list[Box]) -> tuple[list[Box], list[Box]]:
    """Split the boxes into level and sideways ones.

    A note up the margin or a watermark would otherwise tie together all the lines that it passes.
    """
    size = measure_type_size(boxes) if boxes else 0
    level: list[Box] = []
    sideways: list[Box] = []
    for box in boxes:
        letters = len(box.word.text)
        too_tall = letters > 2 and box.height > 1.8 * size and (box.right - box.left) / letters < 0.22 * box.height
        (sideways if too_tall or box.height > 12 * size else level).append(box)
    return level, sideways


def _read_blocks(boxes: list[Box], depth: int) -> list[TextBlock]:
    split = find_tallest_split(boxes) if boxes and depth else None
    if not split:
        return list(_group_into_paragraphs(_join_centred_figures(group_into_lines(boxes))))
    inside = {id(box) for box in split.left + split.right}
    outside = [box for box in boxes if id(box) not in inside]
    middle = (split.top + split.bottom) / 2
    sides = _read_blocks(split.left, depth - 1), _read_blocks(split.right, depth - 1)
    if split.is_prose:
        size = max(_measure_body_size(split.left), _measure_body_size(split.right))
        columns = [paragraph for side in sides for paragraph in _mark_footnotes(side, size)]
        columns.sort(key=lambda paragraph: paragraph.is_footnote)
    else:
        columns = sides[0] + sides[1]
    above = _read_blocks([box for box in outside if box.middle < middle], depth - 1)
    return above + columns + _read_blocks([box for box in outside if box.middle >= middle], depth - 1)


def _measure_body_size(column: list[Box]) -> float:
    """Measure a column's type size at its top, since footnotes may have more words than the text above them."""
    highest_first = sorted(column, key=lambda box: box.top)
    return measure_type_size(highest_first[: max(40, len(column) // 4)])


def _mark_footnotes(column: list[TextBlock], body_size: float) -> list[TextBlock]:
    """Mark as footnotes the small type at the foot of a column whose text is larger."""
    end = len(column)
    while end and measure_type_size(box for line in column[end - 1].lines for box in line) < SMALLER_TYPE * body_size:
        end -= 1
    if not end:
        return column
    return column[:end] + [paragraph._replace(is_footnote=True) for paragraph in column[end:]]


def _join_centred_figures(lines: list[TextLine]) -> list[TextLine]:
    """Join figures that are set halfway between the two lines of an item's description to the first line."""
    joined = lines[:1]
    for line in lines[1:]:
        above = joined[-1]
        is_beside = line.middle - above.middle < 0.9 * line.size and not any(map(above.is_in_column_with, line.cells))
        if is_beside and is_mostly_true(cell.is_figure for cell in line.cells):
            joined[-1] = TextLine(above.boxes + line.boxes)
        else:
            joined.append(line)
    return joined


def _group_into_paragraphs(lines: list[TextLine]) -> Iterator[TextBlock]:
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


def _is_right_to_left(word: Word) -> bool:
    return any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in word.text)


def _order_by_direction(line: list[Box], right_to_left: bool) -> list[Word]:
    """Return a line's words, reversing each run whose script goes against the page's direction."""

    def runs_against_page(word: Word) -> bool:
        return any(map(str.isalpha, word.text)) and _is_right_to_left(word) != right_to_left

    runs = groupby((box.word for box in line), runs_against_page)
    return [word for backwards, run in runs for word in list(run)[:: -1 if backwards else 1]]
