"""The words of a scanned page, by Tesseract."""

from collections.abc import Sequence

import pytesseract  # type: ignore[import-untyped, unused-ignore]
from PIL import Image

from formside.documents.reading.words import FoundWords, Word


def recognised_words(picture: Image.Image, languages: Sequence[str]) -> FoundWords:
    found = pytesseract.image_to_data(picture, "+".join(languages) or None, "--psm 3", output_type="dict")
    width, height = picture.size
    words = [
        Word(text, x / width, y / height, (x + w) / width, (y + h) / height)
        for text, x, y, w, h in zip(*(found[key] for key in ("text", "left", "top", "width", "height")), strict=True)
        if text.strip()
    ]
    return FoundWords(words, width / height, 0)
