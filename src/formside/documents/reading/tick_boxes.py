"""Checkboxes and radio buttons as the words "☐" and "☒", from a PDF's fields or from squares drawn on a page."""

from collections.abc import Iterator, Sequence

import numpy as np
import pypdfium2
from pypdfium2 import raw

from formside.documents.reading.morphology import Area, Pixels
from formside.documents.reading.words import TICKED, UNTICKED, Word

SIDES = 0.6, 2.2  # of a drawn box, in line heights
MIN_TICK = 0.06  # the share of a box's middle that a tick covers, and a speck does not


def take_fields(page: pypdfium2.PdfPage) -> Iterator[tuple[str, Sequence[float]]]:
    """Yield each visible checkbox and radio button with its bounds, and hide it, so that its mark is not read too."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        field = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetFormFieldType(page.formenv, field) if page.formenv else None
        is_hidden = raw.FPDFAnnot_GetFlags(field) & (raw.FPDF_ANNOT_FLAG_HIDDEN | raw.FPDF_ANNOT_FLAG_NOVIEW)
        if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON) and not is_hidden:
            raw.FPDFAnnot_GetRect(field, box := raw.FS_RECTF())
            is_ticked = raw.FPDFAnnot_IsChecked(page.formenv, field)
            raw.FPDFAnnot_SetFlags(field, raw.FPDF_ANNOT_FLAG_HIDDEN)
            yield TICKED if is_ticked else UNTICKED, (box.left, box.bottom, box.right, box.top)
        raw.FPDFPage_CloseAnnot(field)


def take_drawn(grey: Pixels, line_height: float) -> list[Word]:
    """Find the boxes that are drawn on a level page, and rub them out, since OCR would take them for letters."""
    ink = grey < 190
    squares = list(_find_squares(ink, line_height))
    height, width = grey.shape
    boxes = []
    for square in squares:
        side = square.right - square.left
        if sum(bool(square.expand_sideways(0.8 * side).overlap_size(other)) for other in squares) > 1:
            continue  # one of a row that takes a letter each
        if not _stands_apart(square.expand(1), ink):
            continue
        text = TICKED if square.expand(-side // 4).crop(ink).mean() > MIN_TICK else UNTICKED
        boxes.append(Word(text, *np.divide(square, (width, height, width, height)).tolist()))
        _rub_out(square, grey)
    return boxes


def add_boxes(words: list[Word], boxes: list[Word]) -> list[Word]:
    """Add boxes to a page's words, in place of the printed square or the mark that each one covers."""
    added: list[Word] = []
    for box in sorted(boxes, key=lambda box: box.text == UNTICKED):
        if not any(other.holds_centre_of(box) for other in added):
            added.append(box)
    return [word for word in words if not (is_mark(word) and any(box.holds_centre_of(word) for box in added))] + added


def is_mark(word: Word) -> bool:
    return word.text in ("x", "X") or not any(map(str.isalnum, word.text))


def _find_squares(ink: Pixels, line_height: float) -> Iterator[Area]:
    """Find the square holes between straight strokes. Leaving out slanted strokes leaves out a tick or a cross."""
    import cv2

    pixels, length = ink.view(np.uint8), round(SIDES[0] * line_height) | 1
    across, down = (cv2.morphologyEx(pixels, cv2.MORPH_OPEN, np.ones(shape)) for shape in ((1, length), (length, 1)))
    strokes = cv2.morphologyEx(cv2.bitwise_or(across, down), cv2.MORPH_CLOSE, np.ones((3, 3)))
    outlines, tree = cv2.findContours(strokes, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for number, outline in enumerate(outlines):
        left, top, width, height = cv2.boundingRect(outline)
        hole = Area(left, top, left + width, top + height)
        is_hole = tree[0, number, 3] >= 0 and cv2.contourArea(outline) > 0.7 * hole.size
        short, long = sorted((width, height))
        fits = SIDES[0] * line_height <= short and long <= min(SIDES[1] * line_height, 1.25 * short)
        if is_hole and fits and (square := _add_frame(hole, ink)):
            yield square


def _add_frame(hole: Area, ink: Pixels) -> Area | None:
    """Widen a hole by its frame. None unless that is thin and has four corners, which "O" and "D" lack."""
    most = (hole.right - hole.left) // 5
    around = hole.expand(most).crop(ink)
    if around.shape != (hole.bottom - hole.top + 2 * most, hole.right - hole.left + 2 * most):
        return None  # it is cut off by the page's edge
    # On each side, the rows of ink that run the hole's whole length.
    sides = [np.rot90(around, quarters)[: most + 2, most:-most].mean(axis=1) > 0.95 for quarters in range(4)]
    if not all(side.any() and not side[0] for side in sides):
        return None
    top, right, bottom, left = (most - int(side.argmax()) for side in sides)
    square = Area(hole.left - left, hole.top - top, hole.right + right, hole.bottom + bottom)
    corners = (np.rot90(square.crop(ink), quarters)[:2, :2] for quarters in range(4))
    return square if all(corner.sum() >= 2 for corner in corners) else None


def _stands_apart(square: Area, ink: Pixels) -> bool:
    """Whether there is mostly paper around a square, unlike a letter in a word or a cell in a table."""
    around = square.expand(max(2, (square.right - square.left) // 6))
    return bool(around.crop(ink).sum() - square.crop(ink).sum() < 0.12 * (around.size - square.size))


def _rub_out(square: Area, grey: Pixels) -> None:
    """Rub out a box, with the tail of its tick."""
    import cv2

    reach = (square.right - square.left) // 2
    around = square.expand(reach).crop(grey)
    square.crop(grey)[:] = 0
    _, marks = cv2.connectedComponents((around < 230).view(np.uint8))
    around[marks == marks[len(marks) // 2, marks.shape[1] // 2]] = 255
