"""IBANs and national numbers, whose length and check digits python-stdnum knows. It is imported when first needed."""

import re
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any

from formside.forms.controls.standard_lists import find_standard_name
from formside.i18n import current_locale

IBAN = "iban"

_LONGEST = 100  # characters
_NATIONAL = re.compile(r"([a-z]{2})\.([a-z][a-z0-9_]*)")


def parse_number(kind: str, text: str) -> str | None:
    """Give a number without its spaces and dots, or None if it is not a valid one of this kind."""
    if len(text) <= _LONGEST and (module := _find_module(kind)):
        with suppress(ValueError, LookupError):  # some of its checks trip over digits of other scripts
            return str(module.validate(text))
    return None


def format_number(kind: str, text: str) -> str:
    """Write a valid number as it is printed, such as an IBAN in fours. Any other text stays as it is."""
    if (number := parse_number(kind, text)) and (write := getattr(_find_module(kind), "format", None)):
        printed = str(write(number))
        return printed if parse_number(kind, printed) == number else text
    return text


def is_national_kind(kind: str) -> bool:
    return bool(_NATIONAL.fullmatch(kind) and _find_module(kind))


def list_national_kinds() -> dict[str, str]:
    """List the kinds of national number, such as `no.fodselsnummer`, each with its country and its name."""
    locale = current_locale.get()
    named = (
        (kind, f"{find_standard_name('countries', kind[:2].upper(), locale)}: {name}")
        for kind, name in _list_names().items()
    )
    return dict(sorted(named, key=lambda each: each[1].casefold()))


@cache
def _list_names() -> dict[str, str]:
    from stdnum import util

    # The packages of India and Iceland end in an underscore, since `in` and `is` are keywords.
    every: list[Any] = list(util.get_number_modules())
    modules = {each.__name__.removeprefix("stdnum.").replace("_.", "."): each for each in every}
    return {kind: util.get_module_name(each) for kind, each in modules.items() if _NATIONAL.fullmatch(kind)}


def _find_module(kind: str) -> Any:
    from stdnum import util

    if kind == IBAN:
        return import_module("stdnum.iban")
    module = util.get_cc_module(*found.groups()) if (found := _NATIONAL.fullmatch(kind)) else None
    return module if hasattr(module, "validate") else None
