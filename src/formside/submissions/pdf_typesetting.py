"""Sets a PDF copy in type, in a worker process. Its texts go to Typst as JSON, and never as Typst's code."""

import json
import re
import unicodedata
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import typst

TEMPLATE = Path(__file__).with_name("pdf_copy.typ")
FONTS = Path(__file__).with_name("fonts")

_LONG_WORD = re.compile(r"\S{36}(?=\S)")
_BEYOND_ASCII = re.compile(r"[^\n -~]")
_VARIATION_SELECTORS = range(0xFE00, 0xFE10)


def typeset(content: Mapping[str, Any], pictures: Mapping[str, bytes]) -> bytes:
    import typst

    missing: set[str] = set()

    def show_character(found: re.Match[str]) -> str:
        if _can_show(character := found[0]):
            return character
        missing.add(character)
        return f"[U+{ord(character):04X}]"

    def prepare(part: Any) -> Any:
        match part:
            case str():
                lines = "\n".join(unicodedata.normalize("NFC", part).expandtabs(4).splitlines())
                breakable = _LONG_WORD.sub("\\g<0>\u200b", lines)
                return _BEYOND_ASCII.sub(show_character, breakable)
            case bytes():  # a logo, or an address, which must not be broken like a long word
                return list(part)
            case {"picture": picture, **rest}:
                return prepare(rest) | ({"picture": list(pictures[picture])} if picture in pictures else {})
            case dict():
                return {name: prepare(each) for name, each in part.items()}
            case list() | tuple():
                return [*map(prepare, part)]
        return part

    given = prepare(content) | {"hasCodes": bool(missing)}
    files: Any = {"main.typ": TEMPLATE.read_bytes(), "copy.json": json.dumps(given).encode()}
    pdf: bytes = typst.compile(files, font_paths=_load_fonts())
    return pdf


def can_show(text: str) -> bool:
    return text.isascii() or all(map(_can_show, text))


def _can_show(character: str) -> bool:
    is_invisible = unicodedata.category(character) == "Cf" or ord(character) in _VARIATION_SELECTORS
    return is_invisible or ord(character) in _list_covered_characters()


@cache
def _list_covered_characters() -> set[int]:
    """List the characters that the font has in every weight."""
    from fontTools.ttLib import TTFont

    return set.intersection(*(set(TTFont(path).getBestCmap()) for path in FONTS.glob("*.ttf")))


@cache
def _load_fonts() -> "typst.Fonts":
    """Load only the shipped fonts, so that a copy looks the same from every server."""
    import typst

    return typst.Fonts(include_system_fonts=False, include_embedded_fonts=False, font_paths=[FONTS])
