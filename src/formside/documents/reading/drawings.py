"""What a PDF's page shows beside its text layer: the words in pictures and outlines, and drawn tick boxes.

A page is only rendered if its objects suggest that there is something of the kind, so plain pages stay quick.
"""

import math
from collections.abc import Sequence
from statistics import median

import numpy as np
import pypdfium2
from PIL import Image
from pypdfium2 import raw

from formside.documents.reading import images, morphology, ocr, rapid_ocr, tick_boxes
from formside.documents.reading.morphology import Area, Pixels
from formside.documents.reading.words import FoundWords, Word

DOTS_PER_POINT = 3
BOX_SIDES = 5, 24  # in points
MIN_PICTURE = 24, 6  # the least width and height in points that can hold a word
MAX_OUTLINE_HEIGHT = 60
MIN_OUTLINE_SEGMENTS = 20  # a rounded rectangle has fewer, and most letters have more
MAX_PICTURES = 30


def add_drawn_words(page: pypdfium2.PdfPage, layer: FoundWords, languages: Sequence[str]) -> list[Word]:
    """Return the text layer's words, with those that the page only draws."""
    pictures, has_squares = _find_drawn_objects(page)
    if not pictures and not has_squares:
        return layer.words
    longest_side = min(ocr.LONGEST_SIDE, round(max(page.get_size()) * DOTS_PER_POINT))
    grey = np.array(images.rotate(images.render_pdf_page(page, longest_side, grey=True), layer.turn))
    line_height = median(word.bottom - word.top for word in layer.words) * len(grey)
    boxes = tick_boxes.take_drawn(grey, line_height) if has_squares else []
    boxes = [box for box in boxes if all(map(tick_boxes.is_mark, filter(box.holds_centre_of, layer.words)))]
    for word in layer.words:
        _to_area(word, grey).expand(2).crop(grey)[:] = 255
    regions = [_to_area(images.locate_on_page(page, bounds, layer.turn), grey) for bounds in pictures]
    is_known = rapid_ocr.knows_script("".join(word.text for word in layer.words))
    drawn: list[Word] = []
    for area in _find_inked_areas(grey, regions, line_height)[:MAX_PICTURES]:
        part = Image.fromarray(area.crop(grey))
        words = rapid_ocr.recognise(part, line_height) if is_known else ocr.recognise_words(part, languages).words
        region = images.PageRegion(*np.divide(area, grey.shape[::-1] * 2).tolist())
        if any(sum(map(str.isalnum, word.text)) > 1 for word in words):  # or it is an emblem that looks like a letter
            drawn += map(region.place, words)
    drawn = [word for word in drawn if not any(known.holds_centre_of(word) for known in layer.words)]
    return tick_boxes.add_boxes(layer.words + drawn, boxes)


def _find_drawn_objects(page: pypdfium2.PdfPage) -> tuple[list[Sequence[float]], bool]:
    """List the bounds of what may show words, and say whether anything has the shape of a tick box."""
    pictures: list[Sequence[float]] = []
    has_squares = False
    for thing in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH]):
        left, bottom, right, top = bounds = images.measure_bounds(thing)
        short, long = sorted((right - left, top - bottom))
        has_squares |= BOX_SIDES[0] < short and long < min(BOX_SIDES[1], 1.25 * short)
        if thing.type == raw.FPDF_PAGEOBJ_PATH:
            if short < MAX_OUTLINE_HEIGHT and raw.FPDFPath_CountSegments(thing) >= MIN_OUTLINE_SEGMENTS:
                pictures.append(bounds)
        elif long * short > 0.8 * math.prod(page.get_size()) and _has_invisible_text(page):
            return [], True  # a scan, whose text layer is what an earlier OCR read
        elif short >= MIN_PICTURE[1]:
            pictures.append(bounds)
    return pictures, has_squares


def _has_invisible_text(page: pypdfium2.PdfPage) -> bool:
    modes = map(raw.FPDFTextObj_GetTextRenderMode, page.get_objects([raw.FPDF_PAGEOBJ_TEXT]))
    return raw.FPDF_TEXTRENDERMODE_INVISIBLE in modes


def _find_inked_areas(grey: Pixels, regions: list[Area], line_height: float) -> list[Area]:
    """Find the parts of these regions that have marks on them, largest first. Those that lie close are one."""
    step = max(1, round(line_height / 4))
    coarse = np.asarray(Image.fromarray(grey).reduce(step))
    inside = np.zeros(coarse.shape, bool)
    for region in regions:
        Area(*(edge // step for edge in region)).expand(1).crop(inside)[:] = True
    has_contrast = morphology.dilate(coarse, 1, 1) - morphology.erode(coarse, 1, 1) > 30
    patches = morphology.find_patches(morphology.dilate(inside & has_contrast, 8, 2))
    height, width = grey.shape
    areas = [
        Area(a.left * step, a.top * step, min(width, a.right * step), min(height, a.bottom * step)) for a in patches
    ]
    least = MIN_PICTURE[0] * DOTS_PER_POINT + 16 * step
    return sorted((area for area in areas if area.right - area.left >= least), key=lambda area: -area.size)


def _to_area(box: Word | images.PageRegion, grey: Pixels) -> Area:
    height, width = grey.shape
    return Area(round(box.left * width), round(box.top * height), round(box.right * width), round(box.bottom * height))
