"""The words of a PDF page's own text, and whether they can be trusted.

Characters are placed by baseline and type size, because the boxes that fonts declare are often far off. Most of the
text decides which way is up; what runs another way, such as a note up the margin, is kept as one piece a line.
"""

import ctypes
import math
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import pypdfium2
from pypdfium2 import raw

from formside.documents.reading.images import measure_bounds, rotated_size
from formside.documents.reading.words import TICKED, UNTICKED, FoundWords, Word

ASCENT, DESCENT = 0.75, 0.2  # of the type size
UNKNOWN = "\ufffd"
LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
BOXES = {"☑": TICKED, "⊠": TICKED, "🗷": TICKED, "🗹": TICKED, "□": UNTICKED, "❏": UNTICKED, "❑": UNTICKED, "❒": UNTICKED}
# Word processors draw boxes with these fonts, whose characters have no meaning in Unicode.
SYMBOL_FONT_BOXES = {
    "wingdings": dict.fromkeys(b"opqr\xa8", UNTICKED) | dict.fromkeys(b"x\xfd\xfe", TICKED),
    "wingdings2": dict.fromkeys(b"*\xa3", UNTICKED) | dict.fromkeys(b"QRST", TICKED),
}


class Glyph(NamedTuple):
    """One character, and where it stands.

    Lengths are in points from the middle of the page as it is shown, y downwards, once the character is turned by
    `angle` to lie level.
    """

    text: str
    angle: float
    left: float
    right: float
    baseline: float
    size: float
    after_space: bool
    position: int  # among the page's characters


def read_trusted_words(page: pypdfium2.PdfPage) -> FoundWords | None:
    """Read the words of a page's text layer. None if it is missing or unsound, so that the page needs OCR."""
    glyphs = list(read_glyphs(page))
    if not glyphs or _is_garbled("".join(" " * glyph.after_space + glyph.text for glyph in glyphs)):
        return None
    turn = Counter(glyph.angle for glyph in glyphs).most_common(1)[0][0]
    width, height = rotated_size(page.get_width(), page.get_height(), turn)
    words = [word for run in _group_into_runs(glyphs, turn) if (word := _build_word(run, turn, width, height))]
    if not words or _is_stamp_on_scan(page, words):
        return None
    return FoundWords(words, width / height, turn)


def read_upright_words(page: pypdfium2.PdfPage) -> list[Word]:
    """Read the words of a page that we have set ourselves, in the order in which they were written."""
    glyphs = list(read_glyphs(page))
    runs = _group_into_runs(glyphs, 0) if glyphs else ()
    return [word for run in runs if (word := _build_word(run, 0, *page.get_size()))]


def read_glyphs(page: pypdfium2.PdfPage) -> Iterator[Glyph]:
    layer = page.get_textpage()
    left, bottom, right, top = page.get_bbox()
    middle, rotation = complex(left + right, -top - bottom) / 2, page.get_rotation()
    matrix, box, x, y = raw.FS_MATRIX(), raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    after_space = after_break = False
    end = -math.inf
    for index in range(layer.count_chars()):
        text = _read_character(layer, index)
        if text.isspace():
            after_break |= text in "\r\n"
            after_space |= text not in "\r\n"
            continue
        raw.FPDFText_GetMatrix(layer, index, matrix)
        raw.FPDFText_GetLooseCharBox(layer, index, box)
        raw.FPDFText_GetCharOrigin(layer, index, x, y)
        font_size = raw.FPDFText_GetFontSize(layer, index)
        size = abs(font_size) * math.hypot(matrix.c, matrix.d)
        direction = complex(matrix.a, matrix.b) * font_size
        if not text or not 0 < size < math.inf or not 0 < abs(direction) < math.inf:
            continue
        direction /= abs(direction)
        origin = (complex(x.value, -y.value) - middle) * direction
        centre = (complex(box.left + box.right, -box.top - box.bottom) / 2 - middle) * direction
        if size < 1.5:  # fonts drawn from bitmaps often state no real size
            size = max(size, box.top - box.bottom)
        angle = round((rotation - math.degrees(math.atan2(direction.imag, direction.real))) % 360, 1)
        # PDFium guesses where lines break, and often does so in the middle of a word.
        after_space |= after_break and not -0.2 * size < origin.real - end < 0.1 * size
        end = max(origin.real, 2 * centre.real - origin.real)
        angle -= 360 * (angle > 180)
        yield Glyph(BOXES.get(text, text), angle, origin.real, end, origin.imag, size, after_space, index)
        after_space = after_break = False


def is_bold(layer: pypdfium2.PdfTextPage, index: int) -> bool:
    """Whether a character's font is named as a bold one. The weights that PDFs state are often wrong."""
    return any(weight in _read_font_name(layer, index).lower() for weight in ("bold", "black", "heavy"))


