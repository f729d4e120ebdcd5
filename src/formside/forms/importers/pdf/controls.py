"""Writes a question of a PDF as a control's settings, and says what of it does not carry over."""

import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Any

from pypdfium2 import raw

from formside.forms.controls.inputs import MAX_DECIMALS, MAX_LENGTH
from formside.forms.importers.options import LONGEST_OPTION, MAX_OPTIONS, SEARCHED_FROM
from formside.forms.importers.pdf.labels import is_placeholder, read_tooltip
from formside.forms.importers.pdf.questions import Question
from formside.forms.importers.pdf.widgets import Widget
from formside.forms.importers.report import quote
from formside.forms.importers.texts import escape_braces, escape_markdown, to_label
from formside.i18n import _

_LONGEST_LABEL = 600

# Acrobat's own formats and checks are each one call of a function of its library.
_LIBRARY_CALL = re.compile(r"AF(Date|Time|Number|Percent|Special|Range)_\w+\(([^()]*)\);?")
_PHONE_FORMAT = "2"
_SPECIAL_PATTERNS = {"0": "[0-9]{5}", "1": "[0-9]{5}-?[0-9]{4}", "3": "[0-9]{3}-?[0-9]{2}-?[0-9]{4}"}
_NAMES_A_DATE = re.compile(r"((\w+ ){0,2}date|date (of \w+|signed)|.*\(date\)\.?)( \(row \d+\))?", re.IGNORECASE)
_PROMPT = re.compile(r"\W*((please )?(select|choose)( one| an? \w+)?)?\W*", re.IGNORECASE)


class ControlWriter:
    def __init__(self, question: Question, page_text: str) -> None:
        self._question, self._widget = question, question.first
        self._page_words = set(re.findall(r"[^\W\d_]+", page_text.casefold())) | {"row"}
        self.losses: list[str] = []

    def write(self) -> dict[str, Any]:
        question, widget = self._question, self._widget
        label = self._choose_label()
        if question.options:
            settings = self._write_boxes()
        elif widget.is_tick_box:
            settings = {"kind": "checkbox", "default": widget.is_ticked}
        elif widget.kind in ("dropdown", "list"):
            settings = self._write_list()
        elif widget.kind == "signature":
            settings = {"kind": "signature"}
        else:
            settings = self._write_text(label)
        self._report_scripts()
        is_read_only = all(each.flags & raw.FPDF_FORMFLAG_READONLY for each in question.widgets)
        is_read_only &= "calculate" not in widget.scripts
        is_required = any(each.flags & raw.FPDF_FORMFLAG_REQUIRED for each in question.widgets)
        return settings | {
            "label": escape_braces(label[:_LONGEST_LABEL]),
            "help": self._write_help(label),
            "required": is_required and not is_read_only,
            "readOnly": is_read_only,
        }

    def _choose_label(self) -> str:
        printed, tooltip = self._question.label.text, read_tooltip(self._widget)
        is_of_one_box = len({each.tooltip for each in self._question.widgets}) > 1 and self._question.options
        if len(printed) > _LONGEST_LABEL:
            self.losses.append(_("Its label was cut short."))
        if label := printed or ("" if is_of_one_box else tooltip):
            return label
        self.losses.append(_("No words stand near this field, so check its label."))
        name = re.sub(r"\[\d+\]", "", self._widget.name).rpartition(".")[2]
        if self._question.options and is_placeholder(name):
            return _("Choose one")
        return _("Unnamed field") if is_placeholder(name) else to_label(name)

    def _write_help(self, label: str) -> str | None:
        """Keep the sentence around it, and a tooltip that someone wrote. An editor makes others of the page's words."""
        tooltip = read_tooltip(self._widget)
        whole_words = re.findall(r"[^\W\d_]+", tooltip.casefold())[:-1]  # an editor cuts the last one short
        is_new = tooltip != label and not self._question.options and not self._page_words.issuperset(whole_words)
        text = f"{self._question.sentence.text} {tooltip if is_new else ''}".strip()
        if len(text) > _LONGEST_LABEL:
            self.losses.append(_("Its help text was cut short."))
        return escape_braces(escape_markdown(text[:_LONGEST_LABEL])) or None

    def _write_boxes(self) -> dict[str, Any]:
        question = self._question
        options: dict[str, bool] = {}
        for number, (widget, label) in enumerate(zip(question.widgets, question.options, strict=True), 1):
            text = label.text or widget.export_value or str(number)
            if not label:
                self.losses.append(_("No words stand near its option “%(text)s”.", text=quote(text)))
            text = self._cut_option(text)
            options[f"{text[: LONGEST_OPTION - 8]} ({number})" if text in options else text] = widget.is_ticked
        return _write_choice("radio" if question.takes_one else "checklist", options)

    def _write_list(self) -> dict[str, Any]:
        widget = self._widget
        real = [
            (self._cut_option(text), is_on) for text, is_on in widget.options.items() if not _PROMPT.fullmatch(text)
        ]
        if not real:
            self.losses.append(_("The file has no options for it, so it is a text field."))
            return {"kind": "text"}
        if left_out := [text for text, _is_on in real[MAX_OPTIONS:]]:
            self.losses.append(_("These options were left out: %(value)s", value=quote(left_out)))
        takes_several = widget.flags & raw.FPDF_FORMFLAG_CHOICE_MULTI_SELECT
        settings = _write_choice("checklist" if takes_several else "dropdown", dict(real[:MAX_OPTIONS]))
        if widget.flags & raw.FPDF_FORMFLAG_CHOICE_EDIT:
            settings["other"] = _("Other")
        return settings | ({"searchable": True} if len(real) >= SEARCHED_FROM and not takes_several else {})

    def _cut_option(self, text: str) -> str:
        if len(text) > LONGEST_OPTION:
            self.losses.append(_("This option was cut short: %(text)s", text=text[:1500]))
        return text[:LONGEST_OPTION]

    def _write_text(self, label: str) -> dict[str, Any]:
        widget, lines = self._widget, self._question.widgets
        value = "\n".join(filter(None, (each.default or each.value for each in lines))).replace("\r", "\n")
        settings = _read_format(widget)
        if not settings and (len(lines) > 1 or widget.flags & raw.FPDF_FORMFLAG_TEXT_MULTILINE):
            settings = {"kind": "longText"}
        elif not settings:
            is_date = _NAMES_A_DATE.fullmatch(label) and not value and not 0 < widget.max_length < 8
            settings = {"kind": "date" if is_date else "text"}
        if settings["kind"] in ("text", "longText") and len(lines) == 1 and 0 < widget.max_length <= MAX_LENGTH:
            settings["maxLength"] = widget.max_length
        return settings | self._write_default(settings["kind"], value) if value else settings

    def _write_default(self, kind: str, value: str) -> dict[str, Any]:
        default: object = None
        if kind in ("text", "longText") and len(value) <= _LONGEST_LABEL:
            default = escape_braces(value)
        elif kind == "number" and re.fullmatch(r"-?\d{1,15}(\.\d{1,10})?", value):
            default = Decimal(value)
        if default is None:
            self.losses.append(_("Its default was left out: %(value)s", value=quote(value)))
            return {}
        if not (self._widget.default or self._widget.flags & raw.FPDF_FORMFLAG_READONLY):
            self.losses.append(_("It was filled in, and that is its default. Clear it if it is somebody’s answer."))
        return {"default": default}

    def _report_scripts(self) -> None:
        scripts = {event: script for each in self._question.widgets for event, script in each.scripts.items()}
        for event, script in scripts.items():
            if event == "calculate":
                self.losses.append(_("Its calculation was left out, so it is typed in: %(text)s", text=quote(script)))
            elif event == "action":
                self.losses.append(_("What a click on it does was left out."))
            elif not (_LIBRARY_CALL.fullmatch(script) and _read_format(self._widget)):
                self.losses.append(_("Its script was left out: %(text)s", text=quote(script)))


