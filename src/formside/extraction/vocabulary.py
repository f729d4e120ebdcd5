"""Turns a label into terms that are the same in each language: "Rechnungsnummer" and "Invoice no." give the same two.

A word that `vocabulary.toml` lacks stays as a term of its own, in capitals.
"""

import re
import tomllib
from collections.abc import Iterator
from functools import lru_cache
from importlib.resources import files
from itertools import pairwise
from typing import TypeAlias

from babel.numbers import is_currency

from formside.search.words import fold

Terms: TypeAlias = frozenset[str]

_LONGEST_PHRASE = 4  # words
_LONGEST_WORD = 40
_WORD = re.compile(r"n[°º]|#|[^\W\d_]+(?:[01][^\W\d_]+)*")
_LOOKALIKES = str.maketrans("i10", "llo")  # which OCR mixes up
_LINKS = ("", "s", "n", "en")  # between the parts of a compound
_CURRENCY_SIGNS = (*"$€£¥₹", "RM", "Rs", "Rp", "kr", "Ft", "zł", "Kč", "Fr", "Euro", "EURO")
_WITH_TAX = {"including": "gross", "excluding": "net"}

_FILE = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text(encoding="utf-8"))


def split_words(text: str) -> tuple[str, ...]:
    """Split a text into its words, written so that a misread letter makes no difference."""
    return tuple(word.translate(_LOOKALIKES) for word in _WORD.findall(fold(text.replace("º", "°"))))


def get_list(name: str) -> list[str]:
    return [each.strip() for each in _FILE["lists"][name].split(",")]


def _index(section: dict[str, str]) -> dict[tuple[str, ...], tuple[str, ...]]:
    return {split_words(each): tuple(key.split()) for key, listed in section.items() for each in listed.split(",")}


_PHRASES = _index({"": _FILE["fillers"]} | _FILE["sorts"] | _FILE["subjects"])
_BEFORE_DATES = _index(_FILE["before_dates"])

SORTS: Terms = frozenset(_FILE["sorts"])  # the terms that name a type of value, such as "date" or "amount"
KNOWN: Terms = frozenset(term for terms in _PHRASES.values() for term in terms)
OWN: Terms = frozenset({"invoice", "receipt", "issue"})  # they name the document itself
PERSONS: Terms = frozenset({"buyer", "employee", "applicant", "policyholder", "patient", "tenant"})
PARTIES: Terms = PERSONS | {"seller", "sender", "company", "employer", "insurer", "landlord", "delivery"}


def is_currency_sign(word: str) -> bool:
    return word in _CURRENCY_SIGNS or is_currency(word)


@lru_cache(maxsize=4096)
def list_terms(label: str) -> tuple[str, ...]:
    """List a label's terms, in their order."""
    plain = re.sub(r"\b[^\W\d]{2,4}\b", lambda word: "" if _is_only_currency(word[0]) else word[0], label)
    terms = list(_translate(split_words(plain)))
    for at, (term, following) in enumerate(pairwise([*terms, ""])):
        if term in _WITH_TAX and following == "tax":
            terms[at : at + 2] = _WITH_TAX[term], ""
        elif term == "tax" and following in _WITH_TAX and at + 2 == len(terms):
            terms[at:] = _WITH_TAX[following], ""
        elif term in _WITH_TAX and terms[at]:
            terms[at] = _WITH_TAX[term] if "total" in terms else ""
    return tuple(filter(None, terms))


def read_terms(label: str) -> Terms:
    return frozenset(list_terms(label))


def read_preposition(label: str) -> Terms:
    """Read what a label's last words say of the date that follows: "by" makes it a deadline."""
    words = split_words(label)
    return frozenset(_BEFORE_DATES.get(words[-2:]) or _BEFORE_DATES.get(words[-1:], ()))


def is_known(text: str) -> bool:
    """Whether a text is made only of the words of labels."""
    return bool(terms := read_terms(text)) and terms <= KNOWN


def _is_only_currency(word: str) -> bool:
    return is_currency_sign(word) and split_words(word) not in _PHRASES


def _translate(words: tuple[str, ...]) -> Iterator[str]:
    at = 0
    while at < len(words):
        phrases = (words[at : at + length] for length in range(_LONGEST_PHRASE, 0, -1))
        if phrase := next((each for each in phrases if _look_up(each) is not None), None):
            yield from _look_up(phrase) or ()
        else:
            yield from _split_compound(words[at]) or _keep_unknown(words[at])
        at += len(phrase) if phrase else 1


def _look_up(phrase: tuple[str, ...]) -> tuple[str, ...] | None:
    *first, last = phrase
    return _PHRASES.get(phrase, _PHRASES.get((*first, last.removesuffix("s"))) if len(last) > 3 else None)


def _keep_unknown(word: str) -> tuple[str, ...]:
    return (word.removesuffix("s").upper(),) if len(word) > 1 else ()


def _split_compound(word: str) -> tuple[str, ...]:
    """Split a word such as "Kundennummer", or two that OCR ran together. Its end must be known."""
    if len(word) > _LONGEST_WORD:
        return ()
    if stem := next(filter(None, (_PHRASES.get((word.removesuffix(link),)) for link in _LINKS if len(word) > 5)), None):
        return stem
    with_unknown_start: tuple[str, ...] = ()
    for cut in range(3, len(word) - 1):
        start, end = word[:cut], word[cut:]
        if not (ending := _look_up((end,))) or (len(end) < 3 and ending != ("number",)):
            continue
        if beginning := _look_up((start,)) or _split_compound(start):
            return beginning + ending
        if cut > 3 and (len(end) > 4 or end == "nr"):
            kind = () if ending == ("invoice",) else _keep_unknown(start)  # a "Mietrechnung" is an invoice
            with_unknown_start = with_unknown_start or kind + ending
    return with_unknown_start
