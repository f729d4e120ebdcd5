"""The colours that follow from a brand's one colour. Whichever that is, they meet WCAG 2.2 AA."""

from functools import lru_cache
from typing import NamedTuple

DEFAULT_COLOUR = "#0f6b6b"
WHITE, BLACK = "#ffffff", "#000000"
MIN_CONTRAST = 4.5  # for text. An edge or a focus ring needs only 3

_DARKEST_GROUND = "#fde6e4"  # of the fixed ones in tokens.css that a link or a focus ring can stand on
_TINT, _HOVER, _STEPS = 0.08, 0.15, 100


class Palette(NamedTuple):
    fill: str  # of buttons and headers: the colour as it was chosen
    on_fill: str  # the text on that
    hover: str
    accent: str  # for text, links, edges and focus rings
    tint: str

    @property
    def is_darkened(self) -> bool:
        return self.accent != self.fill

    @property
    def has_black_text(self) -> bool:
        return self.on_fill == BLACK


@lru_cache(maxsize=256)
def derive_palette(colour: str) -> Palette:
    fill, tint = colour.lower(), _mix(WHITE, colour, _TINT)
    on_fill, opposite = sorted((WHITE, BLACK), key=lambda each: -measure_contrast(fill, each))
    ground = min(tint, _DARKEST_GROUND, key=_measure_luminance)
    shades = (_mix(fill, BLACK, step / _STEPS) for step in range(_STEPS + 1))
    accent = next(each for each in shades if measure_contrast(each, ground) >= MIN_CONTRAST)
    return Palette(fill, on_fill, _mix(fill, opposite, _HOVER), accent, tint)


def measure_contrast(one: str, other: str) -> float:
    darker, lighter = sorted(map(_measure_luminance, (one, other)))
    return (lighter + 0.05) / (darker + 0.05)


def _measure_luminance(colour: str) -> float:
    levels = (each / 255 for each in bytes.fromhex(colour[1:]))
    red, green, blue = (each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in levels)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def _mix(colour: str, added: str, share: float) -> str:
    channels = zip(bytes.fromhex(colour[1:]), bytes.fromhex(added[1:]), strict=True)
    return "#" + bytes(round(own + (other - own) * share) for own, other in channels).hex()
