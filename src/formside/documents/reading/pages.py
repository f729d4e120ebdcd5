"""Reads or draws one page of a document. Both block, and a hostile file can crash them: call them in a child process.

A PDF's own text is used where it is sound, and OCR otherwise. Either way the words are put in order by their boxes.
"""

from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from formside.documents.formats import PDF
from formside.documents.reading import drawings, images, ocr, text_layer, tick_boxes
from formside.documents.reading.order import sort_in_reading_order
from formside.documents.reading.words import FoundWords, ReadPage, Word

DOTS_PER_INCH = 300


def read_page(path: Path, type: str, number: int, languages: Sequence[str]) -> ReadPage:
    found = find_words(path, type, number, languages)
    text, words = sort_in_reading_order(found.words, found.aspect)
    return ReadPage(text, [_round_box(word) for word in words], found.turn)


def find_words(path: Path, type: str, number: int, languages: Sequence[str]) -> FoundWords:
    if type != PDF:
        return ocr.recognise_words(images.load_image_frame(path, number, ocr.LONGEST_SIDE, grey=True), languages)
    fields: list[tuple[str, Sequence[float]]] = []
    with images.open_pdf_page(path, number, lambda page: fields.extend(tick_boxes.take_fields(page))) as page:
        if found := text_layer.read_trusted_words(page):
            words = drawings.add_drawn_words(page, found, languages)
        else:
            longest_side = min(ocr.LONGEST_SIDE, _compute_longest_side(page.get_size()))
            found = ocr.recognise_words(images.render_pdf_page(page, longest_side, grey=True), languages)
            words = found.words
        boxes = [Word(text, *images.locate_on_page(page, bounds, found.turn)) for text, bounds in fields]
    return FoundWords(tick_boxes.add_boxes(words, boxes), found.aspect, found.turn)


def draw_page(path: Path, type: str, number: int, *, longest_side: int, turn: float = 0) -> Image.Image:
    """Draw a page in RGB, turned anticlockwise. It is never scaled up, which for a PDF means beyond 300 dpi."""
    if type == PDF:
        with images.open_pdf_page(path, number) as page:
            picture = images.render_pdf_page(page, min(longest_side, _compute_longest_side(page.get_size())))
    else:
        picture = images.load_image_frame(path, number, longest_side)
    picture = images.rotate(picture, turn)
    picture.thumbnail((longest_side, longest_side), Image.Resampling.LANCZOS)
    return picture


def read_converted_page(text: str, type: str) -> ReadPage:
    """Find where the words of a converted page stand once it is set in type. They are in order already."""
    from formside.documents.converting import typesetting

    with typesetting.open_page(text, type) as page:
        return ReadPage(text, [_round_box(word) for word in text_layer.read_upright_words(page)], 0)


def draw_converted_page(text: str, type: str, *, longest_side: int) -> Image.Image:
    from formside.documents.converting import typesetting

    with typesetting.open_page(text, type) as page:
        return images.render_pdf_page(page, min(longest_side, _compute_longest_side(page.get_size())))


def _compute_longest_side(points: tuple[float, float]) -> int:
    return max(1, round(max(points) * DOTS_PER_INCH / images.POINTS_PER_INCH))


def _round_box(word: Word) -> Word:
    """Round a word's box to four decimals, which is finer than a pixel and a quarter of the size in JSON."""
    return Word(word.text, *(round(edge, 4) for edge in word.bounds))
