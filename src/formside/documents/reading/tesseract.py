"""One run of Tesseract. It answers in hOCR, the only form that has each line's baseline and type size."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
import pytesseract  # type: ignore[import-untyped, unused-ignore]
from PIL import Image

from formside.documents.reading.morphology import Area, Pixels

PAGE, BLOCK = 3, 6  # page segmentation modes


class OcrWord(NamedTuple):
    text: str
    ink: Area
    top: float  # of the line's type, which most words do not fill
    bottom: float
    confidence: float  # 0 to 100
    is_level: bool


def recognise(grey: Pixels, languages: Sequence[str], mode: int) -> list[OcrWord]:
    picture = Image.fromarray(np.ascontiguousarray(grey))
    picture.format = "PPM"  # compressing a PNG takes a fifth as long as reading it
    # The page is already black on white, so trying each doubtful line inverted would only cost time.
    config = f"--psm {mode} --dpi 300 -c tessedit_do_invert=0"
    hocr = pytesseract.image_to_pdf_or_hocr(picture, "+".join(languages) or None, config, extension="hocr")
    return [word for line in ElementTree.fromstring(hocr).iterfind(".//{*}p/{*}span") for word in _parse_words(line)]


def mean_confidence(words: Sequence[OcrWord]) -> float:
    """Average the confidence over the letters.

    Words on their side count as 0: Tesseract can read them, but their boxes are of no use.
    """
    letters = sum(len(word.text) for word in words)
    return sum(len(word.text) * word.confidence for word in words if word.is_level) / max(1, letters)


def _parse_words(line: ElementTree.Element) -> Iterator[OcrWord]:
    line_properties = _parse_properties(line)
    line_left, line_top, _, line_bottom = line_properties["bbox"]
    slope, offset = line_properties.get("baseline", (0, 0))
    # Capitals are sometimes taken for small letters.
    size = min(line_properties["x_size"][0], 1.3 * (line_bottom - line_top))
    is_level = "textangle" not in line_properties and "baseline" in line_properties
    words = [("".join(element.itertext()).strip(), _parse_properties(element)) for element in line]
    # Two lines that are out of step may be taken for one, in type far too large for its capitals.
    capitals = [
        properties["bbox"][3] - properties["bbox"][1]
        for text, properties in words
        if text[:1].isupper() or text[:1].isdigit()
    ]
    is_one_line = not capitals or median(capitals) > 0.55 * size
    for text, properties in words:
        ink = Area(*map(int, properties["bbox"]))
        baseline = line_bottom + offset + slope * ((ink.left + ink.right) / 2 - line_left)
        top, bottom = baseline - 0.79 * size, baseline + 0.21 * size
        if not (is_level and is_one_line and top < (ink.top + ink.bottom) / 2 < bottom):
            top, bottom = sorted((max(ink.top, line_top), min(ink.bottom, line_bottom)))
        if text:
            yield OcrWord(text, ink, top, bottom, properties["x_wconf"][0], is_level)


def _parse_properties(element: ElementTree.Element) -> dict[str, list[float]]:
    parts = (part.split() for part in element.attrib["title"].split(";"))
    return {name: [float(value) for value in values] for name, *values in parts}
