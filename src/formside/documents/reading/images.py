"""A page as pixels: one frame of an image file or one page of a PDF, on white, and no larger than was asked."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pypdfium2
from PIL import Image, ImageOps

from formside.documents.file_type import open_image
from formside.documents.formats import MAX_PIXELS
from formside.documents.reading.words import Word

POINTS_PER_INCH = 72


class PageRegion(NamedTuple):
    """A rectangle on a page, in fractions of the page's width and height."""

    left: float
    top: float
    right: float
    bottom: float

    def rotate(self, quarters: int) -> "PageRegion":
        return (
            PageRegion(self.top, 1 - self.right, self.bottom, 1 - self.left).rotate(quarters - 1) if quarters else self
        )

    def place(self, word: Word) -> Word:
        """Move a word's box from fractions of this region to fractions of the page."""
        left, right = np.interp((word.left, word.right), (0, 1), (self.left, self.right)).tolist()
        top, bottom = np.interp((word.top, word.bottom), (0, 1), (self.top, self.bottom)).tolist()
        return Word(word.text, left, top, right, bottom)


@contextmanager
def open_pdf_page(
    path: Path, number: int, prepare: Callable[[pypdfium2.PdfPage], object] = lambda page: None
) -> Iterator[pypdfium2.PdfPage]:
    """Open a page with its filled-in fields and annotations made part of it, so that they are drawn and read.

    `prepare` is given the page while it still has them.
    """
    with pypdfium2.PdfDocument(path) as pdf:
        pdf.init_forms()
        with closing(pdf[number]) as page:
            if not pypdfium2.raw.FPDFPage_GetAnnotCount(page):
                yield page
                return
            prepare(page)
            pypdfium2.raw.FPDFPage_Flatten(page, pypdfium2.raw.FLAT_NORMALDISPLAY)
        with closing(pdf[number]) as page:  # flattening shows only once the page is loaded again
            yield page


def measure_bounds(thing: pypdfium2.PdfObject) -> Sequence[float]:
    """Return an object's left, bottom, right and top in the page's own points, however deeply it is nested."""
    bounds: Sequence[float] = thing.get_bounds()
    while thing := thing.container:
        bounds = thing.get_matrix().on_rect(*bounds)
    return bounds


def locate_on_page(page: pypdfium2.PdfPage, bounds: Sequence[float], turn: float) -> PageRegion:
    """Find where a rectangle in the page's own points lies, once the page is shown and turned anticlockwise."""
    left, bottom, right, top = page.get_bbox()
    middle = complex(left + right, -top - bottom) / 2
    spin = np.exp(1j * math.radians(page.get_rotation() - turn))
    corners = (np.array([complex(x, -y) for x in bounds[::2] for y in bounds[1::2]]) - middle) * spin
    width, height = rotated_size(page.get_width(), page.get_height(), turn)
    xs, ys = corners.real / width + 0.5, corners.imag / height + 0.5
    return PageRegion(*np.clip([xs.min(), ys.min(), xs.max(), ys.max()], 0, 1).tolist())


def render_pdf_page(page: pypdfium2.PdfPage, longest_side: int, *, grey: bool = False) -> Image.Image:
    scale = (longest_side - 0.01) / max(page.get_size())  # the renderer rounds up
    picture: Image.Image = page.render(scale=scale, grayscale=grey).to_pil()
    return picture.convert("L" if grey else "RGB")


def load_image_frame(path: Path, number: int, longest_side: int, *, grey: bool = False) -> Image.Image:
    with open_image(path) as image:
        image.seek(image.tell() + number)
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError(f"Page {number + 1} has more than {MAX_PIXELS} pixels")
        stretch = _measure_pixel_height(image)
        size = image.size
        image.draft(None, (longest_side, longest_side))  # a JPEG can be decoded smaller
        ImageOps.exif_transpose(image, in_place=True)
        if (image.width > image.height) != (size[0] > size[1]):
            stretch = 1 / stretch
        picture = _flatten_on_white(image, "L" if grey else "RGB")
    width, height = picture.width, picture.height * stretch
    scale = min(1, min(longest_side, max(picture.size)) / max(width, height))
    picture = picture.resize(round_size(width * scale, height * scale), Image.Resampling.LANCZOS, reducing_gap=2)
    picture.info = {}
    return picture


def rotate(picture: Image.Image, degrees: float) -> Image.Image:
    """Rotate a picture anticlockwise, on a white sheet that grows to hold the corners."""
    return picture.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")


def rotate_and_crop(picture: Image.Image, degrees: float, part: PageRegion) -> Image.Image:
    """Return one part of what `rotate` would give, without the cost of rotating the rest."""
    width, height = rotated_size(picture.width, picture.height, degrees)
    left, top = round(part.left * width), round(part.top * height)
    size = round_size(part.right * width - left, part.bottom * height - top)
    if degrees % 90 == 0:
        return rotate(picture, degrees).crop((left, top, left + size[0], top + size[1]))
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    x, y = left - width / 2, top - height / 2
    source = cos, -sin, x * cos - y * sin + picture.width / 2, sin, cos, x * sin + y * cos + picture.height / 2
    return picture.transform(size, Image.Transform.AFFINE, source, Image.Resampling.BILINEAR, fillcolor="white")


def normalize_angle(degrees: float) -> float:
    return round(180 - (180 - degrees) % 360, 2)


def rotated_size(width: float, height: float, degrees: float) -> tuple[float, float]:
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    return width * cos + height * sin, width * sin + height * cos


def round_size(width: float, height: float) -> tuple[int, int]:
    return max(1, round(width)), max(1, round(height))


def _measure_pixel_height(image: Image.Image) -> float:
    """Return a pixel's height over its width. A fax has half as many dots to the inch down the page as across it."""
    across, down = (float(dots) for dots in image.info.get("dpi", (0, 0)))
    ratio = across / down if across > 0 and down > 0 else 1
    return ratio if 1.5 < max(ratio, 1 / ratio) < 4.5 else 1


def _flatten_on_white(image: Image.Image, mode: str) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        return _convert_to_eight_bit(image).convert(mode)
    if image.mode == "LAB":
        image = image.getchannel("L") if mode == "L" else image.convert("RGB")
    if not image.has_transparency_data:
        return image.convert(mode)
    layer, sheet = image.convert("RGBA"), Image.new(mode, image.size, "white")
    sheet.paste(layer.convert(mode), mask=layer.getchannel("A"))
    return sheet


def _convert_to_eight_bit(image: Image.Image) -> Image.Image:
    """Scale a deep image to 256 grey levels. Pillow's own conversion clips at 255, which leaves a 16-bit scan blank."""
    levels = np.nan_to_num(np.array(image, dtype=np.float32), copy=False, posinf=0, neginf=0)
    brightest = float(levels.max())
    white = 65535 if image.mode.startswith("I;16") and brightest > 4095 else brightest or 1
    if isinstance(clear := image.info.get("transparency"), int):
        levels[levels == clear] = white
    levels *= 255 / white
    return Image.fromarray(levels.clip(0, 255, out=levels).round(out=levels).astype(np.uint8))
