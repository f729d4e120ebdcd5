"""Reads a level picture with RapidOCR, which costs more than Tesseract and makes far more of faint or blurred print.

One model finds the lines and another reads them. Both come in RapidOCR's wheel, and nothing is downloaded.
"""

import math
import os
import unicodedata
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from PIL import Image

from formside.documents.reading import images
from formside.documents.reading.morphology import Pixels
from formside.documents.reading.words import Word

SCRIPTS = ("LATIN", "CJK", "HIRAGANA", "KATAKANA")  # as the Unicode names of their letters begin
FINDING_LINE_HEIGHT = 16  # in pixels. Finding the lines costs by the pixel, and larger type is found no better
FINDING_PIXELS = 1_500_000  # at most, since each takes about 300 bytes
MIN_SCORE = 0.6
TYPE_SHARE = 0.75  # of a found line's height. The rest is margin


def knows_script(text: str) -> bool:
    """Whether the model has the letters of this text. It has no Arabic, Cyrillic or Korean, for example."""
    known = [unicodedata.name(letter, "").startswith(SCRIPTS) for letter in text if letter.isalpha()]
    return sum(known) >= 0.9 * len(known)


def recognise(picture: Image.Image, line_height: float) -> list[Word]:
    """Read a picture's words. Their boxes are in fractions of the picture."""
    engine = _load_engine()  # first, since it prepares the import below
    from rapidocr.utils.process_img import get_rotate_crop_image

    picture = picture.convert("RGB")
    if not (lines := [_widen_lone_character(line) for line in _find_lines(picture, line_height)]):
        return []
    pixels = np.asarray(picture)
    read = engine.recognize_txt([get_rotate_crop_image(pixels, line) for line in lines])
    return [
        word
        for line, text, score, letters in zip(lines, read.txts, read.scores, read.word_results, strict=True)
        if score >= MIN_SCORE and text.strip()
        for word in _place_words(text, letters, line, picture.size)
    ]


@cache
def _load_engine() -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or ONNX Runtime reports its use to its maker
    from rapidocr import RapidOCR

    models = files("rapidocr") / "models"
    return RapidOCR(
        params={
            "Global.log_level": "error",
            "Global.return_word_box": True,
            "Global.use_vertical_padding": False,
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,  # pages are read side by side
            "Det.model_path": str(models / "PP-OCRv6_det_small.onnx"),
            "Det.limit_side_len": 32,
            "Rec.model_path": str(models / "PP-OCRv6_rec_small.onnx"),
            # Line by line, so that a short one is not padded to the length of others.
            "Rec.rec_batch_num": 1,
            "Rec.rec_img_shape": [3, 48, 96],
        }
    )


def _find_lines(picture: Image.Image, line_height: float) -> Pixels:
    """Find the four corners of each line, clockwise from its top left."""
    scale = min(FINDING_LINE_HEIGHT / line_height, math.sqrt(FINDING_PIXELS / math.prod(picture.size)))
    size = [max(32, side) for side in images.round_size(picture.width * scale, picture.height * scale)]
    boxes = _load_engine()(
        np.asarray(picture.resize(size, Image.Resampling.LANCZOS)), use_cls=False, use_rec=False
    ).boxes
    lines: Pixels = np.empty((0, 4, 2)) if boxes is None else boxes * np.divide(picture.size, size)
    return lines.astype(np.float32)


def _widen_lone_character(line: Pixels) -> Pixels:
    """Widen a narrow box, such as a quantity's, which RapidOCR would take for a line on its side."""
    width, height = np.linalg.norm(line[1] - line[0]), np.linalg.norm(line[3] - line[0])
    extra = max(0, 0.7 * height - width) / 2 if height < 2.5 * width else 0
    return line + np.array([(-extra, 0), (extra, 0), (extra, 0), (-extra, 0)], np.float32)


def _place_words(text: str, letters: Any, line: Pixels, size: tuple[int, int]) -> Iterator[Word]:
    """Place a line's words by where along it the model saw each letter."""
    width, height = np.linalg.norm(line[1] - line[0]), np.linalg.norm(line[3] - line[0])
    if height >= 1.5 * width:  # on its side, so it is kept in one piece
        yield Word(text.strip(), *(np.array([line.min(axis=0), line.max(axis=0)]) / size).clip(0, 1).ravel().tolist())
        return
    along = (np.concatenate(letters.word_cols) + 0.5) / letters.line_txt_len
    half_letter = min(float(np.median(np.diff(along))) if len(along) > 1 else 1, 0.6 * height / width) / 2
    start, end = (line[0] + line[3]) / 2, (line[1] + line[2]) / 2
    first = 0
    for word in text.split():
        last = first + len(word) - 1
        (left, y0), (right, y1) = (
            start + (end - start) * at for at in (along[first] - half_letter, along[last] + half_letter)
        )
        middle, half = (y0 + y1) / 2, TYPE_SHARE * height / 2
        box = np.array([(left, middle - half), (right, middle + half)]) / size
        yield Word(
            unicodedata.normalize("NFKC", word) if _is_full_width(word) else word, *box.clip(0, 1).ravel().tolist()
        )
        first = last + 1


def _is_full_width(word: str) -> bool:
    """Whether a word has the wide punctuation of Chinese, which the model also puts into Latin text."""
    return any(unicodedata.east_asian_width(letter) == "F" for letter in word)
