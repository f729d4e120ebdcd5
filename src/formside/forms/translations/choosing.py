"""Picks the language in which someone gets a form."""

from collections.abc import Sequence

from babel import Locale

from formside import i18n, language_tags
from formside.forms.design.definition import Definition
from formside.forms.translations.applying import translate_definition
from formside.forms.versions import FormAtVersion
from formside.i18n import FormLanguage


def list_languages(definition: Definition) -> list[str]:
    """List a form's languages, the design's first. One in English alone has none, and follows Formside's own."""
    design = definition.language or "en"
    if not definition.translations and language_tags.get_primary(design) == "en":
        return []
    return list(dict.fromkeys([design, *definition.translations]))


def choose_language(definition: Definition, chosen: Sequence[str] = ()) -> FormLanguage | None:
    """Pick among a form's languages: one that was `chosen` for it, or one that the user wants, or the design's.

    For a form that has no languages, only a choice counts, and it changes only Formside's own words.
    """
    if not (offered := tuple(list_languages(definition))):
        return choose_shipped_language(chosen)
    tag = language_tags.match([*chosen, *i18n.get_wanted_languages()], offered) or offered[0]
    return FormLanguage(tag, _choose_locale(tag, offered, chosen), definition.translations.get(tag, {}), offered)


def choose_shipped_language(chosen: Sequence[str]) -> FormLanguage | None:
    """Pick the first of the `chosen` languages in which Formside's own words ship."""
    if not (tag := language_tags.match(chosen, [*i18n.list_languages(), *i18n.list_runtime_languages()])):
        return None
    offered = tuple(dict.fromkeys([*i18n.list_languages(), tag]))
    return FormLanguage(tag, _choose_locale(tag, offered, chosen), {}, offered)


def localize(opened: FormAtVersion, chosen: Sequence[str] = ()) -> FormAtVersion:
    """Give a form in its user's language. `i18n.use_form_language` then does the same for Formside's own words."""
    if not (language := choose_language(opened.definition, chosen)):
        return opened
    translated = translate_definition(opened.definition, language.tag)
    return opened._replace(definition=translated, language=language, designed=opened.definition)


def switch_language(definition: Definition, chosen: Sequence[str] = ()) -> Definition:
    """Write in the form's language from here on, and give the definition in it."""
    i18n.use_form_language(language := choose_language(definition, chosen))
    return translate_definition(definition, language.tag if language else None)


def _choose_locale(tag: str, offered: Sequence[str], chosen: Sequence[str]) -> Locale:
    """Choose the locale for a language. A browser that is set to it keeps its region, and so its date format."""
    wanted = [*chosen, *i18n.get_wanted_languages()]
    regional = [each for each in wanted if "-" in each and language_tags.match([each], offered) == tag]
    return language_tags.find_first_locale([tag, *wanted] if "-" in tag else [*regional, tag, *wanted])
