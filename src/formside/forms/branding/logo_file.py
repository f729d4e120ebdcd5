"""Turns an uploaded picture into a logo. It runs in a worker, hence the late imports.

A logo is always a PNG that was drawn here. So nothing in an SVG can run, no metadata is published, and every mail
program can show it.
"""

import re
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from formside.documents import file_type, formats
from formside.documents.converting.convert import limit_memory
from formside.documents.formats import file_error
from formside.i18n import _
from formside.problems import Invalid

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_BYTES = 5_000_000
MAX_SIZE = 720, 144  # three times the size at which it is shown

_SVG_START = re.compile(rb"(\xef\xbb\xbf)?\s*<")
_OWN_PART = re.compile(r"\s*(#|data:image/(png|jpe?g|gif|webp)[;,])")
_SVG_PAGE = b"""
#set page(width: 1440pt, height: 576pt, margin: 0pt, fill: none)
#image("logo.svg", width: 100%, height: 100%, fit: "contain")
"""
_PALE, _PLATE = 225, "#1b2430"  # a grey level, and what a logo stands on if all of it is lighter than that


def convert_to_logo(path: Path) -> bytes:
    formats.check_file_size(path, MAX_BYTES)
    content = path.read_bytes()
    picture = _draw_svg(content) if _SVG_START.match(content) else _load_picture(path)
    if not (drawn := picture.getchannel("A").getbbox()):
        raise file_error("empty_file", _("Nothing shows in this picture."))
    picture = _put_on_plate_if_pale(picture.crop(drawn))
    picture.thumbnail(MAX_SIZE)
    picture.info = {}
    picture.save(png := BytesIO(), "PNG", optimize=True)
    return png.getvalue()


def _load_picture(path: Path) -> "Image":
    from PIL import ImageOps

    try:
        if file_type.identify_picture(path) == formats.PDF:
            raise _not_a_picture_error()
    except Invalid as refusal:
        raise _not_a_picture_error() if refusal.code == "unsupported_file" else refusal from None
    with file_type.open_image(path) as image:
        image.thumbnail((2048, 2048))
        return ImageOps.exif_transpose(image).convert("RGBA")


def _draw_svg(content: bytes) -> "Image":
    import typst
    from lxml import etree
    from PIL import Image

    try:
        root = etree.fromstring(content, etree.XMLParser(resolve_entities="internal", no_network=True))
    except etree.XMLSyntaxError:
        raise _not_a_picture_error() from None
    if etree.QName(root).localname != "svg":
        raise _not_a_picture_error()
    addresses: Any = root.xpath("//*[local-name() != 'a']/@*[local-name() = 'href']")
    if not all(map(_OWN_PART.match, addresses)):
        raise file_error("unsupported_file", _("This SVG refers to other files. Export it with its pictures inside."))
    files: Any = {"main.typ": _SVG_PAGE, "logo.svg": etree.tostring(root)}
    try:
        with limit_memory(), TemporaryDirectory() as empty:
            png: Any = typst.compile(files, root=empty, format="png", ppi=72, ignore_system_fonts=True)
    except typst.TypstError:
        raise formats.damaged_file_error() from None
    return Image.open(BytesIO(png)).convert("RGBA")


def _put_on_plate_if_pale(picture: "Image") -> "Image":
    """Give a dark ground to a logo that was made for one, since forms, mails and PDFs are white."""
    from PIL import Image, ImageStat

    on_white = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture)
    if ImageStat.Stat(on_white.convert("L")).extrema[0][0] < _PALE:
        return picture
    margin = picture.height // 5
    plate = Image.new("RGBA", (picture.width + 2 * margin, picture.height + 2 * margin), _PLATE)
    plate.alpha_composite(picture, (margin, margin))
    return plate


def _not_a_picture_error() -> Invalid:
    return file_error("unsupported_file", _("Upload a PNG, SVG, JPEG, WebP or GIF picture."))