def _write_choice(kind: str, options: dict[str, bool]) -> dict[str, Any]:
    chosen = [text for text, is_on in options.items() if is_on]
    return {
        "kind": kind,
        "options": list(options),
        "default": chosen if kind == "checklist" else next(iter(chosen), None),
    }


def _read_format(widget: Widget) -> dict[str, Any]:
    """Give the kind and the settings that a text field's format stands for, if it is one of Acrobat's own."""
    match _read_call(widget.scripts.get("format") or widget.scripts.get("keystroke", "")):
        case "Date", [pattern, *rest] if pattern.isdecimal() or set("dmy") <= set("".join([pattern, *rest])):
            return {"kind": "dateTime" if "MM" in "".join([pattern, *rest]) else "date"}
        case "Time", _:
            return {"kind": "time"}
        case "Number" | "Percent" as kind, [decimals, *rest] if decimals.isdecimal():
            unit = "%" if kind == "Percent" else "".join(rest[3:4]).strip("\"' ")[:10]
            settings = {"kind": "number", "decimals": min(int(decimals[:3]), MAX_DECIMALS)}
            return settings | _read_range(widget) | ({"unit": unit} if unit and "\\" not in unit else {})
        case "Special", [style] if style == _PHONE_FORMAT:
            return {"kind": "text", "format": "phone"}
        case "Special", [style] if style in _SPECIAL_PATTERNS:
            return {"kind": "text", "pattern": _SPECIAL_PATTERNS[style]}
    return {}


def _read_range(widget: Widget) -> dict[str, Decimal]:
    match _read_call(widget.scripts.get("validate", "")):
        case "Range", [has_least, least, has_most, most]:
            with suppress(InvalidOperation):
                bounds = {"min": (has_least, least), "max": (has_most, most)}
                return {key: Decimal(bound) for key, (is_set, bound) in bounds.items() if is_set == "true"}
    return {}


def _read_call(script: str) -> tuple[str, list[str]]:
    call = _LIBRARY_CALL.fullmatch(script)
    return (call[1], [each.strip() for each in call[2].split(",")]) if call else ("", [])
