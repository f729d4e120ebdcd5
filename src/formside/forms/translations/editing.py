"""Changes to a form's translations. Each is a pure function from a definition to a definition."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from difflib import SequenceMatcher

from msgspec import UNSET, structs

from formside import expressions, language_tags
from formside.expressions import ExpressionError, Reference
from formside.forms.design.definition import MAX_LANGUAGES, Definition, TranslationMark
from formside.forms.translations.texts import list_owners, list_translated_fields, read_all_texts, read_texts
from formside.i18n import _
from formside.problems import FieldError, Invalid, NotFound, TooLarge

MAX_BYTES = 5_000_000  # of all of a form's translations, with their originals


def add_language(definition: Definition, language: str) -> Definition:
    if any(language_tags.is_same(language, each) for each in (definition.language or "en", *definition.translations)):
        raise Invalid(FieldError("language", _("The form has this language already.")))
    return _with_language(definition, language, {}, {})


def remove_language(definition: Definition, language: str) -> Definition:
    translations = {tag: each for tag, each in definition.translations.items() if tag != language}
    marks = {tag: each for tag, each in (definition.translation_marks or {}).items() if tag != language}
    return structs.replace(definition, translations=translations, translation_marks=marks or UNSET)


def set_translations(
    definition: Definition, language: str, written: Mapping[str, str], *, is_draft: bool = False
) -> Definition:
    """Set translations, by their originals. An empty one is removed. Only a model's draft keeps a mark."""
    if language not in (definition.language or "en", *definition.translations):
        raise missing_language_error()
    merged = definition.translations.get(language, {}) | dict(written)
    marks = {text: mark for text, mark in definition.get_marks(language).items() if text not in written}
    marks |= dict.fromkeys(written if is_draft else (), TranslationMark(unchecked=True))
    changed = _with_language(definition, language, {text: each for text, each in merged.items() if each}, marks)
    if language == (definition.language or "en") and not changed.translations[language]:
        return remove_language(changed, language)  # the design's needs no entry
    if _measure(changed) > max(MAX_BYTES, _measure(definition)):
        raise TooLarge(_("A form’s translations can be up to %(limit)d MB together.", limit=MAX_BYTES // 10**6))
    return changed


def missing_language_error() -> NotFound:
    return NotFound(_("The form does not have this language. Reload the page."))


def follow_rename(definition: Definition, old: Reference, new: Reference) -> Definition:
    """Rename a control or a variable in the translations, and in the originals by which they are found."""

    def rename(text: str) -> str:
        if "{{" in text and old[-1] in text:
            with suppress(ExpressionError):
                return expressions.rename(text, expressions.parse_template(text), old, new)
        return text

    for language in definition.translations:
        definition = _rewrite_language(definition, language, rename)
    return definition


def follow_edits(before: Definition, after: Definition) -> Definition:
    """Keep the translations of each text that a designer has edited, and mark them as out of date."""
    if not any(after.translations.values()):
        return after
    old, new = _read_edited_settings(before, after), _read_edited_settings(after, before)
    if old == new:
        return after
    known, in_use = _list_all_texts(before), _list_all_texts(after)
    changed = {place: texts for place, texts in old.items() if new.get(place) != texts}
    for language in after.translations if changed or known != in_use else ():
        translations, marks = dict(after.translations[language]), dict(after.get_marks(language))
        # A text that is emptied and then typed anew is saved in two steps.
        emptied = {mark.removed_from: [text] for text, mark in marks.items() if mark.removed_from}
        for place, texts in changed.items():
            for was, now in _pair_edits(texts or emptied.get(place, []), new.get(place, [])):
                if was in translations and now not in translations and now not in known:
                    mark = marks.get(was, TranslationMark())
                    translated_from = mark.was or was
                    translations[now] = translations[was] if was in in_use else translations.pop(was)
                    marks[now] = TranslationMark(mark.unchecked, None if translated_from == now else translated_from)
            for text in translations.keys() & set(texts) - in_use:
                marks[text] = structs.replace(marks.get(text, TranslationMark()), removed_from=place)
        marks |= {text: structs.replace(marks[text], removed_from=None) for text in marks.keys() & in_use}
        after = _with_language(after, language, translations, marks)
    return after


def _list_all_texts(definition: Definition) -> set[str]:
    return {
        text for owner in list_owners(definition).values() for _field, texts in read_all_texts(owner) for text in texts
    }


def _read_edited_settings(definition: Definition, other: Definition) -> dict[str, list[str]]:
    """Read the texts of each setting whose owner is not the very same in another definition."""
    others = list_owners(other)
    return {
        f"{key}.{field.key}": read_texts(owner, field)
        for key, owner in list_owners(definition).items()
        if owner is not others.get(key)
        for field in list_translated_fields(type(owner))
    }


def _pair_edits(before: list[str], after: list[str]) -> Iterator[tuple[str, str]]:
    """Pair each text of a setting with the one that has taken its place."""
    for change, *bounds in SequenceMatcher(None, before, after).get_opcodes():
        if change == "replace":
            yield from zip(before[bounds[0] : bounds[1]], after[bounds[2] : bounds[3]], strict=False)


def _rewrite_language(definition: Definition, language: str, rewrite: Callable[[str], str]) -> Definition:
    translations = {rewrite(text): rewrite(each) for text, each in definition.translations[language].items()}
    marks = {
        rewrite(text): structs.replace(mark, was=mark.was and rewrite(mark.was))
        for text, mark in definition.get_marks(language).items()
    }
    return _with_language(definition, language, translations, marks)


def _with_language(
    definition: Definition, language: str, translations: dict[str, str], marks: Mapping[str, TranslationMark]
) -> Definition:
    if len(every := definition.translations | {language: translations}) > MAX_LANGUAGES:
        raise Invalid(FieldError("language", _("A form can have up to %(limit)d languages.", limit=MAX_LANGUAGES)))
    kept = {text: mark for text, mark in marks.items() if text in translations and mark != TranslationMark()}
    all_marks = {tag: each for tag, each in ((definition.translation_marks or {}) | {language: kept}).items() if each}
    return structs.replace(definition, translations=every, translation_marks=all_marks or UNSET)


def _measure(definition: Definition) -> int:
    return sum(len("".join([*each, *each.values()]).encode()) for each in definition.translations.values())
