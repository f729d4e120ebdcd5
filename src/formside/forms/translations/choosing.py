"""Picks the language in which someone gets a form."""

from collections.abc import Sequence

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
    wanted = [*chosen, *i18n.get_wanted_languages()]
    if offered := list_languages(definition):
        tag = language_tags.match(wanted, offered) or offered[0]
    elif found := language_tags.match(chosen, [*i18n.load_catalogues(), *i18n.list_runtime_languages()]):
        tag, offered = found, list(dict.fromkeys([*i18n.load_catalogues(), found]))
    else:
        return None
    # A browser that is set to this language keeps its region, and so its way of writing dates.
    regional = [each for each in wanted if "-" in each and language_tags.match([each], offered) == tag]
    locale = language_tags.find_first_locale([tag, *wanted] if "-" in tag else [*regional, tag, *wanted])
    return FormLanguage(tag, locale, definition.translations.get(tag, {}), tuple(offered))


def localize(opened: FormAtVersion, chosen: Sequence[str] = ()) -> FormAtVersion:
    """Give a form in its user's language. `i18n.use_form_language` then does the same for Formside's own words."""
    if not (language := choose_language(opened.definition, chosen)):
        return opened
    translated = translate_definition(opened.definition, language.tag)
    return opened._replace(definition=translated, language=language, designed=opened.definition)


def enter_language(definition: Definition, chosen: Sequence[str] = ()) -> Definition:
    """Write in the form's language from here on, and give the definition in it."""
    i18n.use_form_language(language := choose_language(definition, chosen))
    return translate_definition(definition, language.tag if language else None)
