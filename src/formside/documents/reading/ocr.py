"""The words of a scanned page: set it right, clean it, and have Tesseract read it."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from formside.documents.reading import images
from formside.documents.reading.cleaning import INK, clean_scan, invert_if_dark
from formside.documents.reading.morphology import Area, Pixels
from formside.documents.reading.ocr_second_pass import reread_missed_words
from formside.documents.reading.orientation import detect_orientation
from formside.documents.reading.tesseract import BLOCK, PAGE, OcrWord, mean_confidence, recognise
from formside.documents.reading.words import FoundWords, Word

LINE_HEIGHTS = 24, 48  # in pixels: Tesseract reads smaller type worse, and larger type no better
LONGEST_SIDE = 5000  # A3 at 300 dpi
LEGIBLE = 65  # confidence


def recognise_words(picture: Image.Image, languages: Sequence[str]) -> FoundWords:
    picture = invert_if_dark(picture)
    posture = detect_orientation(picture)
    if not posture:
        return FoundWords([], picture.width / picture.height, 0)
    turn, line_height, printed = posture
    scale = min(max(line_height, LINE_HEIGHTS[0]), LINE_HEIGHTS[1]) / line_height
    scale = min(scale, LONGEST_SIDE / max(picture.size))
    part = images.rotate_and_crop(picture, turn, printed)
    if not 0.8 < scale < 1.15:
        part = part.resize(images.round_size(part.width * scale, part.height * scale))
        line_height *= scale
    grey = clean_scan(part, line_height)
    seen = recognise(grey, languages, PAGE)
    if mean_confidence(seen) < LEGIBLE and (quarters := _better_turn(grey, line_height, languages)):
        turned = np.rot90(grey, quarters)
        if mean_confidence(again := recognise(turned, languages, PAGE)) > mean_confidence(seen):
            grey, seen, turn = turned, again, images.normalize_angle(turn + 90 * quarters)
            printed = printed.rotate(quarters)
    seen = reread_missed_words(grey, seen, line_height, languages)
    if not any(word.confidence > LEGIBLE and any(map(str.isalnum, word.text)) for word in seen):
        return FoundWords([], picture.width / picture.height, 0)  # a photograph, or specks
    width, height = images.rotated_size(picture.width, picture.height, turn)
    return FoundWords([_word(word, grey, printed) for word in seen], width / height, turn)


def _word(seen: OcrWord, grey: Pixels, printed: images.PageRegion) -> Word:
    height, width = grey.shape
    left, right = np.interp((seen.ink.left, seen.ink.right), (0, width), (printed.left, printed.right)).tolist()
    top, bottom = np.interp((seen.top, seen.bottom), (0, height), (printed.top, printed.bottom)).tolist()
    return Word(seen.text, left, top, right, bottom)


def _better_turn(grey: Pixels, line_height: float, languages: Sequence[str]) -> int:
    """In quarter turns, found by reading the inkiest spot each way up."""
    side = round(14 * line_height)
    spots = [
        Area(left, top, left + side, top + side).crop(grey)
        for top in range(0, grey.shape[0], side // 2)
        for left in range(0, grey.shape[1], side // 2)
    ]
    spot = max(spots, key=lambda spot: np.count_nonzero(np.diff(spot[::2, ::2] < INK)))

    def letters_read(quarters: int) -> int:
        seen = recognise(np.pad(np.rot90(spot, quarters), 10, constant_values=255), languages, BLOCK)
        return sum(len(word.text) for word in seen if word.confidence > 80 and len(word.text) > 2)

    return max(range(4), key=letters_read)
