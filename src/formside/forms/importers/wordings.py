"""Converts the texts of a form's settings, and gathers their translations."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from formside.forms.importers import texts
from formside.forms.importers.options import LONGEST_OPTION
from formside.forms.importers.report import Report, quote
from formside.forms.importers.sketch import FORM, Rule, Sketch, Wording
from formside.forms.importers.terms import Term
from formside.forms.importers.texts import Style
from formside.i18n import _

_MARKDOWN_SETTINGS = ("text", "moreHelp")
_LONG_SETTINGS = ("text", "moreHelp", "description", "confirmation")
_LONGEST_LINE, _LONGEST_TEXT, _LONGEST_DESCRIPTION = 2500, 100_000, 1000


class PlaceholderSyntax(NamedTuple):
    """How a format puts a value into a text."""

    pattern: re.Pattern[str]
    translate: Callable[[str, Sketch], Term]


class WordingConverter:
    def __init__(
        self, placeholders: PlaceholderSyntax, report: Report, shared: Mapping[str, Mapping[str, str]]
    ) -> None:
        """Start with no translations. `shared` has those that a format keeps apart, by their original."""
        self._placeholders, self._report, self._shared = placeholders, report, shared
        self.translations: dict[str, dict[str, str]] = defaultdict(dict)

    def convert_settings(self, sketch: Sketch) -> None:
        for setting, value in sketch.settings.items():
            if setting in ("options", "rows"):
                sketch.settings[setting] = [self._convert_option(sketch, each) for each in value]
            elif setting == "title" and sketch.kind == FORM:
                sketch.settings[setting] = self._convert(sketch, [value], "plain", LONGEST_OPTION, is_template=False)
            elif isinstance(value, Wording) or setting == "validationMessage":
                style: Style = "markdown" if setting in _MARKDOWN_SETTINGS else "plain"
                style = "links" if setting in ("label", "help") and sketch.is_input else style
                limit = _LONGEST_TEXT if setting in _LONG_SETTINGS else _LONGEST_LINE
                sketch.settings[setting] = self._convert(
                    sketch, value if isinstance(value, list) else [value], style, limit
                )
            elif setting == "default" and sketch.kind in ("text", "longText") and isinstance(value, str):
                sketch.settings[setting] = texts.escape_braces(value)

    def _convert_option(self, sketch: Sketch, option: dict[str, Any]) -> dict[str, str]:
        """Convert an option. A label that is too long is given whole as its description."""
        label, description = option["label"], option.get("description")
        versions = (label.text, *self._find_translations(label).values())
        is_long = any(len(each) > LONGEST_OPTION and len(texts.to_words(each)) > LONGEST_OPTION for each in versions)
        if is_long and sketch.kind != "grid":
            description = [label, description] if description else [label]
        elif description:
            description = [description]
        shown = self._convert(sketch, [label], "plain", LONGEST_OPTION, is_template=False, may_cut=bool(description))
        converted = {"value": option["value"], "label": shown or option["value"]}
        if description:
            converted["description"] = self._convert(
                sketch, description, "plain", _LONGEST_DESCRIPTION, is_template=False
            )
        return converted

    def _convert(
        self,
        sketch: Sketch,
        parts: list[Wording],
        style: Style,
        limit: int,
        *,
        is_template: bool = True,
        may_cut: bool = False,
    ) -> str:
        """Convert texts that are shown one after the other, and note their translations."""

        def convert_in(language: str | None) -> str:
            converted = (self._convert_one(sketch, each, language, style, is_template) for each in parts)
            text = " ".join(dict.fromkeys(converted))
            if len(text) <= limit:
                return text
            if not may_cut:
                self._report.add(
                    sketch, parts[0].path, _("Its text was cut short at %(limit)d characters.", limit=limit)
                )
            start = text[: limit - 1]
            return (start.rpartition("{{")[0] if start.count("{{") > start.count("}}") else start) + "…"

        designed = convert_in(None)
        for language in dict.fromkeys(language for each in parts for language in self._find_translations(each)):
            if designed and (translated := convert_in(language)):
                kept = self.translations[language].setdefault(designed, translated)
                if kept != translated:
                    message = _(
                        "A text has one translation in each language, so it is “%(kept)s” and not “%(lost)s”.",
                        kept=quote(kept),
                        lost=quote(translated),
                    )
                    self._report.add(sketch, f"{parts[0].path}.{language}", message)
        return designed

    def _find_translations(self, wording: Wording) -> Mapping[str, str]:
        return wording.translations or self._shared.get(wording.text, {})

    def _convert_one(
        self, sketch: Sketch, wording: Wording, language: str | None, style: Style, is_template: bool
    ) -> str:
        path, pattern = wording.path or sketch.source.path, self._placeholders.pattern

        def translate(found: re.Match[str]) -> str | None:
            rule = Rule("text", path, found[0], lambda: self._placeholders.translate(found[1], sketch))
            if is_template and (term := rule.find_term()):
                return term.code
            message = _("%(text)s is shown as it is written.", text=quote(found[0]))
            self._report.add(sketch, path, f"{message} {rule.failure or ''}".strip())
            return None

        source = self._find_translations(wording).get(language or "", wording.text)
        text, dropped = texts.convert(source, style, pattern, translate, is_template=is_template)
        if dropped:
            self._report.add(
                sketch, path, _("This was left out of its text: %(value)s", value=quote(", ".join(dropped)))
            )
        return text
