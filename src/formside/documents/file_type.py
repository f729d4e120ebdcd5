"""Says what a file is from its bytes, or refuses it with the cause. It runs in a worker, hence the late imports."""

import mmap
import re
from contextlib import suppress
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, NamedTuple
from zipfile import BadZipFile, ZipFile

from formside.documents import formats
from formside.documents.converting.convert import convert_to_pages
from formside.documents.formats import MAX_BYTES, MAX_PIXELS, check_page_count, damaged_file_error, file_error
from formside.i18n import _
from formside.problems import TooLarge

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_IMAGE_FORMATS = ("PNG", "JPEG", "TIFF", "GIF", "WEBP")
_START_BYTES = 2048
_IMAGE_START = re.compile(rb"\x89PNG|\xff\xd8\xff|II[*+]\0|MM\0[*+]|GIF8[79]a|RIFF....WEBP", re.DOTALL)
_HEIC_START = re.compile(rb"....ftyp(heic|heix|hevc|mif1|msf1)", re.DOTALL)
_ZIP_START, _OLD_OFFICE_START = b"PK\3\4", b"\xd0\xcf\x11\xe0"
_PDF_START = re.compile(rb"[^\0]{0,1024}%PDF-")  # text may come first, but an archive that holds a PDF is not one
_PDF_OBJECT = re.compile(rb"\d \d+ obj\b")


class FileType(NamedTuple):
    type: str
    pages: int


def identify(path: Path, name: str = "") -> FileType:
    """Find a file's type and count its pages. Its `name` only tells one kind of text from another."""
    start = _read_start(path)
    if not start:
        raise file_error("empty_file", _("The file is empty."))
    formats.check_file_size(path, MAX_BYTES)
    if _IMAGE_START.match(start) or _HEIC_START.match(start):
        return _identify_image(path)
    named = formats.TEXT_SUFFIXES.get(PurePath(name).suffix.lower())
    if start.startswith(b"%PDF-") or (not named and _PDF_START.match(start)):
        return _identify_pdf(path)
    if not (type := find_office_type(path) if is_office_file(start) else named):
        raise formats.unsupported_file_error()
    return FileType(type, len(convert_to_pages(path, type)))


def identify_picture(path: Path) -> str:
    """Find the type of a file that is wanted for its looks, and so must be a picture or a PDF."""
    if (start := _read_start(path)) and not any(each.match(start) for each in (_IMAGE_START, _HEIC_START, _PDF_START)):
        raise file_error("unsupported_file", _("Upload a PDF, or a JPEG, PNG, HEIC, TIFF, GIF or WebP picture."))
    return identify(path).type


def is_pdf(content: bytes) -> bool:
    return bool(_PDF_START.match(content))


def is_office_file(start: bytes) -> bool:
    """Whether a file begins as Word files and workbooks do, which other archives do too."""
    return start.startswith((_ZIP_START, _OLD_OFFICE_START))


def find_office_type(path: Path) -> str | None:
    """Say whether a file is a Word file or a workbook. One that would unpack to too much is refused."""
    if _read_start(path).startswith(_OLD_OFFICE_START):
        content = path.read_bytes()  # in which the names of its parts stand in UTF-16
        if "EncryptedPackage".encode("utf-16-le") in content:
            raise formats.protected_file_error()
        is_workbook = "Workbook\0".encode("utf-16-le") in content and "WordDocument".encode("utf-16-le") not in content
        return formats.OLD_EXCEL if is_workbook else None
    try:
        with ZipFile(path) as archive:
            type = _find_archive_type(archive)
            markup = sum(part.file_size for part in archive.infolist() if part.filename.endswith((".xml", ".rels")))
    except BadZipFile:
        raise damaged_file_error() from None
    if type:
        formats.check_text_size(markup, formats.MAX_MARKUP_BYTES if type == formats.WORD else formats.MAX_SHEET_BYTES)
    return type


def open_image(path: Path) -> "ImageFile":
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = None  # callers check against our own limit
    if not _HEIC_START.match(_read_start(path)):
        return Image.open(path, formats=_IMAGE_FORMATS)
    from pi_heif import HeifImageFile

    picture: ImageFile = HeifImageFile(path)
    return picture


def _read_start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_START_BYTES)


def _find_archive_type(archive: ZipFile) -> str | None:
    names = archive.namelist()
    if "mimetype" in names:
        with archive.open("mimetype") as stated:
            return formats.OPEN_SHEET if stated.read(100).strip() == formats.OPEN_SHEET.encode() else None
    if any(re.fullmatch(r"word/document\d*\.xml", name) for name in names):
        return formats.WORD
    return formats.EXCEL if "xl/workbook.xml" in names else None


def _identify_pdf(path: Path) -> FileType:
    import pypdfium2

    # PDFium mends what it can, and would pass off the first half of a file as the whole.
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if (end := content.rfind(b"%%EOF")) < 0 or _PDF_OBJECT.search(content, end):
            raise damaged_file_error()
    try:
        with pypdfium2.PdfDocument(path) as pdf:
            check_page_count(len(pdf))
            return FileType(formats.PDF, len(pdf))
    except pypdfium2.PdfiumError as error:
        if error.err_code == pypdfium2.raw.FPDF_ERR_PASSWORD:
            raise formats.protected_file_error() from None
        raise damaged_file_error() from None


def _identify_image(path: Path) -> FileType:
    from PIL import Image

    try:
        with open_image(path) as image:
            first, pages = image.tell(), 0  # a HEIC file says which of its pictures is the photo
            with suppress(EOFError):  # after the last page. Counting them all first could take minutes
                while not pages or image.format == "TIFF":
                    image.seek(first + pages)
                    check_page_count(pages := pages + 1)
                    if image.width * image.height > MAX_PIXELS:
                        raise TooLarge(
                            _("An image can have up to %(limit)d megapixels.", limit=MAX_PIXELS // 1_000_000)
                        )
            image.seek(first + pages - 1)
            image.load()  # the last page, which is the one that a cut-off file lacks
            if image.format == "HEIF":
                return FileType(formats.HEIC, 1)
            # Phones save JPEGs with a second, hidden picture, which Pillow calls MPO.
            return FileType(Image.MIME["JPEG" if image.format == "MPO" else str(image.format)], pages)
    except (OSError, SyntaxError, ValueError, TypeError, LookupError, EOFError, RuntimeError):
        raise damaged_file_error() from None
