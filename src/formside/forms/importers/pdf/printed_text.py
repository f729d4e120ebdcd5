"""Reads what is printed on a page as phrases, which end at a gap or a field, and joins phrases into paragraphs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import pypdfium2

from formside.documents.reading import text_layer
from formside.documents.reading.images import rotated_size
from formside.documents.reading.text_layer import ASCENT, DESCENT, UNKNOWN, Glyph
from formside.documents.reading.words import TICKED, UNTICKED
from formside.forms.importers.pdf.boxes import Rectangle, enclose
from formside.forms.importers.pdf.widgets import Widget

LIST_MARK = re.compile(r"(\(?(\d{1,2}[a-z]?|[A-Za-z]|[ivx]{2,4})[.)]|[•●▪■–-])(\s+|$)|\d{1,2}\.(?=[A-Z])")

_BLANK = re.compile(r"_+|\.{4,}|…{2,}")
_PRINTED_FIELD = re.compile(rf"\[\s*\]|[{TICKED}{UNTICKED}]|___")
_WIDEST_SPACE = 1.2  # of the type size
_WIDEST_LEADING = 1.5


@dataclass(eq=False, frozen=True)
class Phrase:
    text: str
    box: Rectangle
    size: float
    is_bold: bool


@dataclass(eq=False)
class Paragraph:
    lines: list[Phrase]

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)

    @property
    def box(self) -> Rectangle:
        return enclose(line.box for line in self.lines)

    @property
    def size(self) -> float:
        return self.lines[0].size

    @property
    def has_printed_field(self) -> bool:
        """Whether it has a box or a line that can only be filled in on paper."""
        return bool(_PRINTED_FIELD.search(self.text))


def read_phrases(page: pypdfium2.PdfPage, turn: float, widgets: Sequence[Widget]) -> tuple[list[Phrase], list[str]]:
    """Read the text that is level once the page is turned, from the top down. Also gives the lines that are not."""
    width, height = rotated_size(page.get_width(), page.get_height(), turn)
    layer = page.get_textpage()
    by_angle = defaultdict[float, list[Glyph]](list)
    for glyph in text_layer.read_glyphs(page):
        if glyph.text != UNKNOWN:
            by_angle[glyph.angle].append(glyph)
    glyphs = [
        each._replace(left=each.left + width / 2, right=each.right + width / 2, baseline=each.baseline + height / 2)
        for each in by_angle.pop(turn, [])
    ]
    sideways = [_join_glyphs(line) for slanted in by_angle.values() for line in _split_into_lines(slanted)]
    phrases = []
    for line in _split_into_lines(glyphs):
        extent = _enclose_glyphs(line)
        near = [each for each in widgets if each.box.top - 20 < extent.y < each.box.bottom + 20]
        level = [each for each in near if each.box.top - 2 <= extent.y <= each.box.bottom + 2]
        for run in _split_into_runs(list(_drop_field_marks(line, level)), level, near):
            is_bold = all(text_layer.is_bold(layer, each.position) for each in (run[0], run[len(run) // 2]))
            phrases.append(Phrase(_join_glyphs(run), _enclose_glyphs(run), max(each.size for each in run), is_bold))
    return [each for each in phrases if re.search(r"[^\W_]|___", each.text)], sideways


def join_paragraphs(phrases: Sequence[Phrase], widgets: Sequence[Widget]) -> list[Paragraph]:
    paragraphs: list[Paragraph] = []
    for phrase in phrases:
        begun = (each for each in reversed(paragraphs) if _continues(each.lines[-1], phrase, widgets))
        if paragraph := next(begun, None):
            paragraph.lines.append(phrase)
        else:
            paragraphs.append(Paragraph([phrase]))
    return paragraphs


def _split_into_lines(glyphs: list[Glyph]) -> list[list[Glyph]]:
    lines: list[list[Glyph]] = []
    for glyph in sorted(glyphs, key=lambda each: each.baseline):
        if not lines or glyph.baseline - lines[-1][0].baseline > 0.25 * glyph.size:
            lines.append([])
        lines[-1].append(glyph)
    return [sorted(line, key=lambda each: each.left) for line in lines]


def _drop_field_marks(line: list[Glyph], level: Sequence[Widget]) -> Iterator[Glyph]:
    """Leave out dotted leaders, and the lines and boxes that are printed where a field is."""
    dropped: set[int] = set()
    for blank in _BLANK.finditer("".join(glyph.text[0] for glyph in line)):
        box = _enclose_glyphs(line[blank.start() : blank.end()])
        if blank[0][0] != "_" or any(each.box.shares_column_with(box) for each in level):
            dropped.update(range(*blank.span()))
    ticks = [each.box for each in level if each.is_tick_box]
    for index, glyph in enumerate(line):
        slack = -1 if glyph.text.isalnum() else 4 if glyph.text in f"[]{TICKED}{UNTICKED}" else 0
        middle = (glyph.left + glyph.right) / 2
        if index not in dropped and not any(box.left - slack < middle < box.right + slack for box in ticks):
            yield glyph


def _split_into_runs(line: list[Glyph], level: Sequence[Widget], near: Sequence[Widget]) -> Iterator[list[Glyph]]:
    run = line[:1]
    for last, glyph in pairwise(line):
        gap = (glyph.left - last.right) / max(glyph.size, last.size)
        is_parted = gap > 0.6 and any(last.left < each.box.x < glyph.right for each in level)
        begins_column = gap > 0.7 and any(abs(each.box.left - glyph.left) < 4 for each in near)
        is_indented = gap < 4 and len(run) < 6 and LIST_MARK.fullmatch(_join_glyphs(run))
        if is_parted or ((gap > _WIDEST_SPACE or begins_column) and not is_indented):
            yield run
            run = []
        run.append(glyph)
    if run:
        yield run


def _join_glyphs(run: Sequence[Glyph]) -> str:
    rest = (
        " " * (glyph.after_space or glyph.left - last.right > 0.2 * glyph.size) + glyph.text
        for last, glyph in pairwise(run)
    )
    return re.sub(r"_{4,}", "___", run[0].text + "".join(rest))


def _enclose_glyphs(run: Sequence[Glyph]) -> Rectangle:
    return enclose(
        Rectangle(each.left, each.baseline - ASCENT * each.size, each.right, each.baseline + DESCENT * each.size)
        for each in run
    )


def _continues(above: Phrase, below: Phrase, widgets: Sequence[Widget]) -> bool:
    """Whether a phrase is the next line of the one above it."""
    upper, lower = above.box, below.box
    runs_on = below.text[0].islower() and above.text[-1].isalpha() and abs(upper.left - lower.left) < 20
    leading = (lower.bottom - upper.bottom) / above.size
    if not (0.7 < leading < _WIDEST_LEADING * (1.7 if runs_on else 1) and upper.shares_column_with(lower)):
        return False
    if LIST_MARK.match(below.text) or _PRINTED_FIELD.match(below.text):
        return False
    beside_upper = [each for each in widgets if each.box.is_level_with(upper)]
    beside_lower = [each for each in widgets if each.box.is_level_with(lower) and each not in beside_upper]
    if any(each.is_tick_box and -4 < lower.left - each.box.right < 30 for each in beside_lower):
        return False
    if any(upper.right - 10 < each.box.left < lower.right for each in beside_upper):  # the sentence has a field in it
        return False
    if below.text[0].islower() or below.text[0] == "(":
        return not (beside_lower and any(each.box.left > upper.x for each in beside_upper))
    is_alike = abs(above.size - below.size) < 0.6 and above.is_bold == below.is_bold
    is_centred_title = above.is_bold and abs(upper.x - lower.x) < 3 < abs(upper.left - lower.left)
    return is_alike and not above.text.endswith((":", "?")) and (is_centred_title or not beside_lower)
