"""The words of a scanned page: set it right, clean it, and have Tesseract read it, or else RapidOCR."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from formside.documents.reading import images, rapid_ocr, tick_boxes
from formside.documents.reading.cleaning import INK, clean_scan, invert_if_dark
from formside.documents.reading.morphology import Area, Pixels
from formside.documents.reading.ocr_second_pass import reread_missed_words
from formside.documents.reading.orientation import detect_orientation
from formside.documents.reading.tesseract import BLOCK, PAGE, OcrWord, mean_confidence, recognise
from formside.documents.reading.words import FoundWords, Word

LINE_HEIGHTS = 24, 48  # in pixels: Tesseract reads smaller type worse, and larger type no better
LONGEST_SIDE = 5000  # A3 at 300 dpi
LEGIBLE_CONFIDENCE = 65
CLEAN_CONFIDENCE = 90  # Tesseract gives clean print 93 to 96, and a photo or a till receipt 60 to 89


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
    boxes = [] if _has_square_letters(languages) else tick_boxes.take_drawn(grey, line_height)
    words, quarters = _recognise_any_way_up(grey, line_height, languages)
    if quarters:
        grey, part, printed = np.rot90(grey, quarters), images.rotate(part, 90 * quarters), printed.rotate(quarters)
        boxes = [Word(box.text, *images.PageRegion(*box.bounds).rotate(quarters)) for box in boxes]
        turn = images.normalize_angle(turn + 90 * quarters)
    found = _reread_poor_print(part, words, line_height) or _add_missed_words(grey, words, line_height, languages)
    if not found:
        return FoundWords([], picture.width / picture.height, 0)  # a photograph, or specks
    width, height = images.rotated_size(picture.width, picture.height, turn)
    return FoundWords([printed.place(word) for word in tick_boxes.add_boxes(found, boxes)], width / height, turn)


def _has_square_letters(languages: Sequence[str]) -> bool:
    return any(language.startswith(("chi", "jpn", "kor")) for language in languages)


def _recognise_any_way_up(grey: Pixels, line_height: float, languages: Sequence[str]) -> tuple[list[OcrWord], int]:
    """Have Tesseract read a page. Returns its words, and the quarter turns that it took to make them legible."""
    words = recognise(grey, languages, PAGE)
    if mean_confidence(words) < LEGIBLE_CONFIDENCE and (quarters := _find_best_rotation(grey, line_height, languages)):
        reread = recognise(np.rot90(grey, quarters), languages, PAGE)
        if mean_confidence(reread) > mean_confidence(words):
            return reread, quarters
    return words, 0


def _reread_poor_print(picture: Image.Image, words: list[OcrWord], line_height: float) -> list[Word] | None:
    """Read a page with RapidOCR. None if Tesseract read it well, or if RapidOCR makes less of it."""
    if mean_confidence(words) >= CLEAN_CONFIDENCE or not rapid_ocr.knows_script("".join(word.text for word in words)):
        return None
    reread = rapid_ocr.recognise(picture, line_height)
    legible = sum(len(word.text) for word in words if word.confidence > LEGIBLE_CONFIDENCE)
    return reread if sum(len(word.text) for word in reread) > max(2, 0.8 * legible) else None


def _add_missed_words(grey: Pixels, words: list[OcrWord], line_height: float, languages: Sequence[str]) -> list[Word]:
    """Add what Tesseract missed to its words. Their boxes are then in fractions of the picture."""
    words = reread_missed_words(grey, words, line_height, languages)
    if not any(word.confidence > LEGIBLE_CONFIDENCE and any(map(str.isalnum, word.text)) for word in words):
        return []
    height, width = grey.shape
    return [Word(w.text, w.ink.left / width, w.top / height, w.ink.right / width, w.bottom / height) for w in words]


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
