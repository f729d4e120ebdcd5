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
LEGIBLE_CONFIDENCE = 65  # confidence


def recognise_words(picture: Image.Image, languages: Sequence[str]) -> FoundWords:
    picture = invert_if_dark(picture)
    orientation = detect_orientation(picture)
    if not orientation:
        return FoundWords([], picture.width / picture.height, 0)
    turn, line_height, printed = orientation
    scale = min(max(line_height, LINE_HEIGHTS[0]), LINE_HEIGHTS[1]) / line_height
    scale = min(scale, LONGEST_SIDE / max(picture.size))
    part = images.rotate_and_crop(picture, turn, printed)
    if not 0.8 < scale < 1.15:
        part = part.resize(images.round_size(part.width * scale, part.height * scale))
        line_height *= scale
    grey = clean_scan(part, line_height)
    words = recognise(grey, languages, PAGE)
    if mean_confidence(words) < LEGIBLE_CONFIDENCE and (quarters := _find_best_rotation(grey, line_height, languages)):
        turned = np.rot90(grey, quarters)
        if mean_confidence(reread := recognise(turned, languages, PAGE)) > mean_confidence(words):
            grey, words, turn = turned, reread, images.normalize_angle(turn + 90 * quarters)
            printed = printed.rotate(quarters)
    words = reread_missed_words(grey, words, line_height, languages)
    if not any(word.confidence > LEGIBLE_CONFIDENCE and any(map(str.isalnum, word.text)) for word in words):
        return FoundWords([], picture.width / picture.height, 0)  # a photograph, or specks
    width, height = images.rotated_size(picture.width, picture.height, turn)
    return FoundWords([_to_page_word(word, grey, printed) for word in words], width / height, turn)


def _to_page_word(word: OcrWord, grey: Pixels, printed: images.PageRegion) -> Word:
    height, width = grey.shape
    left, right = np.interp((word.ink.left, word.ink.right), (0, width), (printed.left, printed.right)).tolist()
    top, bottom = np.interp((word.top, word.bottom), (0, height), (printed.top, printed.bottom)).tolist()
    return Word(word.text, left, top, right, bottom)


def _find_best_rotation(grey: Pixels, line_height: float, languages: Sequence[str]) -> int:
    """Find how many quarter turns make the page legible, by reading its inkiest spot each way up."""
    side = round(14 * line_height)
    spots = [
        Area(left, top, left + side, top + side).crop(grey)
        for top in range(0, grey.shape[0], side // 2)
        for left in range(0, grey.shape[1], side // 2)
    ]
    spot = max(spots, key=lambda spot: np.count_nonzero(np.diff(spot[::2, ::2] < INK)))

    def count_letters_read(quarters: int) -> int:
        words = recognise(np.pad(np.rot90(spot, quarters), 10, constant_values=255), languages, BLOCK)
        return sum(len(word.text) for word in words if word.confidence > 80 and len(word.text) > 2)

    return max(range(4), key=count_letters_read)
