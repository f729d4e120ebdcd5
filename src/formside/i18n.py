"""Translations and number formats, for whoever made the current request.

Text is marked with `_` or `ngettext` where it is used, or with `N_` where it is only defined. A language is one
catalogue, `locales/<language>.po`. Text is in the best language that the browser accepts. Numbers and dates follow the
browser's first locale even where its language has no catalogue, unless the user has chosen another language.

A published form can be in a language of its own. Text then comes from that form's translations, or else from
`locales/runtime/<language>.toml`, which has only the words that a form's users see.
"""

import html
import io
import re
import tomllib
from collections.abc import Mapping
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import NamedTuple

from babel import Locale, negotiate_locale
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from babel.numbers import format_decimal
from babel.support import NullTranslations, Translations

from formside import language_tags

CATALOGUES = Path(__file__).with_name("locales")
RUNTIME_WORDS = CATALOGUES / "runtime"
ENGLISH = language_tags.ENGLISH

_UNTRANSLATED = NullTranslations()
_LANGUAGE_RANGE = re.compile(r"([a-z][\w-]*)\s*(?:;\s*q=(\d(?:\.\d*)?))?", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"%\(\w+\)[sd]|\{\w+\}|%")  # a lone % would break the formatting


class FormLanguage(NamedTuple):
    """The language in which a form is shown."""

    tag: str  # as its definition writes it
    locale: Locale
    translations: Mapping[str, str]  # its designer's, which can have Formside's own words too
    offered: tuple[str, ...]  # all that its user can choose from

    @property
    def html_tag(self) -> str:
        return self.tag.replace("_", "-")

    @property
    def direction(self) -> str:
        return language_tags.get_direction(self.tag)

    def find_word(self, key: str) -> str | None:
        """Find one of Formside's own words, as the designer has translated it or as it ships."""
        own = self.translations.get(key, "")
        return own if own.strip() and keeps_placeholders(key, own) else load_runtime_words(self.tag).get(key)

    def translate(self, text: str) -> str:
        return self.find_word(text) or _get_catalogue(language_tags.get_primary(self.tag)).gettext(text)


current_locale: ContextVar[Locale] = ContextVar("locale", default=ENGLISH)
_language: ContextVar[str | None] = ContextVar("language", default=None)  # None: that of the locale
_wanted: ContextVar[tuple[str, ...]] = ContextVar("wanted", default=())  # the best first, with a catalogue or not
_form_language: ContextVar[FormLanguage | None] = ContextVar("form_language", default=None)


@cache
def list_languages() -> tuple[str, ...]:
    """List the languages in which all of Formside's text ships."""
    return ("en", *sorted(path.stem for path in CATALOGUES.glob("*.po")))


def _get_catalogue(language: str) -> NullTranslations:
    return _read_catalogue(language) if language != "en" and language in list_languages() else _UNTRANSLATED


@cache
def _read_catalogue(language: str) -> Translations:
    """Read a language's translations on first use. They are compiled here, so no `.mo` file goes stale."""
    with (CATALOGUES / f"{language}.po").open("rb") as file:
        write_mo(compiled := io.BytesIO(), read_po(file, locale=language))
    return Translations(io.BytesIO(compiled.getvalue()))


@cache
def list_runtime_languages() -> tuple[str, ...]:
    """List the languages in which only a published form's words ship."""
    return tuple(sorted(path.stem for path in RUNTIME_WORDS.glob("*.toml")))


def load_runtime_words(tag: str) -> Mapping[str, str]:
    language = language_tags.get_primary(tag)
    return _read_runtime_words(language) if language in list_runtime_languages() else {}


@cache
def _read_runtime_words(language: str) -> dict[str, str]:
    return tomllib.loads((RUNTIME_WORDS / f"{language}.toml").read_text("utf-8"))


def keeps_placeholders(original: str, translation: str) -> bool:
    """Whether a translation has its original's placeholders and no others. It may spell out a count."""
    needed, given = set(_PLACEHOLDER.findall(original)), set(_PLACEHOLDER.findall(translation))
    return needed - {"%(num)s"} <= given <= needed


def language_names() -> dict[str, str]:
    """The name of each language that has a catalogue, in that language."""
    return {code: (Locale.parse(code).get_language_name() or code).capitalize() for code in list_languages()}


def current_language() -> str:
    wanted = _language.get() or current_locale.get().language
    return wanted if wanted in list_languages() else "en"


