"""Translations and number formats, for whoever made the current request.

Text is marked with `_` or `ngettext` where it is used, or with `N_` where it is only defined. A language is one
catalogue, `locales/<language>.po`. Text is in the best language that the browser accepts. Numbers and dates follow the
browser's first locale even where its language has no catalogue, unless the user has chosen another language.
"""

import io
import re
from collections.abc import Iterable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from babel import Locale, UnknownLocaleError, negotiate_locale
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from babel.numbers import format_decimal
from babel.support import NullTranslations, Translations

CATALOGUES = Path(__file__).with_name("locales")
ENGLISH = Locale("en")

_LANGUAGE_RANGE = re.compile(r"([a-z][\w-]*)\s*(?:;\s*q=(\d(?:\.\d*)?))?", re.IGNORECASE)

current_locale: ContextVar[Locale] = ContextVar("locale", default=ENGLISH)
_language: ContextVar[str | None] = ContextVar("language", default=None)  # None: that of the locale


@cache
def load_catalogues() -> dict[str, NullTranslations]:
    """Read each language's translations. They are compiled here, so that no `.mo` file can go stale."""
    found = {"en": NullTranslations()}
    for path in sorted(CATALOGUES.glob("*.po")):
        with path.open("rb") as file:
            write_mo(compiled := io.BytesIO(), read_po(file, locale=path.stem))
        found[path.stem] = Translations(io.BytesIO(compiled.getvalue()))
    return found


def language_names() -> dict[str, str]:
    """The name of each language that has a catalogue, in that language."""
    return {code: (Locale.parse(code).get_language_name() or code).capitalize() for code in load_catalogues()}


def current_language() -> str:
    wanted = _language.get() or current_locale.get().language
    return wanted if wanted in load_catalogues() else "en"


def locale_tag() -> str:
    """The current locale as a browser names it, such as `en-GB`."""
    locale = current_locale.get()
    return "-".join(filter(None, (locale.language, locale.script, locale.territory)))


def negotiate_language(accept_language: str) -> None:
    """Set the language and the locale of a request from its Accept-Language header."""
    weights = {tag: float(weight or 1) for tag, weight in _LANGUAGE_RANGE.findall(accept_language)}
    tags = sorted(filter(weights.get, weights), key=lambda tag: -weights[tag])
    language = negotiate_locale(tags, load_catalogues(), sep="-", aliases={}) or "en"
    use_language(language.lower(), _first_known_locale(tags))


def use_language(language: str, locale: Locale) -> None:
    _language.set(language)
    current_locale.set(locale)


def prefer_language(tag: str | None) -> None:
    """Follow a user's own language. A browser that is set to it too keeps its region."""
    if tag:
        chosen, browser = _first_known_locale([tag]), current_locale.get()
        use_language(chosen.language, chosen if chosen.territory or chosen.language != browser.language else browser)


def use_number_locale(locale: str) -> None:
    """Read and write numbers in another locale, but keep the language."""
    use_language(current_language(), Locale.parse(locale))


def _first_known_locale(tags: Iterable[str]) -> Locale:
    for tag in tags:
        with suppress(ValueError, UnknownLocaleError):
            return Locale.parse(tag, sep="-")
    return ENGLISH


def format_number(number: float) -> str:
    """Write a number with the locale's separators: 32,767 would read as a fraction in much of the world."""
    return format_decimal(number, locale=current_locale.get())


def translate(text: str) -> str:
    # Under the empty text, gettext keeps the catalogue's header.
    return text and load_catalogues()[current_language()].gettext(text)


def translate_plural(singular: str, plural: str, count: int) -> str:
    return load_catalogues()[current_language()].ngettext(singular, plural, count)


def _(text: str, /, **values: object) -> str:
    return translate(text) % values if values else translate(text)


def ngettext(singular: str, plural: str, count: int, /, **values: object) -> str:
    """Translate text that depends on a count. `%(num)s` stands for the count, as it does in a template."""
    return translate_plural(singular, plural, count) % {"num": format_number(count), **values}


def N_(text: str) -> str:  # noqa: N802  (gettext's name)
    return text
