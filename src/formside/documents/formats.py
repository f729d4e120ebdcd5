"""The kinds of file that are taken as documents, their limits, and what reading a workbook gives."""

from pathlib import Path
from typing import NamedTuple, TypeAlias

from formside.i18n import N_, _
from formside.problems import FieldError, Invalid, TooLarge

MAX_BYTES = 50_000_000
MAX_PAGES = 500
MAX_PIXELS = 100_000_000
MAX_MARKUP_BYTES = 10_000_000  # of a text or a web page, and of the XML in a Word file
MAX_SHEET_BYTES = 100_000_000  # of the XML in a workbook
MAX_CELLS = 2_000_000  # from a sheet's first filled cell to its last

PDF = "application/pdf"
HEIC = "image/heic"
WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
EXCEL = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
OLD_EXCEL = "application/vnd.ms-excel"
OPEN_SHEET = "application/vnd.oasis.opendocument.spreadsheet"
HTML = "text/html"
EMAIL = "message/rfc822"
TEXT = "text/plain"
MARKDOWN = "text/markdown"

WORKBOOKS = (EXCEL, OLD_EXCEL, OPEN_SHEET)
# Text has no first bytes to be told by.
TEXT_SUFFIXES = {".html": HTML, ".htm": HTML, ".eml": EMAIL, ".txt": TEXT, ".md": MARKDOWN, ".markdown": MARKDOWN}


Sheets: TypeAlias = dict[str, dict[int, list[str]]]  # by name, the rows that are not empty, by their numbers from 1


class NumberCell(str):
    """A cell that the workbook holds as a number, so that its point is sure to be a decimal point."""

    __slots__ = ()


class FileFamily(NamedTuple):
    """Types of file that a control allows together."""

    label: str
    media_types: tuple[str, ...]  # or their beginnings
    chooser_filter: str  # for a browser. Some systems know no media type for HEIC, Markdown or e-mail


FAMILIES = {
    "pdf": FileFamily(N_("PDF"), (PDF,), PDF),
    "image": FileFamily(N_("Picture"), ("image/",), "image/png,image/jpeg,image/tiff,image/gif,image/webp,.heic,.heif"),
    "word": FileFamily(N_("Word file"), (WORD,), ".docx"),
    "spreadsheet": FileFamily(N_("Workbook"), WORKBOOKS, ".xlsx,.xls,.ods"),
    "email": FileFamily(N_("E-mail"), (EMAIL,), ".eml"),
    "text": FileFamily(N_("Text or web page"), (TEXT, MARKDOWN, HTML), ".html,.htm,.txt,.md,.markdown"),
}
ACCEPT = ",".join(family.chooser_filter for family in FAMILIES.values())


def has_own_pages(type: str) -> bool:
    """Whether a file is a PDF or a picture. Any other is converted to text, which is then set in pages."""
    return type == PDF or type.startswith("image/")


def check_page_count(pages: int) -> None:
    if pages > MAX_PAGES:
        raise TooLarge(_("A document can have up to %(limit)d pages.", limit=MAX_PAGES))


def check_file_size(path: Path, limit: int) -> None:
    if path.stat().st_size > limit:
        raise TooLarge(_("A file can be up to %(limit)d MB.", limit=limit // 1_000_000))


def check_text_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(_("A file of this kind can hold up to %(limit)d MB of text.", limit=limit // 1_000_000))


def unsupported_file_error() -> Invalid:
    message = _(
        "Upload a PDF, a picture (JPEG, PNG, HEIC, TIFF, GIF or WebP), a Word file (.docx), a workbook (.xlsx, .xls or "
        ".ods), a web page (.html), an e-mail (.eml) or a text (.txt or .md)."
    )
    return file_error("unsupported_file", message)


def damaged_file_error() -> Invalid:
    return file_error("damaged_file", _("The file is damaged or cut off."))


def protected_file_error() -> Invalid:
    return file_error("protected_file", _("This file is protected by a password. Upload a copy without one."))


def unreadable_file_error(message: str) -> Invalid:
    return file_error("unreadable_file", message)


def file_error(code: str, message: str) -> Invalid:
    return Invalid(FieldError("file", message), code=code)
