"""Says what a file is from its bytes, or refuses it with the cause. It runs in a worker, hence the late imports."""

import mmap
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from formside.i18n import _
from formside.problems import FieldError, Invalid, TooLarge

MAX_BYTES = 50_000_000
MAX_PAGES = 500
MAX_PIXELS = 100_000_000

IMAGE_FORMATS = ("PNG", "JPEG", "TIFF", "GIF", "WEBP")
_START_BYTES = 2048
_IMAGE_START = re.compile(rb"\x89PNG|\xff\xd8\xff|II[*+]\0|MM\0[*+]|GIF8[79]a|RIFF....WEBP", re.DOTALL)
_PDF_START = re.compile(rb"[^\0]{0,1024}%PDF-")  # text may come first, but an archive that holds a PDF is not one
_PDF_OBJECT = re.compile(rb"\d \d+ obj\b")


class FileType(NamedTuple):
    type: str
    pages: int


def identify(path: Path) -> FileType:
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    if not start:
        raise _file_error("empty_file", _("The file is empty."))
    if path.stat().st_size > MAX_BYTES:
        raise TooLarge(_("A file can be up to %(limit)d MB.", limit=MAX_BYTES // 1_000_000))
    if start[4:8] == b"ftyp" and start[8:12] in (b"heic", b"heix", b"hevc", b"mif1", b"msf1"):
        raise _file_error("unsupported_file", _("This is a HEIC photo. Save it as JPEG or PNG, and upload that."))
    if _IMAGE_START.match(start):
        return _identify_image(path)
    if _PDF_START.match(start):
        return _identify_pdf(path)
    raise _file_error("unsupported_file", _("Upload a PDF, or a PNG, JPEG, TIFF, GIF or WebP image."))


def _check_page_count(pages: int) -> None:
    if pages > MAX_PAGES:
        raise TooLarge(_("A document can have up to %(limit)d pages.", limit=MAX_PAGES))


def _identify_pdf(path: Path) -> FileType:
    import pypdfium2

    # PDFium mends what it can, and would pass off the first half of a file as the whole.
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if (end := content.rfind(b"%%EOF")) < 0 or _PDF_OBJECT.search(content, end):
            raise _damaged_file_error()
    try:
        with pypdfium2.PdfDocument(path) as pdf:
            _check_page_count(len(pdf))
            return FileType("application/pdf", len(pdf))
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise _file_error(
                "protected_file", _("This PDF is protected by a password. Upload a copy without one.")
            ) from None
        raise _damaged_file_error() from None


def _identify_image(path: Path) -> FileType:
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = None  # checked below, against our own limit
    try:
        with Image.open(path, formats=IMAGE_FORMATS) as image:
            pages = 0
            with suppress(EOFError):  # after the last page. Counting them all first could take minutes
                while not pages or image.format == "TIFF":
                    image.seek(pages)
                    _check_page_count(pages := pages + 1)
                    if image.width * image.height > MAX_PIXELS:
                        raise TooLarge(
                            _("An image can have up to %(limit)d megapixels.", limit=MAX_PIXELS // 1_000_000)
                        )
            image.seek(pages - 1)
            image.load()  # the last page, which is the one that a cut-off file lacks
            # Phones save JPEGs with a second, hidden picture, which Pillow calls MPO.
            return FileType(Image.MIME["JPEG" if image.format == "MPO" else str(image.format)], pages)
    except (OSError, SyntaxError, ValueError, TypeError, LookupError, EOFError):
        raise _damaged_file_error() from None


def _damaged_file_error() -> Invalid:
    return _file_error("damaged_file", _("The file is damaged or cut off."))


def _file_error(code: str, message: str) -> Invalid:
    return Invalid(FieldError("file", message), code=code)
