"""What the Translations tab lists for one language: each text, with its translation and what that needs."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

from formside import i18n, language_tags, serialization
from formside.forms.controls import Control
from formside.forms.design.definition import Definition, SettingOwner, TranslationMark, label_of
from formside.forms.design.notifications import Notification
from formside.forms.design.review_steps import ReviewStep
from formside.forms.design.scope import Scope
from formside.forms.translations import runtime_words
from formside.forms.translations.applying import find_fault
from formside.forms.translations.texts import DesignedText, list_texts
from formside.i18n import FormLanguage, _

Part: TypeAlias = Literal["form", "words", "unused"]  # the form's texts; Formside's words; what is in neither any more
RowState: TypeAlias = Literal["missing", "broken", "outdated", "unchecked", "done", "shipped", "unused"]


class TranslationRow(NamedTuple):
    key: str  # in the definition's `translations`
    text: str
    part: Part
    where: str = ""
    translation: str = ""
    mark: TranslationMark = TranslationMark()
    fault: str | None = None
    shipped: str = ""  # what Formside says where the designer has written nothing

    @property
    def id(self) -> str:
        return serialization.etag(self.key).strip('"')

    @property
    def state(self) -> RowState:
        if self.part == "unused":
            return "unused"
        if not self.translation.strip():
            return "shipped" if self.shipped else "missing"
        if self.fault:
            return "broken"
        return "outdated" if self.mark.was is not None else "unchecked" if self.mark.unchecked else "done"


def list_rows(definition: Definition, language: str) -> list[TranslationRow]:
    translations, marks = definition.translations.get(language, {}), definition.get_marks(language)
    rows = {row.key: row for row in _list_form_rows(definition, language)}
    for row in _list_word_rows(definition, language):
        # One translation serves both a designer's "Other" and Formside's.
        rows.setdefault(row.key, row)
    rows |= {key: TranslationRow(key, key, "unused") for key in translations if key not in rows}
    return [
        row._replace(translation=translations[key], mark=marks.get(key, row.mark)) if key in translations else row
        for key, row in rows.items()
    ]


def _list_form_rows(definition: Definition, language: str) -> Iterator[TranslationRow]:
    translations, scope = definition.translations.get(language, {}), Scope(definition, {})
    uses: dict[str, list[DesignedText]] = {}
    for each in list_texts(definition):
        if language != (definition.language or "en") or each.text in translations:
            uses.setdefault(each.text, []).append(each)
    for text, places in uses.items():
        faults = (find_fault(each, translations.get(text, ""), scope) for each in places)
        yield TranslationRow(text, text, "form", _describe(places, definition), fault=next(filter(None, faults), None))


def _list_word_rows(definition: Definition, language: str) -> Iterator[TranslationRow]:
    translations = definition.translations.get(language, {})
    without_own = FormLanguage(language, i18n.ENGLISH, {}, ())
    is_whole = language_tags.get_primary(language) in i18n.list_languages()
    for key, text, counts in runtime_words.list_words(language):
        where = _("For a count of %(counts)s", counts=", ".join(map(str, counts))) if counts else ""
        shipped = without_own.translate(text) if is_whole else without_own.find_word(key) or ""
        is_sound = key not in translations or i18n.keeps_placeholders(key, translations[key])
        fault = None if is_sound else _("Keep the original’s placeholders exactly, and add no other percent sign.")
        yield TranslationRow(key, text, "words", where, fault=fault, shipped=shipped)


def _describe(places: Sequence[DesignedText], definition: Definition) -> str:
    first = f"{_name_owner(places[0].owner, definition)} · {_(places[0].field.setting.label)}"
    return _("%(place)s, and %(count)d more", place=first, count=len(places) - 1) if places[1:] else first


def _name_owner(owner: SettingOwner, definition: Definition) -> str:
    match owner:
        case Control():
            return label_of(owner)[:80]
        case Notification():
            return _("E-mail %(number)d", number=definition.notifications.index(owner) + 1)
        case ReviewStep():
            return _("Step of the review")
    return _("The form")
