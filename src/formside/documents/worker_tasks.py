"""What a worker can be asked for. The imports are late, so that only the workers pay for them."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

from formside.documents.reading.words import ReadPage
from formside.i18n import _
from formside.problems import Problem

OCR_UNAVAILABLE = "ocr_unavailable"


def read_document_page(path: Path, type: str, number: int, languages: Sequence[str]) -> ReadPage:
    from pytesseract import TesseractError, TesseractNotFoundError

    from formside.documents.reading.pages import read_page

    try:
        return read_page(path, type, number, languages)
    except (TesseractError, TesseractNotFoundError):
        if lack := describe_missing_ocr(languages):
            raise Problem(lack, code=OCR_UNAVAILABLE) from None
        raise


def render_page_image(path: Path, type: str, number: int, as_type: str, longest_side: int, turn: float) -> bytes:
    """A page as a picture: upright, and without metadata."""
    from formside.documents.reading.pages import draw_page

    picture, file = draw_page(path, type, number, longest_side=longest_side, turn=turn), BytesIO()
    picture.save(file, as_type.removeprefix("image/"), quality=90)
    return file.getvalue()


def list_ocr_languages() -> list[str] | None:
    """None without Tesseract."""
    import pytesseract

    try:
        return list(pytesseract.get_languages())
    except pytesseract.TesseractNotFoundError:
        return None


def describe_missing_ocr(languages: Sequence[str]) -> str | None:
    """What the server must be given to read scans in these languages."""
    if (installed := list_ocr_languages()) is None:
        return _("Scans cannot be read, since Tesseract is not installed on the server.")
    if missing := [language for language in languages if language not in installed]:
        return _("Tesseract lacks the data for: %(languages)s.", languages=", ".join(missing))
    return None
