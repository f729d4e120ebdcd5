"""A second try at what Tesseract skipped or misread.

Its layout analysis loses marks that stand alone, such as a quantity or a line number, and runs lines together where
those beside them are out of step. So doubtful words and unread ink are gathered on a small sheet, and read again.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from formside.documents.reading import morphology
from formside.documents.reading.cleaning import INK
from formside.documents.reading.morphology import Area, Pixels
from formside.documents.reading.tesseract import BLOCK, OcrWord, mean_confidence, recognise

MIN_CONFIDENCE = 60  # of 100
MAX_SCRAPS = 120


def reread_missed_words(
    grey: Pixels, words: list[OcrWord], line_height: float, languages: Sequence[str]
) -> list[OcrWord]:
    # A column of single digits is often taken for words on their side.
    words = [word for word in words if word.is_level or (word.confidence > 80 and sum(map(str.isalpha, word.text)) > 3)]
    doubtful = _find_doubtful_words(grey, words, line_height)
    settled = [word for word in words if word not in doubtful]
    scraps = list(islice(_find_unread_ink(grey, settled, line_height), MAX_SCRAPS))
    reread = list(_read_on_one_sheet(grey, scraps, line_height, languages)) if scraps else []
    better = [
        word
        for word in reread
        if all(word.confidence > rival.confidence for rival in _find_overlapping(word, doubtful))
    ]
    return settled + better + [word for word in doubtful if not _find_overlapping(word, better)]


def _find_overlapping(word: OcrWord, others: list[OcrWord]) -> list[OcrWord]:
    """Find the other readings of a word's ink.

    A small overlap does not count, since neighbours' boxes often have one.
    """
    return [other for other in others if word.ink.overlap_size(other.ink) > min(word.ink.size, other.ink.size) / 3]


def _find_doubtful_words(grey: Pixels, words: list[OcrWord], line_height: float) -> list[OcrWord]:
    """Find the words that, with those beside them, were read badly or only in part, such as ".16" for "7.16"."""
    stray = _find_ink_outside(grey, [word.ink for word in words], line_height)

    def is_weak(word: OcrWord) -> bool:
        return (
            word.confidence < MIN_CONFIDENCE
            or word.ink.expand_sideways(line_height).crop(stray).sum() > line_height**2 / 20
        )

    weak, doubtful = set(filter(is_weak, words)), set()
    for word in weak:
        line = (other for other in words if abs(other.bottom - word.bottom) < line_height / 2)
        phrase = [other for other in line if word.ink.expand_sideways(line_height).overlap_size(other.ink)]
        if weak.issuperset(phrase) or mean_confidence(phrase) < MIN_CONFIDENCE:
            doubtful.update(phrase)
    return [word for word in words if word in doubtful]


def _find_ink_outside(grey: Pixels, areas: list[Area], line_height: float) -> Pixels:
    ink = grey < INK
    for area in areas:
        area.expand(round(line_height / 6)).crop(ink)[:] = False
    return ink


def _read_on_one_sheet(
    grey: Pixels, scraps: list[Area], line_height: float, languages: Sequence[str]
) -> Iterator[OcrWord]:
    unit = round(line_height)
    places = _lay_out_scraps(scraps, unit)
    sheet = Image.new("L", (max(place.right for place in places) + unit, places[-1].bottom + unit), "white")
    # Tesseract misreads a digit that has a line to itself, so the first line opens with a number of our own.
    ImageDraw.Draw(sheet).text((5 * unit, 4 * unit), "20.50", 0, ImageFont.load_default(1.2 * unit), anchor="rs")
    for scrap, place in zip(scraps, places, strict=True):
        sheet.paste(Image.fromarray(scrap.crop(grey)), (place.left, place.top))
    for word in recognise(np.asarray(sheet), languages, BLOCK):
        scrap, place = max(zip(scraps, places, strict=True), key=lambda pair: pair[1].overlap_size(word.ink))
        is_scrap = place.overlap_size(word.ink) and word.ink.left > 5 * unit
        least = 15 if any(map(str.isdigit, word.text)) else 50  # specks and logos are mostly taken for letters
        if is_scrap and word.confidence > least and any(map(str.isalnum, word.text)):
            across, down = scrap.left - place.left, scrap.top - place.top
            left, right = max(word.ink.left, place.left) + across, min(word.ink.right, place.right) + across
            ink = Area(left, scrap.top, right, scrap.bottom)
            yield word._replace(ink=ink, top=word.top + down, bottom=word.bottom + down)


def _lay_out_scraps(scraps: list[Area], unit: int) -> list[Area]:
    """Place the scraps in lines on a sheet, far enough apart not to be taken for one word.

    A phrase has a line to itself, or it would lose its spaces.
    """
    places, x, baseline = [], 7 * unit, 4 * unit
    for scrap in scraps:
        is_phrase = scrap.right - scrap.left > 5 * unit
        if x > 36 * unit or is_phrase:
            x, baseline = 7 * unit, baseline + 4 * unit
        places.append(Area(x, baseline - (scrap.bottom - scrap.top), x + scrap.right - scrap.left, baseline))
        x = 40 * unit if is_phrase else places[-1].right + 2 * unit
    return places


def _find_unread_ink(grey: Pixels, words: list[OcrWord], line_height: float) -> Iterator[Area]:
    """Find the patches of ink, the size of a line of type, that no word accounts for."""
    slack = 0.6 * line_height  # a word's box often misses its first or last letter
    ink = _find_ink_outside(grey, [word.ink.expand_sideways(slack) for word in words], line_height)
    for patch in morphology.find_patches(morphology.close_mask(ink, line_height / 2, 0)):
        height, width = patch.bottom - patch.top, patch.right - patch.left
        if (
            0.45 * line_height < height < 2.2 * line_height
            and width > 0.1 * line_height
            and patch.crop(ink).mean() > 0.1
        ):
            yield Area(max(0, patch.left - 2), max(0, patch.top - 2), patch.right + 2, patch.bottom + 2)
