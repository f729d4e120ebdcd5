"""E-mail addresses, phone numbers and web addresses, as people paste and type them."""

import re
import unicodedata
from itertools import pairwise
from urllib.parse import unquote

_LONGEST_EMAIL = 254
_WORD = r'[^\s\x00-\x1f\x7f()<>\[\]:;@\\,."]+'
_LABEL = r"(?!-)(?:[A-Za-z0-9_-]|[^\s\x00-\x9f])+(?<!-)"  # looser than IDNA, which refuses domains that are in use
_EMAIL = re.compile(rf'(?:{_WORD}(?:\.{_WORD})*|"[^"\\\x00-\x1f]+")@(?:{_LABEL}(?:\.{_LABEL})+|\[[0-9.]+\])')
_MAILTO = re.compile(r"mailto:([^?]*).*", re.IGNORECASE)
_WITH_NAME = re.compile(r"[^<>@]*<([^<>]+)>")  # Ann Lee <ann@example.com>
_PHONE = re.compile(
    r"\(?\+?(?:[ ()./-]*+[0-9]){6,15}\)?"
    r"(?:[ ,;(]*+(?:[^\W\d_]{1,12}[.:=]?|#) ?[0-9]{1,7}\)?|[,;][0-9]{1,7})?"  # an extension, in any language
)


def remove_invisible(text: str) -> str:
    """Remove direction marks and zero-width characters, and the spaces at both ends."""
    kept = (each for before, each in pairwise(f" {text}") if not _is_stray_mark(each, before))
    return "".join(kept).strip()


def tidy_email(text: str) -> str:
    """Take the address out of a link or from beside a name, and make full-width characters plain."""
    text = unicodedata.normalize("NFKC", remove_invisible(text)).replace("。", ".")
    if named := _WITH_NAME.fullmatch(text):
        text = named[1].strip()
    return unquote(link[1]).strip() if (link := _MAILTO.fullmatch(text)) else text


def is_email(text: str) -> bool:
    """Whether mail can be addressed to this. Nothing is looked up."""
    return len(text) <= _LONGEST_EMAIL and bool(_EMAIL.fullmatch(text))


def tidy_phone(text: str) -> str:
    """Write a phone number with plain digits, dashes and spaces."""
    text = unicodedata.normalize("NFKC", remove_invisible(text)).removeprefix("tel:")
    return " ".join("".join(map(_make_plain, text)).split())


def is_phone(text: str) -> bool:
    """Whether this has the shape of a phone number. A form does not know its country, so no numbering plan applies."""
    return bool(_PHONE.fullmatch(text))


def _is_stray_mark(character: str, before: str) -> bool:
    """Whether a character is invisible and means nothing. Persian and Indic words are spelt with joiners."""
    is_spelling = character in "\u200c\u200d" and not before.isascii() and unicodedata.category(before)[0] in "LM"
    return unicodedata.category(character) == "Cf" and not is_spelling


def _make_plain(character: str) -> str:
    is_dash = unicodedata.category(character) == "Pd" or character == "−"
    return "-" if is_dash else str(unicodedata.decimal(character, character))