def _read_character(layer: pypdfium2.PdfTextPage, index: int) -> str:
    code = raw.FPDFText_GetUnicode(layer, index)
    if code in (2, 0xAD, 0xFFFE) and (code == 0xAD or raw.FPDFText_IsHyphen(layer, index)):
        return "-"
    if 0xD800 <= code < 0xDC00 and 0xDC00 <= (low := raw.FPDFText_GetUnicode(layer, index + 1)) < 0xE000:
        return chr(0x10000 + (code - 0xD800) * 0x400 + low - 0xDC00)
    if 0xDC00 <= code < 0xE000 or code in (0x200B, 0xFEFF):
        return ""
    if 0xF000 <= code <= 0xF0FF and (
        box := SYMBOL_FONT_BOXES.get(_read_font_family(layer, index), {}).get(code & 0xFF)
    ):
        return box
    if code > 0x10FFFF or raw.FPDFText_HasUnicodeMapError(layer, index) == 1:
        return UNKNOWN
    if not chr(code).isspace() and unicodedata.category(chr(code)) in ("Cc", "Co", "Cs", "Cn"):
        return UNKNOWN
    return LIGATURES.get(code, chr(code))


def _read_font_family(layer: pypdfium2.PdfTextPage, index: int) -> str:
    """Read a character's font as "wingdings2", where the PDF may say "ABCDEF+Wingdings 2-Regular"."""
    return _read_font_name(layer, index).split("+")[-1].split("-")[0].replace(" ", "").lower()


def _read_font_name(layer: pypdfium2.PdfTextPage, index: int) -> str:
    name = ctypes.create_string_buffer(128)
    raw.FPDFText_GetFontInfo(layer, index, name, len(name), None)
    return name.value.decode("latin-1")


def _group_into_runs(glyphs: list[Glyph], turn: float) -> Iterator[list[Glyph]]:
    run = [glyphs[0]]
    for glyph in glyphs[1:]:
        last, level = run[-1], _is_level(glyph, turn)
        gap = max(glyph.left - last.right, last.left - glyph.right)  # either way, for scripts that run leftwards
        if (
            abs(glyph.angle - last.angle) > 1
            or abs(glyph.baseline - last.baseline) > 0.25 * last.size
            or gap > (0.4 if level else 2) * max(glyph.size, last.size)
            or (glyph.after_space and level)
            or not {TICKED, UNTICKED}.isdisjoint((glyph.text, last.text))
        ):
            yield run
            run = []
        run.append(glyph)
    yield run


def _is_level(glyph: Glyph, turn: float) -> bool:
    return abs((glyph.angle - turn + 180) % 360 - 180) < 10


def _build_word(run: list[Glyph], turn: float, width: float, height: float) -> Word | None:
    text = "".join(" " * glyph.after_space + glyph.text for glyph in run).strip()
    size, baseline = max(glyph.size for glyph in run), run[0].baseline
    slant = math.radians(run[0].angle - turn)
    corners = [
        complex(x, y) * complex(math.cos(slant), math.sin(slant))
        for x in (min(glyph.left for glyph in run), max(glyph.right for glyph in run))
        for y in (baseline - ASCENT * size, baseline + DESCENT * size)
    ]
    xs, ys = [corner.real / width + 0.5 for corner in corners], [corner.imag / height + 0.5 for corner in corners]
    left, top, right, bottom = max(0, min(xs)), max(0, min(ys)), min(1, max(xs)), min(1, max(ys))
    on_the_page = left <= right and top < bottom
    return Word(text, left, top, right, bottom) if on_the_page and text.strip(UNKNOWN) else None


def _is_garbled(text: str) -> bool:
    """Whether text is full of unknown characters, symbols or unpronounceable words.

    That is what a font gives if it has no map to Unicode, or a wrong one.
    """
    marks = [mark for mark in text if not mark.isspace() and mark not in "._-–—=*·…☐☒"]
    if text.count(UNKNOWN) > 0.1 * len(marks):
        return True
    if sum(unicodedata.category(mark)[0] in "LNM" for mark in marks) < 0.5 * len(marks):
        return True
    if len(marks) > 40 and sum("\xa1" <= mark <= "\xff" for mark in marks) > 0.5 * len(marks):
        return True
    latin = [word for word in text.split() if len(word) > 3 and word.isascii() and word.isalpha()]
    return len(latin) >= 10 and sum(set(word.lower()).isdisjoint("aeiouy") for word in latin) > 0.25 * len(latin)


def _is_stamp_on_scan(page: pypdfium2.PdfPage, words: list[Word]) -> bool:
    """Whether pictures fill the page, and the text is too little to be what they show."""
    if sum((word.right - word.left) * (word.bottom - word.top) for word in words) > 0.03:
        return False
    picture_area = 0.0
    for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        left, bottom, right, top = measure_bounds(picture)
        picture_area += (right - left) * (top - bottom)
    return bool(picture_area > 0.3 * math.prod(page.get_size()))
