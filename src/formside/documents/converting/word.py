"""A Word file as Markdown, by way of HTML. Its pictures are not read."""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

import mammoth

from formside.documents import formats
from formside.documents.converting import web_page

_STYLES = "p[style-name='Title'] => h1:fresh"


def convert(path: Path) -> str:
    try:
        with path.open("rb") as file, ZipFile(path) as archive:
            html = mammoth.convert_to_html(
                file, style_map=_STYLES, include_embedded_style_map=False, convert_image=lambda _image: []
            ).value
            header, footer = ("\n".join(dict.fromkeys(_read_margin(archive, part))) for part in ("header", "footer"))
    except (ExpatError, ElementTree.ParseError, BadZipFile, zlib.error, KeyError, ValueError):
        raise formats.damaged_file_error() from None
    return "\n\n".join([header, web_page.convert(html), footer])


def _read_margin(archive: ZipFile, part: str) -> Iterator[str]:
    """Yield the lines of the headers or the footers, which mammoth skips. A letter's sender is often only there."""
    for name in sorted(archive.namelist()):
        if re.fullmatch(rf"word/{part}\d*\.xml", name):
            for paragraph in ElementTree.fromstring(archive.read(name)).iterfind(".//{*}p"):
                runs = [*paragraph.iterfind("{*}r/*"), *paragraph.iterfind("{*}hyperlink/{*}r/*")]
                pieces = ((each.text or "") if each.tag.endswith("}t") else " " * _is_gap(each) for each in runs)
                if line := " ".join("".join(pieces).split()):
                    yield line


def _is_gap(element: ElementTree.Element) -> bool:
    return element.tag.endswith(("}tab", "}ptab", "}br"))
