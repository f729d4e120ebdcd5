"""Compares wordings whatever their spacing, letter case and typographic quotes or dashes."""

import unicodedata
from functools import lru_cache

PLAIN_PUNCTUATION = str.maketrans("‘’‚`“”„‐‑‒–—−", "''''\"\"\"------")


def normalize_for_matching(text: str) -> str:
    return "".join(map(normalize_character, text))


@lru_cache(maxsize=8192)
def normalize_character(character: str) -> str:
    if character.isspace() or unicodedata.category(character) == "Cf":
        return ""
    return "".join(unicodedata.normalize("NFKD", character.translate(PLAIN_PUNCTUATION).casefold()).casefold().split())
