"""Rewrites a text in one plain spelling for the finders, and leads from a place in that back to the original."""

import re
import unicodedata
from array import array
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from formside.audit.pii.span import PiiSpan

UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")

_UNUSUAL = re.compile(r"[^\x00-\x5f\x61-\x7f]")  # all but ASCII, and the backtick that some type for an apostrophe
_UNUSUAL_OR_ESCAPE = re.compile(rf'{_UNUSUAL.pattern}|\\(?<!\\\\)\\*+(?P<escape>[nrt"/]|u[0-9A-Fa-f]{{4}})')
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "/": "/"}
_WITHOUT_DECOMPOSITION = {
    **dict(zip("øØłŁđĐðÐħĦı", "oOlLdDdDhHi", strict=True)),
    "ß": "ss",
    "ẞ": "SS",
    "æ": "ae",
    "Æ": "AE",
    "œ": "oe",
    "Œ": "OE",
    "þ": "th",
    "Þ": "TH",
    **dict.fromkeys("’‘ʼʻ′´`", "'"),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"),
}


class FoldedText(NamedTuple):
    """A text without accents and invisible characters, and with plain digits, spaces, dashes and apostrophes."""

    text: str
    origins: Sequence[int]  # where each character starts in the original, and then the original's length

    def locate(self, span: PiiSpan) -> PiiSpan:
        """Give the span of the original that a span of the folded text came from."""
        end = max(self.origins[span.end], self.origins[span.end - 1] + 1)  # it may end inside the ss of ß
        return PiiSpan(self.origins[span.start], end, span.kind)


def fold(text: str, *, unescape: bool = True) -> FoldedText:
    """Fold a text, keeping its letter case. `unescape` reads JSON's escapes too, since tools take and return JSON."""
    parts, origins, position = [], array("I"), 0
    for match in (_UNUSUAL_OR_ESCAPE if unescape else _UNUSUAL).finditer(text):
        plain = _fold_character(_read_escape(match["escape"]) if match.lastgroup else match[0])
        if plain != match[0]:
            parts += [text[position : match.start()], plain]
            origins.extend(range(position, match.start()))
            origins.extend([match.start()] * len(plain))
            position = match.end()
    if not parts:
        return FoldedText(text, range(len(text) + 1))
    origins.extend(range(position, len(text) + 1))
    return FoldedText("".join(parts) + text[position:], origins)


def fold_case(folded: str) -> str:
    """Put a folded text in lower case. Its length stays the same."""
    return folded.lower().replace("ς", "σ")


def _read_escape(escape: str) -> str:
    return _ESCAPED.get(escape) or chr(int(escape[1:], 16))


@lru_cache(maxsize=8192)
def _fold_character(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf":  # invisible, as a soft hyphen is
        return ""
    if category == "Nd":
        return str(unicodedata.digit(character))
    if category == "No" or UNSPACED_SCRIPT.match(character):  # ² is no digit of the number before it
        return character
    if character in _WITHOUT_DECOMPOSITION:
        return _WITHOUT_DECOMPOSITION[character]
    bases = (each for each in unicodedata.normalize("NFKD", character) if not unicodedata.combining(each))
    plain = "".join(_WITHOUT_DECOMPOSITION.get(each, each) for each in bases)
    return plain if len(plain) <= 3 else character  # a ligature can stand for a whole phrase
