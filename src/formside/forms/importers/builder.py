"""Builds a definition from the controls that an importer has read (its `Sketch`es).

It is validated like any other. A setting that is refused is taken out and reported, so the form can be published.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import structs

from formside import serialization
from formside.forms.controls import KINDS
from formside.forms.design import publishing, validation
from formside.forms.design.definition import MAX_LANGUAGES, Definition
from formside.forms.importers import custom, rules
from formside.forms.importers.report import KnownKeys, Report, quote
from formside.forms.importers.rules import Inherited
from formside.forms.importers.sketch import FORM, VARIABLE, Sketch, Wording
from formside.forms.importers.source import SourceObject
from formside.forms.importers.terms import Untranslatable
from formside.forms.importers.wordings import PlaceholderSyntax, WordingConverter
from formside.forms.resources import WorkspaceResources
from formside.i18n import _
from formside.problems import FieldError, Invalid

MAX_REPAIRS = 25  # rounds of validation. Each finds all wrong settings, but only one circle of rules

_OWNER = re.compile(r"(?:(?:controls|variables)\[\d+\]\.?)*")
_LANGUAGE = re.compile(serialization.LANGUAGE_PATTERN)
_KEYS = {kind: {field.encode_name for field in structs.fields(struct)} for kind, struct in KINDS.items()}


class FormBuilder:
    def __init__(self, source: SourceObject, placeholders: PlaceholderSyntax, known_keys: KnownKeys) -> None:
        self.form = Sketch(FORM, source, "", members={})
        self.report = Report()
        self.shared_translations: dict[str, dict[str, str]] = {}  # by the text that they translate
        self.languages: list[str] = []  # the design is in the first of these that is not a translation
        self._placeholders, self._known_keys = placeholders, known_keys
        self._placed: dict[str, Sketch] = {}  # by its path in the definition

    def build(self, default_title: str) -> Definition:
        sketches = list(self.form.walk())
        _choose_names(sketches[1:])
        for sketch in sketches:
            rules.translate_rules(sketch)
        custom.complete_guessed_controls(self.form, self.report)
        for sketch in sketches:
            rules.reject_rules_of_layout(sketch)
            rules.choose_calculated_kind(sketch)
        translations = self._convert_texts()
        if translations or any(self.languages[:1]):
            self.form.put(
                "language", next((each for each in self.languages if each and each not in translations), None)
            )
        self.form.settings["title"] = self.form.settings.get("title") or default_title
        definition = self._build_valid_definition(translations)
        for sketch in self.form.walk():
            rules.report_rules(sketch, self.report)
        self.report.add_unread_keys(self.form, self._known_keys)
        return structs.replace(definition, losses=self.report.list_losses(self.form, definition.placed))

    def _convert_texts(self) -> dict[str, dict[str, str]]:
        converter = WordingConverter(self._placeholders, self.report, self.shared_translations)
        for sketch in list(self.form.walk()):
            if sketch.is_container and "help" in sketch.settings:
                text = sketch.add("content", SourceObject({}, sketch.source.path))
                sketch.children.insert(0, sketch.children.pop())
                text.put("text", sketch.settings.pop("help"))
                text.choose_name(sketch.name + "Help")
        for sketch in list(self.form.walk()):
            messages = [
                sketch.settings.get("validationMessage"),
                *(each.message for each in sketch.rules if not each.failure),
            ]
            if any(messages):
                sketch.settings["validationMessage"] = [each for each in messages if isinstance(each, Wording)]
            converter.convert_settings(sketch)
        languages = [each for each in converter.translations if _LANGUAGE.fullmatch(each)][:MAX_LANGUAGES]
        if others := [each for each in converter.translations if each not in languages]:
            self.report.add(self.form, "", _("These translations were left out: %(value)s", value=quote(others)))
        return {language: converter.translations[language] for language in languages}

    def _build_valid_definition(self, translations: Mapping[str, object]) -> Definition:
        for _round in range(MAX_REPAIRS):
            self._placed = {"": self.form}
            file = {**self.form.settings, "translations": translations, "variables": list(self._write_variables())}
            file["controls"] = self._write_controls(self.form, Inherited(), "", 0)
            try:
                definition = serialization.parse(serialization.to_plain(file), Definition)
                if not (errors := publishing.validate_for_publishing(definition, WorkspaceResources({}, {}, {}))):
                    return definition
            except Invalid as refusal:
                errors = refusal.errors
            if not any([self._remove_refused_setting(error) for error in errors]):  # noqa: C419  (each is taken out)
                break
        raise Invalid(FieldError("", _("This form cannot be imported. %(cause)s", cause=errors[0].message)))

    def _remove_refused_setting(self, error: FieldError) -> bool:
        """Take out the setting that an error is about, if there is one."""
        owner = found[0] if (found := _OWNER.match(error.path)) else ""
        sketch, setting = self._placed[owner.rstrip(".")], re.split(r"[.\[]", error.path[len(owner) :])[0]
        holders = sketch.lineage if setting in ("visible", "readOnly") else [sketch]
        for holder in holders:
            if working := [rule for rule in holder.list_rules(setting) if not rule.failure]:
                for rule in working:
                    rule.failure = Untranslatable(error.message)
                return True
        if setting not in sketch.settings:
            return False
        message = _("“%(key)s” was left out: %(value)s", key=setting, value=quote(sketch.settings.pop(setting)))
        self.report.add(sketch, sketch.origins.get(setting, sketch.source.path), f"{message} — {error.message}")
        return True

    def _write_variables(self) -> Iterator[dict[str, Any]]:
        for position, sketch in enumerate(each for each in self.form.walk() if each.kind == VARIABLE):
            self._placed[f"variables[{position}]"] = sketch
            yield {"name": sketch.name, "writable": True, **sketch.settings}

    def _write_controls(self, parent: Sketch, around: Inherited, path: str, depth: int) -> list[dict[str, Any]]:
        controls = []
        for position, (sketch, settings, passed) in enumerate(self._list_kept(parent, around, depth)):
            here = f"{path}controls[{position}]"
            self._placed[here] = sketch
            control = {"kind": sketch.kind, "name": sketch.name, **self._select_settings(sketch), **settings}
            if sketch.is_container:
                inside = passed._replace(visible=Inherited().visible)
                control["controls"] = self._write_controls(sketch, inside, here + ".", depth + 1)
            controls.append(control)
        return controls

    def _list_kept(
        self, parent: Sketch, around: Inherited, depth: int
    ) -> Iterator[tuple[Sketch, dict[str, Any], Inherited]]:
        """List the controls to write. A container that shows nothing, or is too deep, gives way to its children."""
        for sketch in parent.children:
            if (
                sketch.is_left_out
                or sketch.kind == VARIABLE
                or (sketch.kind == "content" and not sketch.settings.get("text"))
            ):
                continue
            settings, passed = rules.apply_rules(sketch, around)
            is_layout = sketch.kind in ("section", "columns")
            is_too_deep = is_layout and depth >= validation.MAX_NESTING - (0 if sketch.repeat else 1)
            is_cell = parent.kind == "columns" and len(sketch.children) > 1
            is_bare = sketch.kind == "section" and not (
                sketch.settings.get("label") or sketch.is_conditional or is_cell
            )
            if is_too_deep and sketch.settings.get("label"):
                self.report.add(sketch, sketch.source.path, _("It is nested too deeply to keep its title."))
            if is_too_deep or is_bare:
                yield from self._list_kept(sketch, passed, depth)
            else:
                yield sketch, settings, passed

    def _select_settings(self, sketch: Sketch) -> dict[str, Any]:
        """Give the fixed settings that a sketch's kind has, and report the others."""
        for setting, value in sketch.settings.items():
            is_passed_on = setting == "readOnly" or (setting == "minRows" and not value)
            if value and setting not in _KEYS[sketch.kind] and not is_passed_on:
                message = _("“%(key)s” was left out: %(value)s", key=setting, value=quote(value))
                self.report.add(sketch, sketch.origins.get(setting, sketch.source.path), message)
        return {setting: value for setting, value in sketch.settings.items() if setting in _KEYS[sketch.kind]}


def _choose_names(sketches: list[Sketch]) -> None:
    """Name the sketches. Those with a value come first, and among them those that can have their key as it is."""

    def rank(sketch: Sketch) -> tuple[bool, bool]:
        has_value = sketch.is_input or sketch.kind in ("repeat", VARIABLE) or bool(sketch.guess)
        return _is_part(sketch), not has_value

    ranked = sorted(sketches, key=rank)
    first_with_key = {each.key: each for each in reversed(ranked) if each.key.isascii() and each.key.isidentifier()}
    for sketch in sorted(ranked, key=lambda each: (*rank(each), first_with_key.get(each.key) is not each)):
        sketch.choose_name(sketch.parent.name if sketch.parent and _is_part(sketch) else "")


def _is_part(sketch: Sketch) -> bool:
    """Whether it is a part of a custom component, such as the street of an address."""
    return sketch.parent is not None and sketch.parent.guess is not None
