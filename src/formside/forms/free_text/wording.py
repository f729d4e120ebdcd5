"""Prepares a text for searching, whatever its spacing, letter case and typographic quotes or dashes."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

PLAIN_PUNCTUATION = str.maketrans("‘’‚`“”„‐‑‒–—−", "''''\"\"\"------")


def normalize_for_matching(text: str) -> str:
    return "".join(map(normalize_character, text))


@lru_cache(maxsize=8192)
def normalize_character(character: str) -> str:
    if character.isspace() or unicodedata.category(character) == "Cf":
        return ""
    return "".join(unicodedata.normalize("NFKD", character.translate(PLAIN_PUNCTUATION).casefold()).casefold().split())


def blank_out(text: str, spans: Iterable[tuple[int, int]], filler: str) -> str:
    """Overwrite parts of a text with one character, so that the rest keeps its positions."""
    characters = list(text)
    for start, end in spans:
        characters[start:end] = filler * (end - start)
    return "".join(characters)
