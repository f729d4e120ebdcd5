"""Countries and currencies as options: ISO codes, with Babel's names for them."""

import unicodedata
from collections.abc import Mapping
from functools import cache, lru_cache

from babel import Locale
from babel.numbers import get_territory_currencies

from formside.forms.controls.options import Option, OptionIndex
from formside.i18n import ENGLISH

# Unions, test codes and parts of countries, which Babel names and ISO 3166 does not list.
_NOT_COUNTRIES = {"AC", "CP", "CQ", "DG", "EA", "EU", "EZ", "IC", "QO", "TA", "UN", "XA", "XB", "ZZ"}


@lru_cache(maxsize=64)
def list_standard_options(kind: str, locale: Locale) -> OptionIndex:
    codes = _list_countries() if kind == "countries" else _list_currencies()
    options = (Option(code, find_standard_name(kind, code, locale)) for code in codes)
    return OptionIndex(sorted(options, key=lambda each: unicodedata.normalize("NFKD", each.label).casefold()))


def find_standard_name(kind: str, code: str, locale: Locale) -> str:
    """Name a code, even one that is not offered any more, such as a currency that has been replaced."""
    return _get_names(kind, locale).get(code) or _get_names(kind, ENGLISH).get(code, code)


def _get_names(kind: str, locale: Locale) -> Mapping[str, str]:
    return locale.territories if kind == "countries" else locale.currencies


@cache
def _list_countries() -> frozenset[str]:
    return frozenset(code for code in _get_names("countries", ENGLISH) if code.isalpha()) - _NOT_COUNTRIES


@cache
def _list_currencies() -> frozenset[str]:
    return frozenset(code for country in _list_countries() for code in get_territory_currencies(country))
