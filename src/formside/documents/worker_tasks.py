"""The functions that run in a `WorkerPool`. The imports are late, so that only the workers pay for them."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from formside.documents import file_type
from formside.documents.converting.convert import limit_memory
from formside.documents.formats import WORKBOOKS, Sheets
from formside.documents.reading.words import ReadPage
from formside.i18n import _
from formside.problems import Problem

if TYPE_CHECKING:
    from PIL.Image import Image

OCR_UNAVAILABLE = "ocr_unavailable"


def read_document_page(path: Path, type: str, number: int, languages: Sequence[str]) -> ReadPage:
    from pytesseract import TesseractError, TesseractNotFoundError

    from formside.documents.reading.pages import read_page

    try:
        return read_page(path, type, number, languages)
    except (TesseractError, TesseractNotFoundError):
        if missing := describe_missing_ocr(languages):
            raise Problem(missing, code=OCR_UNAVAILABLE) from None
        raise


def render_page_image(path: Path, type: str, number: int, as_type: str, longest_side: int, turn: float) -> bytes:
    """Render a page as an image, upright and without metadata."""
    from formside.documents.reading.pages import draw_page

    return _encode(draw_page(path, type, number, longest_side=longest_side, turn=turn), as_type)


def read_converted_page(text: str, type: str) -> ReadPage:
    from formside.documents.reading import pages

    return pages.read_converted_page(text, type)


def render_converted_page(text: str, type: str, as_type: str, longest_side: int) -> bytes:
    from formside.documents.reading.pages import draw_converted_page

    return _encode(draw_converted_page(text, type, longest_side=longest_side), as_type)


def read_workbook(path: Path) -> Sheets | None:
    """Read a workbook's sheets. None if the file is another archive."""
    from formside.documents.converting import workbook

    if (type := file_type.find_office_type(path)) not in WORKBOOKS:
        return None
    with limit_memory():
        return workbook.read(path, str(type))


def list_ocr_languages() -> list[str] | None:
    """List Tesseract's languages, or return None if it is not installed."""
    import pytesseract

    try:
        return list(pytesseract.get_languages())
    except pytesseract.TesseractNotFoundError:
        return None


def describe_missing_ocr(languages: Sequence[str]) -> str | None:
    """Say what the server lacks for reading scans in these languages, if anything."""
    if (installed := list_ocr_languages()) is None:
        return _("Scans cannot be read, since Tesseract is not installed on the server.")
    if missing := [language for language in languages if language not in installed]:
        return _("Tesseract lacks the data for: %(languages)s.", languages=", ".join(missing))
    return None


def _encode(picture: "Image", as_type: str) -> bytes:
    picture.save(file := BytesIO(), as_type.removeprefix("image/"), quality=90)
    return file.getvalue()
