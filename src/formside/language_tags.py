"""What follows from a language's tag, such as `pt-BR`: its best match, name, direction and plural forms.

A tag need not be one that Babel knows.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Literal

from babel import Locale, UnknownLocaleError

ENGLISH = Locale("en")

_ALIASES = {"no": "nb", "iw": "he"}
_RIGHT_TO_LEFT = {"arab", "hebr", "thaa", "dv", "prs"}  # scripts, and languages of which Babel may not say so
_USUAL_COUNT = 100


def get_primary(tag: str) -> str:
    return _split(tag)[0]


def is_same(one: str, other: str) -> bool:
    return _split(one) == _split(other)


def match(wanted: Iterable[str], offered: Sequence[str]) -> str | None:
    """Find the closest offer for the first wanted language that is offered at all, in whatever region."""
    for tag in filter(None, wanted):
        if related := [each for each in offered if get_primary(each) == get_primary(tag)]:
            return max(related, key=lambda each: _measure_likeness(tag, each))
    return None


@lru_cache(maxsize=1024)
def find_locale(tag: str) -> Locale | None:
    """Find a tag's locale or, if its region is not known, its language's."""
    for candidate in (tag.replace("_", "-"), get_primary(tag)):
        with suppress(ValueError, UnknownLocaleError):
            return Locale.parse(candidate, sep="-")
    return None


def find_first_locale(tags: Iterable[str]) -> Locale:
    return next(filter(None, map(find_locale, tags)), ENGLISH)


def get_name(tag: str, reader: Locale | None = None) -> str:
    """Name a language in itself, or else for a reader. One that Babel does not know is named in English, if at all."""
    locale = find_locale(tag)
    name = locale.get_display_name(reader or locale) if locale else (reader or ENGLISH).languages.get(tag.lower())
    return name[0].title() + name[1:] if name else tag


def get_direction(tag: str) -> Literal["ltr", "rtl"]:
    locale, (primary, *subtags) = find_locale(tag), _split(tag)
    is_rtl = locale.text_direction == "rtl" if locale else primary in _RIGHT_TO_LEFT
    return "rtl" if is_rtl or _RIGHT_TO_LEFT.intersection(each for each in subtags if len(each) == 4) else "ltr"


def make_plural_key(singular: str, plural: str, count: int, tag: str) -> str:
    """Give the key of the translation for a count: the singular, the plural, or the plural with a CLDR category."""
    categorize = (find_locale(tag) or ENGLISH).plural_form
    if (category := categorize(count)) == categorize(_USUAL_COUNT):
        return plural
    return singular if category == "one" else f"{plural} [{category}]"


@lru_cache(maxsize=128)
def group_counts(tag: str) -> list[tuple[int, ...]]:
    """Group the small counts by the plural form that each takes."""
    groups, categorize = defaultdict(list), (find_locale(tag) or ENGLISH).plural_form
    for count in (*range(1, _USUAL_COUNT + 3), 0):
        groups[categorize(count)].append(count)
    return [tuple(counts) for counts in groups.values()]


def _split(tag: str) -> list[str]:
    primary, *rest = re.split("[-_]", tag.lower())
    return [_ALIASES.get(primary, primary), *rest]


def _measure_likeness(wanted: str, offered: str) -> tuple[bool, int, int]:
    shared = _list_traits(wanted) & _list_traits(offered)
    return is_same(wanted, offered), len(shared), -len(_split(offered))


def _list_traits(tag: str) -> set[str]:
    """List a tag's subtags, with the script that they imply: zh-TW is written as zh-Hant is."""
    locale = find_locale(tag)
    return {*_split(tag), *([locale.script.lower()] if locale and locale.script else [])}
