"""Interface text and formats, for whoever made the current request.

Text is marked with `_` where it is used, or with `N_` where it is only defined. A language is one catalogue,
`locales/<language>.po`. Numbers and dates follow the browser's locale even where its language has no catalogue,
unless the user has chosen another language.
"""

from collections.abc import Iterable
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.messages.pofile import read_po
from babel.numbers import format_decimal

CATALOGUES = Path(__file__).with_name("locales")
ENGLISH = Locale("en")

current_locale: ContextVar[Locale] = ContextVar("locale", default=ENGLISH)
_pinned_language: ContextVar[str | None] = ContextVar("language", default=None)


@cache
def catalogues() -> dict[str, dict[str, str]]:
    """Each language's translations, by their English text."""
    found: dict[str, dict[str, str]] = {"en": {}}
    for path in sorted(CATALOGUES.glob("*.po")):
        with path.open("rb") as file:
            found[path.stem] = {str(text.id): str(text.string) for text in read_po(file) if text.id and text.string}
    return found


def language_names() -> dict[str, str]:
    """Each in its own language."""
    return {code: (Locale.parse(code).get_language_name() or code).capitalize() for code in catalogues()}


def language() -> str:
    wanted = _pinned_language.get() or current_locale.get().language
    return wanted if wanted in catalogues() else "en"


def locale_tag() -> str:
    """As a browser names it."""
    locale = current_locale.get()
    return "-".join(filter(None, (locale.language, locale.script, locale.territory)))


def begin(browser_tags: Iterable[str]) -> None:
    """At the start of a request."""
    _pinned_language.set(None)
    current_locale.set(_first_known_locale(browser_tags))


def prefer(tag: str | None) -> None:
    """Follow a user's own language. A browser that is set to it too keeps its region."""
    if tag and ((chosen := _first_known_locale([tag])).territory or chosen.language != current_locale.get().language):
        current_locale.set(chosen)


def format_as(locale: str) -> None:
    """Read and write numbers in another locale, but keep the language."""
    _pinned_language.set(language())
    current_locale.set(Locale.parse(locale))


def _first_known_locale(tags: Iterable[str]) -> Locale:
    for tag in tags:
        with suppress(ValueError, UnknownLocaleError):
            return Locale.parse(tag, sep="-")
    return ENGLISH


def grouped(number: float) -> str:
    """32,767 would read as a fraction in much of the world."""
    return format_decimal(number, locale=current_locale.get())


def translate(text: str) -> str:
    return catalogues()[language()].get(text, text)


def _(text: str, /, **values: object) -> str:
    return translate(text) % values if values else translate(text)


def N_(text: str) -> str:  # noqa: N802  (gettext's name)
    return text
