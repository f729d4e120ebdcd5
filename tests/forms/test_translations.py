"""Translating a definition, choosing its language, and the words that ship. No server."""

import contextvars
import tomllib

import pytest

from formside import i18n, language_tags, serialization
from formside.forms.controls import KINDS
from formside.forms.design import edits, notification_rules
from formside.forms.design.definition import Definition, TranslationMark
from formside.forms.translations import applying, choosing, editing, runtime_words
from formside.forms.translations.texts import list_texts
from support.translations import CLAIM, CONTROLS


def define(*controls, **more):
    return serialization.parse({"title": "Claim", "controls": list(controls), **more}, Definition)


def test_what_users_read_is_translated_and_what_is_stored_or_told_to_a_model_is_not():
    option = {"value": "v", "label": "x", "description": "x"}
    form = define(
        {"kind": "text", "name": "plain", "label": "x", "default": "x", "placeholder": "x"},
        {"kind": "checklist", "name": "some", "options": ["x", option], "default": ["x"], "other": "x"},
        {"kind": "section", "name": "part", "controls": [{"kind": "grid", "name": "grid", "rows": ["x"]}]},
        {"kind": "chat", "name": "copilot", "welcome": "x", "suggestions": ["x"], "instructions": "x"},
        {"kind": "text", "name": "office", "label": "x", "audience": "reviewers"},
        review=[{"name": "first", "title": "x"}],
        notifications=[{"on": "created", "to": "x", "subject": "x"}],
        actions=[{"on": "load", "do": "set", "target": "controls.plain", "value": "x"}],
        brand={"footer": "x"},
        translations={"fr": {"x": "y"}},
    )
    french = applying.translate_definition(form, "fr")
    plain, some, _part, chat, office = french.controls
    assert (plain.label, plain.placeholder, plain.default, plain.other_names) == ("y", "y", "x", ("x",))
    assert (some.labels, some.options[1].description, some.default, some.other) == (
        {"x": "y", "v": "y"},
        "y",
        ("x",),
        "y",
    )
    assert french.find("grid").row_labels == {"x": "y"}
    assert (chat.welcome, chat.suggestions, chat.instructions, office.label) == ("y", ("y",), "x", "x")
    assert (french.review[0].title, french.notifications[0].subject, french.notifications[0].to) == ("y", "y", "x")
    assert (french.actions, french.brand.footer) == (form.actions, "y")
    assert applying.translate_definition(form, "fr") is french


def test_no_text_of_any_kind_is_left_untranslated():
    form = define(*(serialization.to_plain(edits.new_control(define(), kind)) for kind in KINDS))
    form = editing.add_language(form, "fr")
    form = editing.set_translations(form, "fr", {each.text: f"«{each.text}»" for each in list_texts(form)})
    assert {each.text[0] for each in list_texts(applying.translate_definition(form, "fr"))} == {"«"}


@pytest.mark.parametrize(
    ("translation", "fault"),
    [
        ('{{ if(controls.name == "", "Hallo", upper(controls.name)) }}', None),
        ("Hallo {{ controls.amount }}", "It reads controls.amount, which the original does not."),
        ("Hallo {{ controls.name", "has no closing"),
        ("Hallo {{ controls.name * 2 }}", "number"),
        ("{{ controls.name }}" * 7, "more than 5 expressions"),
    ],
)
def test_a_translation_with_a_faulty_expression_gives_way_to_its_original_with_a_warning(translation, fault):
    original = "Hello {{ controls.name }}"
    form = define(*CONTROLS, translations={"de": {original: translation}})
    warnings = [each.message for each in applying.find_warnings(form)]
    assert [fault in each for each in warnings] == ([True] if fault else [])
    assert applying.translate_definition(form, "de").find("hello").text == (original if fault else translation)


def test_translations_follow_edits_of_their_texts():
    def edit(before, name, **settings):
        control = serialization.to_plain(before.find(name)) | settings
        after = edits.change(before, name, serialization.parse(control, type(before.find(name))))
        return editing.follow_edits(before, after)

    form = define(*CONTROLS, **CLAIM)
    retyped = edit(edit(edit(form, "amount", label=""), "amount", label="Su"), "amount", label="Sum")
    assert (retyped.translations["de"]["Sum"], "Su" in retyped.translations["de"]) == ("Betrag", False)
    assert retyped.get_marks("de") == {"Sum": TranslationMark(was="Amount")}
    assert edit(retyped, "amount", label="Amount") == form
    options = edit(form, "cause", options=["Fire", "Wind", {"value": "w", "label": "Water"}])
    assert options.translations == form.translations
    assert edit(form, "cause", options=["Flames", "Water"]).translations["cy"]["Flames"] == "Tân"
    assert edit(edit(form, "cause", help="Amount"), "cause", help="Other").translations["de"]["Amount"] == "Betrag"


def test_a_changed_translation_of_a_mail_counts_as_a_changed_mail():
    mail = {"notifications": [{"on": "created", "to": "a@example.com", "subject": "Hello"}]}
    before, after = define(**mail), define(**mail, translations={"fr": {"Hello": "Bonjour"}})
    assert notification_rules.describe_disclosures(before) != notification_rules.describe_disclosures(after)


@pytest.mark.parametrize(
    ("chosen", "browser", "tag", "locale"),
    [
        ([], "sv, fr-CA;q=0.8, en;q=0.5", "fr", "fr_CA"),
        (["nn"], "fr", "nn-NO", "nn_NO"),
        (["sv", "FR"], "en-GB", "fr", "fr"),
        ([], "zh-TW", "zh-Hant", "zh_Hant"),
        (["tlh"], "de-DE", "tlh", "de_DE"),
        (["<b>"], "hu", "en", "en"),
    ],
)
def test_the_language_is_the_first_wanted_that_the_form_has(chosen, browser, tag, locale):
    def choose():
        i18n.negotiate_language(browser)
        assert choosing.choose_language(define(language="en-GB")) is None
        return choosing.choose_language(form, chosen)

    form = define(translations={each: {} for each in ("fr", "nn-NO", "zh-Hans", "zh-Hant", "tlh")})
    language = contextvars.copy_context().run(choose)
    assert (language.tag, str(language.locale)) == (tag, locale)
    assert language_tags.match([i18n.submitter_tag(language)], language.offered) == tag


@pytest.mark.parametrize("language", i18n.list_runtime_languages())
def test_the_shipped_words_keep_their_placeholders_and_say_who_wrote_them(language):
    source = (i18n.RUNTIME_WORDS / f"{language}.toml").read_text("utf-8")
    words = tomllib.loads(source)
    assert "Translated by a model" in source
    assert [key for key, word in words.items() if not (word and i18n.keeps_placeholders(key, word))] == []
    assert {
        "Submit",
        "This is required.",
        "New chat",
        "Check your answers",
        "Finish later",
        "Open the form",
    } <= words.keys()
    assert language not in i18n.language_names()
    plural_keys = [each.key for each in runtime_words.list_words(language) if "%(num)s character" in each.key]
    assert len(plural_keys) == len(language_tags.group_counts(language))
    assert words.keys() >= set(plural_keys)
