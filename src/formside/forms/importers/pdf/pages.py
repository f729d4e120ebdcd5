"""Opens a PDF, and reads each page as its questions, headings and paragraphs, in the order in which they are read."""

import ctypes
import re
from collections import Counter
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from formside.documents.formats import file_error
from formside.documents.reading import drawings, text_layer
from formside.documents.reading.images import measure_bounds
from formside.forms.design.validation import MAX_CONTROLS
from formside.forms.importers.pdf.labels import PageText, has_words
from formside.forms.importers.pdf.order import Placed, sort_for_reading
from formside.forms.importers.pdf.printed_text import Paragraph, Phrase, read_phrases
from formside.forms.importers.pdf.questions import Question, find_questions
from formside.forms.importers.pdf.widgets import Widget, read_widgets
from formside.i18n import _, format_number

MAX_FIELDS = MAX_CONTROLS * 3 // 4  # which leaves room for pages and sections

_MARGIN = 0.12  # of a page's height
_PAGE_NUMBER = re.compile(r"(page )?\d+ (of|/) \d+|page \d+", re.IGNORECASE)
_LEAST_SLANT = 1  # point, which leaves out the mitred corners of a frame
_LONGEST_HEADING = 12  # words
_SHORTEST_TEXT = 4  # words. Fewer make no sense away from their place


class PrintedHeading(NamedTuple):
    text: str
    size: float


class FormPage(NamedTuple):
    number: int  # from 1
    parts: list[Question | PrintedHeading | Paragraph]
    text: str  # all that is printed
    left_out: list[str]
    printed_fields: list[str]  # the words around boxes and lines that are no fields
    buttons: list[Widget]
    unseen: list[Widget]  # hidden fields, and those that an editor has put on the rule above a footer
    has_pictures: bool
    has_drawings: bool


class _RawPage(NamedTuple):
    widgets: list[Widget]
    phrases: list[Phrase]
    sideways: list[str]
    height: float
    has_pictures: bool
    has_drawings: bool


def read_pages(pdf: pypdfium2.PdfDocument) -> list[FormPage]:
    pages = list(_read_raw_pages(pdf))
    repeats = Counter(place for page in pages for place in {_get_text_and_height(each) for each in page.phrases})
    return [_arrange(number, page, repeats) for number, page in enumerate(pages, 1)]


def _read_raw_pages(pdf: pypdfium2.PdfDocument) -> Iterator[_RawPage]:
    room = MAX_FIELDS
    for page in pdf:
        found = text_layer.read_trusted_words(page)
        quarter_turns = round(-found.turn / 90) % 4 if found else 0
        widgets = list(read_widgets(page, quarter_turns))
        if (room := room - len(widgets)) < 0:
            message = _("A PDF can have up to %(limit)s fields.", limit=format_number(MAX_FIELDS))
            raise file_error("too_many_fields", message)
        shown = [each for each in widgets if not each.is_hidden]
        phrases, sideways = read_phrases(page, found.turn, shown) if found else ([], [])
        height = page.get_width() if quarter_turns % 2 else page.get_height()
        has_pictures = any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
        yield _RawPage(widgets, phrases, sideways, height, has_pictures, _has_drawings(page))


def _has_drawings(page: pypdfium2.PdfPage) -> bool:
    """Whether a page has a comment, or a shape that is more than a rule, a frame or the outline of a tick box."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        raw.FPDFPage_CloseAnnot(annotation)
        if kind not in (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_LINK):
            return True
    return any(map(_is_drawing, page.get_objects([raw.FPDF_PAGEOBJ_PATH])))


def _is_drawing(path: pypdfium2.PdfObject) -> bool:
    left, bottom, right, top = measure_bounds(path)
    count = raw.FPDFPath_CountSegments(path)
    if max(right - left, top - bottom) < drawings.BOX_SIDES[1] and count < drawings.MIN_OUTLINE_SEGMENTS:
        return False
    x, y, last = ctypes.c_float(), ctypes.c_float(), (0.0, 0.0)
    for index in range(count):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        is_slanted = min(abs(x.value - last[0]), abs(y.value - last[1])) > _LEAST_SLANT
        if is_slanted and raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_MOVETO:
            return True
        last = x.value, y.value
    return False


def _arrange(number: int, page: _RawPage, repeats: Counter[tuple[str, int]]) -> FormPage:
    footer = _find_footer(page, repeats)
    fields = [each for each in page.widgets if each.kind != "button"]
    unseen = [each for each in fields if each.is_hidden or _is_named_after(each, footer)]
    shown = [each for each in fields if each not in unseen]
    page_text = PageText([each for each in page.phrases if each not in footer], shown)
    questions = find_questions(shown, page_text)
    used = {source for question in questions for label in question.labels for source in label.sources}
    usual_size = median([each.size for each in page.phrases for _letter in each.text] or [0])
    placed: list[Placed[Question | PrintedHeading | Paragraph]] = [
        Placed(each, each.first.box, each.box, each.label.text, each.first.position, is_cell=bool(each.row))
        for each in questions
    ]
    left_out, printed_fields = [], []
    for paragraph in (each for each in page_text.paragraphs if each not in used):
        start, text = paragraph.lines[0].box, paragraph.text
        if paragraph.has_printed_field:
            printed_fields.append(text)
        elif _is_heading(paragraph, usual_size):
            placed.append(
                Placed(PrintedHeading(text.rstrip(":"), paragraph.size), start, paragraph.box, is_heading=True)
            )
        elif len(text.split()) >= _SHORTEST_TEXT:
            placed.append(Placed(paragraph, start, paragraph.box))
        else:
            left_out.append(text)
    return FormPage(
        number,
        list(sort_for_reading(placed)),
        text=" ".join(each.text for each in page.phrases),
        left_out=left_out + [each.text for each in footer] + page.sideways,
        printed_fields=printed_fields,
        buttons=[each for each in page.widgets if each.kind == "button"],
        unseen=unseen,
        has_pictures=page.has_pictures,
        has_drawings=page.has_drawings,
    )


def _get_text_and_height(phrase: Phrase) -> tuple[str, int]:
    return re.sub(r"\d+", "", phrase.text), round(phrase.box.y / 10)


def _find_footer(page: _RawPage, repeats: Counter[tuple[str, int]]) -> list[Phrase]:
    """Find the foot of a page: all from its number down, or from what other pages have in the same place."""
    low = [each for each in page.phrases if each.box.top > (1 - _MARGIN) * page.height]
    lowest_field = max((each.box.y for each in page.widgets), default=0)
    marks = [
        each.box.top
        for each in low
        if _PAGE_NUMBER.fullmatch(each.text)
        or (repeats[_get_text_and_height(each)] > 1 and each.box.top > lowest_field + 25)
    ]
    return [each for each in low if marks and each.box.y > min(marks) and each.box.y > lowest_field]


def _is_named_after(widget: Widget, footer: list[Phrase]) -> bool:
    """Whether an editor that detects fields took the rule above the footer for a line to write on."""
    start = re.sub(r"\W", "", widget.tooltip or widget.name)[:12]
    under = (each for each in footer if 0 < each.box.y - widget.box.bottom < 20)
    return len(start) > 5 and any(re.sub(r"\W", "", each.text).startswith(start) for each in under)


def _is_heading(paragraph: Paragraph, usual_size: float) -> bool:
    stands_out = all(each.is_bold for each in paragraph.lines) or paragraph.size > 1.25 * usual_size
    is_short = len(paragraph.text.split()) <= _LONGEST_HEADING and len(paragraph.text) <= 200
    return stands_out and is_short and has_words(paragraph.text) and not paragraph.text.endswith((".", ","))
