"""The words of a scanned page: set it right, clean it, and have Tesseract read it.

Tesseract's layout analysis skips or misreads marks that stand alone, such as a quantity or a line number. So those, and
whatever other ink is left unread, are gathered on a small sheet for a second run.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from formside.documents.reading import masks, pictures
from formside.documents.reading.cleaning import INK, cleaned
from formside.documents.reading.masks import Area, Pixels
from formside.documents.reading.posture import posture_of
from formside.documents.reading.tesseract import BLOCK, PAGE, Seen, recognise
from formside.documents.reading.words import FoundWords, Word

LINE_HEIGHTS = 24, 48  # in pixels: Tesseract reads smaller type worse, and larger type no better
LONGEST_SIDE = 5000  # A3 at 300 dpi
LEGIBLE, SURE = 65, 60  # confidence
MOST_LEFTOVERS = 120


def recognised_words(picture: Image.Image, languages: Sequence[str]) -> FoundWords:
    posture = posture_of(picture)
    if not posture:
        return FoundWords([], picture.width / picture.height, 0)
    turn, line_height, printed = posture
    scale = min(max(line_height, LINE_HEIGHTS[0]), LINE_HEIGHTS[1]) / line_height
    scale = min(scale, LONGEST_SIDE / max(picture.size))
    part = pictures.turned_part(picture, turn, printed)
    if not 0.8 < scale < 1.15:
        part = part.resize(pictures.whole(part.width * scale, part.height * scale))
        line_height *= scale
    grey = cleaned(part, line_height)
    seen = recognise(grey, languages, PAGE)
    if _legibility(seen) < LEGIBLE and (quarters := _better_turn(grey, line_height, languages)):
        turned = np.rot90(grey, quarters)
        if _legibility(again := recognise(turned, languages, PAGE)) > _legibility(seen):
            grey, seen, turn = turned, again, pictures.within_half_a_turn(turn + 90 * quarters)
            printed = printed.turned(quarters)
    seen = _with_leftovers(grey, seen, line_height, languages)
    if not any(word.confidence > LEGIBLE and any(map(str.isalnum, word.text)) for word in seen):
        return FoundWords([], picture.width / picture.height, 0)  # a photograph, or specks
    width, height = pictures.turned_size(picture.width, picture.height, turn)
    return FoundWords([_word(word, grey, printed) for word in seen], width / height, turn)


def _word(seen: Seen, grey: Pixels, printed: pictures.Part) -> Word:
    height, width = grey.shape
    left, right = np.interp((seen.ink.left, seen.ink.right), (0, width), (printed.left, printed.right)).tolist()
    top, bottom = np.interp((seen.top, seen.bottom), (0, height), (printed.top, printed.bottom)).tolist()
    return Word(seen.text, left, top, right, bottom)


def _legibility(seen: Sequence[Seen]) -> float:
    """The mean confidence of a letter. Tesseract can read a page on its side, but its boxes are then of no use."""
    letters = sum(len(word.text) for word in seen)
    return sum(len(word.text) * word.confidence for word in seen if word.is_level) / max(1, letters)


def _better_turn(grey: Pixels, line_height: float, languages: Sequence[str]) -> int:
    """In quarter turns, found by reading the inkiest spot each way up."""
    side = round(14 * line_height)
    spots = [
        Area(left, top, left + side, top + side).of(grey)
        for top in range(0, grey.shape[0], side // 2)
        for left in range(0, grey.shape[1], side // 2)
    ]
    spot = max(spots, key=lambda spot: np.count_nonzero(np.diff(spot[::2, ::2] < INK)))

    def letters_read(quarters: int) -> int:
        seen = recognise(np.pad(np.rot90(spot, quarters), 10, constant_values=255), languages, BLOCK)
        return sum(len(word.text) for word in seen if word.confidence > 80 and len(word.text) > 2)

    return max(range(4), key=letters_read)


def _with_leftovers(grey: Pixels, seen: list[Seen], line_height: float, languages: Sequence[str]) -> list[Seen]:
    # A column of single digits is often taken for words on their side.
    seen = [word for word in seen if word.is_level or (word.confidence > 80 and sum(map(str.isalpha, word.text)) > 3)]
    doubtful = [word for word in seen if word.confidence < SURE and _stands_alone(word, seen, line_height)]
    settled = [word for word in seen if word not in doubtful]
    scraps = list(islice(_unread(grey, settled, line_height), MOST_LEFTOVERS))
    again = list(_read_together(grey, scraps, line_height, languages)) if scraps else []
    for word in doubtful:
        rivals = [other for other in again if other.ink.shared_with(word.ink)]
        if all(other.confidence <= word.confidence for other in rivals):
            again = [other for other in again if other not in rivals]
            settled.append(word)
    return settled + again


def _stands_alone(word: Seen, seen: list[Seen], line_height: float) -> bool:
    left, top, right, bottom = word.ink
    beside = Area(left - round(line_height), top, right + round(line_height), bottom)
    return not any(other is not word and other.ink.shared_with(beside) for other in seen)


def _read_together(grey: Pixels, scraps: list[Area], line_height: float, languages: Sequence[str]) -> Iterator[Seen]:
    unit = round(line_height)
    places = _set_in_lines(scraps, unit)
    sheet = Image.new("L", (max(place.right for place in places) + unit, places[-1].bottom + unit), "white")
    # Tesseract misreads a digit that has a line to itself, so the first line opens with a number of our own.
    ImageDraw.Draw(sheet).text((5 * unit, 4 * unit), "20.50", 0, ImageFont.load_default(1.2 * unit), anchor="rs")
    for scrap, place in zip(scraps, places, strict=True):
        sheet.paste(Image.fromarray(scrap.of(grey)), (place.left, place.top))
    for word in recognise(np.asarray(sheet), languages, BLOCK):
        scrap, place = max(zip(scraps, places, strict=True), key=lambda pair: pair[1].shared_with(word.ink))
        is_scrap = place.shared_with(word.ink) and word.ink.left > 5 * unit
        if is_scrap and word.confidence > 50 and any(map(str.isalnum, word.text)):
            across, down = scrap.left - place.left, scrap.top - place.top
            left, right = max(word.ink.left, place.left) + across, min(word.ink.right, place.right) + across
            ink = Area(left, scrap.top, right, scrap.bottom)
            yield word._replace(ink=ink, top=word.top + down, bottom=word.bottom + down)


def _set_in_lines(scraps: list[Area], unit: int) -> list[Area]:
    """Side by side, and far enough apart not to be taken for one word."""
    places, x, baseline = [], 7 * unit, 4 * unit
    for scrap in scraps:
        if x > 36 * unit:
            x, baseline = 7 * unit, baseline + 4 * unit
        places.append(Area(x, baseline - (scrap.bottom - scrap.top), x + scrap.right - scrap.left, baseline))
        x = places[-1].right + 2 * unit
    return places


def _unread(grey: Pixels, seen: list[Seen], line_height: float) -> Iterator[Area]:
    """Patches of ink, the size of a line of type, that no word accounts for."""
    ink = grey < INK
    for word in seen:
        left, top, right, bottom = word.ink.widened(round(line_height / 6))
        slack = round(0.6 * line_height)  # a word's box often misses its first or last letter
        Area(left - slack, top, right + slack, bottom).of(ink)[:] = False
    for patch in masks.patches(masks.closed(ink, line_height / 2, 0)):
        height, width = patch.bottom - patch.top, patch.right - patch.left
        if 0.45 * line_height < height < 2.2 * line_height and width > 0.1 * line_height and patch.of(ink).mean() > 0.1:
            yield Area(max(0, patch.left - 2), max(0, patch.top - 2), patch.right + 2, patch.bottom + 2)
