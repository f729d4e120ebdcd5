"""Makes a level scan black type on white paper, and nothing else.

Tesseract takes one threshold for a page, so it loses pale print, print in shadow and white print on a dark band, and
it reads a table's rules as letters. Distances here are in line heights.
"""

import numpy as np
from PIL import Image, ImageChops

from formside.documents.reading import morphology
from formside.documents.reading.morphology import Area, Pixels

INK = 150  # darker than this is ink, on a cleaned page
DARK_ENOUGH = 210  # grey levels below the paper; darkening such print further only thickens it
PALEST_PRINT = 70  # print showing through from the back is paler


def invert_if_dark(picture: Image.Image) -> Image.Image:
    """Invert a page such as a dark screenshot. Its light parts are thin strokes, unlike a receipt on a dark desk."""
    grey = np.asarray(picture.reduce(max(1, max(picture.size) // 700)))
    ground = int(np.median(grey[::4, ::4]))
    light = grey > ground + 70
    is_inverted = (
        light.sum() > (grey < ground - 40).sum() and morphology.open_mask(light, 4, 4).sum() < 0.3 * light.sum()
    )
    return ImageChops.invert(picture) if ground < 128 and is_inverted else picture


def clean_scan(picture: Image.Image, line_height: float) -> Pixels:
    grey = np.array(picture)
    _invert_dark_bands(grey, line_height)
    grey = _even_lighting(grey, line_height)
    grey[_find_rules(grey < INK + 30, line_height)] = 255
    return grey


def _invert_dark_bands(grey: Pixels, line_height: float) -> None:
    step = max(1, round(line_height / 12))
    coarse, unit = grey[::step, ::step], line_height / step
    dark = coarse < morphology.dilate(coarse, 0, 4 * unit) // 3 * 2  # against the paper nearby, which may be in shadow
    bands = morphology.close_mask(morphology.open_mask(dark, 1.5 * unit, 1), 0, 1.5 * unit)
    for patch in morphology.find_patches(morphology.open_mask(bands, unit, 0.5 * unit)):
        inside = patch.crop(dark)
        if inside.mean() < 0.6 or morphology.open_mask(~inside, unit / 2, unit / 2).mean() > 0.1:
            continue  # a frame, or the desk around a photographed page
        band = Area(*(edge * step for edge in patch))
        levels = band.crop(grey)
        ground = int(np.median(levels))
        if (levels > ground + 50).sum() > (levels < ground - 50).sum():
            inverted = 255 - (np.maximum(levels, ground) - ground) * np.float32(255 / (255 - ground))
            band.expand(step + 1).crop(grey)[:] = 255
            rim = (slice(step + 1, -step - 1),) * 2
            levels[rim] = inverted[rim]


def _even_lighting(grey: Pixels, line_height: float) -> Pixels:
    """Make the paper of each neighbourhood white, and its print dark."""
    step = max(1, round(line_height / 10))
    picture, unit = Image.fromarray(grey), line_height / step
    coarse = np.asarray(picture.reduce(step))
    paper = morphology.close_mask(coarse, unit, unit)
    darkness = np.asarray(ImageChops.subtract(_enlarge(paper, step, picture.size), picture))
    sample = darkness[::7, ::7]
    grain = min(60, round(2.5 * float(np.median(sample))))
    darkest = morphology.dilate(morphology.dilate(darkness, step / 2, step / 2)[::step, ::step], unit, unit / 3)
    is_print = darkest > min(PALEST_PRINT, 0.5 * float(darkest.max())) + grain
    needed = DARK_ENOUGH * 32 // np.clip(darkest.astype(np.int16) - grain, 40, DARK_ENOUGH)  # in 32nds
    gain = np.where(is_print, needed, 32).astype(np.uint8)
    stretched = (np.maximum(darkness, grain) - grain).astype(np.uint16)
    stretched *= np.asarray(_enlarge(gain, step, picture.size))
    stretched >>= 5
    evened: Pixels = 255 - np.minimum(stretched, 255).astype(np.uint8)
    return evened


def _enlarge(coarse: Pixels, step: int, size: tuple[int, int]) -> Image.Image:
    return Image.fromarray(coarse).resize(size, Image.Resampling.NEAREST, (0, 0, size[0] / step, size[1] / step))


def _find_rules(ink: Pixels, line_height: float) -> Pixels:
    """Find the ruled lines: long, thin strokes.

    A short upright one is a rule only if it meets one across, since it may be a letter's stem in a heading.
    """
    across, upright = morphology.open_mask(ink, 2 * line_height, 0), morphology.open_mask(ink, 0, 0.9 * line_height)
    if not across.any() and not upright.any():
        return np.zeros_like(ink)
    joined = upright & morphology.dilate(upright & across, 2, 4 * line_height)
    long = across | joined | morphology.open_mask(upright, 0, 2 * line_height)
    thick = morphology.open_mask(long, max(2, line_height / 12), max(2, line_height / 12))
    rules: Pixels = morphology.dilate(long & ~morphology.dilate(thick, 2, 2), 1, 1)
    return rules