def get_form_language() -> FormLanguage | None:
    return _form_language.get()


def get_languages_in_use() -> tuple[object, ...]:
    """Give all that decides how text and numbers are written and read now, to compare with an earlier moment."""
    return current_language(), current_locale.get(), _form_language.get()


def get_wanted_languages() -> tuple[str, ...]:
    return _wanted.get()


def written_language() -> str:
    """The tag of the language that text is written in: a form's, or else Formside's."""
    return form.html_tag if (form := _form_language.get()) else current_language()


def submitter_tag(form: FormLanguage | None) -> str:
    """The tag to store with a submission, which leads back to its language and, where it can, to its locale."""
    if not form:
        return locale_tag()
    regional = str(form.locale).replace("_", "-")
    return regional if language_tags.match([regional], form.offered) == form.tag else form.html_tag


def locale_tag() -> str:
    """The locale as a browser names it, such as `en-GB`: a form's language's, or else the current one."""
    locale = form.locale if (form := _form_language.get()) else current_locale.get()
    return "-".join(filter(None, (locale.language, locale.script, locale.territory)))


def negotiate_language(accept_language: str) -> None:
    """Set the language and the locale of a request from its Accept-Language header."""
    weights = {tag: float(weight or 1) for tag, weight in _LANGUAGE_RANGE.findall(accept_language)}
    tags = sorted(filter(weights.get, weights), key=lambda tag: -weights[tag])
    language = negotiate_locale(tags, list_languages(), sep="-", aliases={}) or "en"
    use_language(language.lower(), language_tags.find_first_locale(tags))
    _wanted.set(tuple(tags))
    _form_language.set(None)


def use_language(language: str, locale: Locale) -> None:
    _language.set(language)
    current_locale.set(locale)


def prefer_language(tag: str | None) -> None:
    """Follow a user's own language. A browser that is set to it too keeps its region."""
    if tag:
        chosen, browser = language_tags.find_first_locale([tag]), current_locale.get()
        use_language(chosen.language, chosen if chosen.territory or chosen.language != browser.language else browser)
        want_language(tag)


def want_language(tag: str | None) -> None:
    """Put a language first among those in which a form is looked for."""
    if tag:
        _wanted.set((tag, *_wanted.get()))


def use_form_language(language: FormLanguage | None) -> None:
    if language:
        use_language(language_tags.get_primary(language.tag), language.locale)
        _form_language.set(language)


def use_number_locale(locale: str) -> None:
    """Read and write numbers in another locale, but keep the language."""
    use_language(current_language(), Locale.parse(locale))


def format_number(number: float) -> str:
    """Write a number with the locale's separators: 32,767 would read as a fraction in much of the world."""
    return format_decimal(number, locale=current_locale.get())


def translate(text: str) -> str:
    return _find_form_word(text) or _look_up(text)


def translate_plural(singular: str, plural: str, count: int) -> str:
    return _find_form_plural(singular, plural, count) or _look_up_plural(singular, plural, count)


def translate_html(text: str) -> str:
    """Translate for a template, which takes the result as HTML. A designer's words must stay text there."""
    return html.escape(_find_form_word(text)) or _look_up(text)


def translate_plural_html(singular: str, plural: str, count: int) -> str:
    return html.escape(_find_form_plural(singular, plural, count)) or _look_up_plural(singular, plural, count)


def _find_form_word(key: str) -> str:
    form = _form_language.get()
    return (form.find_word(key) if form else None) or ""


def _find_form_plural(singular: str, plural: str, count: int) -> str:
    if not (form := _form_language.get()):
        return ""
    return _find_form_word(language_tags.make_plural_key(singular, plural, count, form.tag))


def _look_up(text: str) -> str:
    # Under the empty text, gettext keeps the catalogue's header.
    return text and _get_catalogue(current_language()).gettext(text)


def _look_up_plural(singular: str, plural: str, count: int) -> str:
    return _get_catalogue(current_language()).ngettext(singular, plural, count)


def _(text: str, /, **values: object) -> str:
    return translate(text) % values if values else translate(text)


def ngettext(singular: str, plural: str, count: int, /, **values: object) -> str:
    """Translate text that depends on a count. `%(num)s` stands for the count, as it does in a template."""
    return translate_plural(singular, plural, count) % {"num": format_number(count), **values}


def N_(text: str) -> str:  # noqa: N802  (gettext's name)
    return text
