"""Reads a Form.io component that takes one answer: its kind, its options and its validation."""

import re
from collections.abc import Iterator
from typing import Any

from formside import serialization
from formside.forms.controls.autofill import PURPOSES
from formside.forms.importers import checks, coercion, custom, options, terms
from formside.forms.importers.common_settings import put_accepted_types, put_default
from formside.forms.importers.formio import conditions
from formside.forms.importers.options import SourceOption
from formside.forms.importers.report import Report, quote
from formside.forms.importers.sketch import Rule, Sketch, Wording
from formside.forms.importers.source import SourceObject
from formside.forms.importers.terms import Term, call, constant
from formside.i18n import _
from formside.problems import Invalid

_FORMATS = {"email": "email", "url": "url", "phoneNumber": "phone"}
_KINDS = {"textfield": "text", "textarea": "longText", "number": "number", "currency": "number", "time": "time"}
_KINDS |= {"checkbox": "checkbox", "signature": "signature", **dict.fromkeys(_FORMATS, "text")}
_RELATIVE_DATE = re.compile(r"""moment\(\)(?:\.(add|subtract)\((\d{1,5}), *["'](day|week|month|year)s?["']\))?;?""")


def read_wording(source: SourceObject, *keys: str) -> Wording | None:
    key = source.find_key(*keys)
    return Wording(text, source.path_of(key)) if (text := source.get_text(key)) else None


def read_input(sketch: Sketch, type_name: str, report: Report) -> None:
    source = sketch.source
    if (
        isinstance(widget := source.raw.get("widget"), dict)
        and widget.get("type") == "calendar"
        and type_name == "textfield"
    ):
        sketch.kind = "dateTime" if widget.get("enableTime") else "date"
    elif type_name in _KINDS and source.raw.get("inputType") != "radio":
        sketch.kind = _KINDS[type_name]
        sketch.put("format", _FORMATS.get(type_name), "type")
    elif type_name == "checkbox":
        sketch.kind = "checkbox"
        message = _("It was one of the radio buttons “%(name)s”, and is a checkbox.", name=quote(source.take("name")))
        report.add(sketch, source.path, message)
        source.skip("value")
    elif type_name == "resource":
        sketch.kind = "dropdown"
        options.put_remote_options(sketch, source.get_text("resource"), source.path_of("resource"), report)
    elif type_name in ("datetime", "day"):
        _read_date(sketch, type_name, report)
    elif type_name == "file":
        sketch.kind = "files" if source.get_flag("multiple") else "capture"
        put_accepted_types(sketch, "filePattern", report)
    elif type_name == "survey":
        _read_survey(sketch, report)
    elif type_name in ("select", "radio", "selectboxes") or "values" in source or _has_select_data(source):
        _read_choice(sketch, type_name, report)
    elif source.raw.get("inputType") == "checkbox":
        sketch.kind = "checkbox"
    else:
        custom.guess_kind(sketch, type_name, report, lambda key: read_wording(source, key))
        if sketch.holds_documents and source.get_part("validate").get_flag("required"):
            sketch.settings["required"] = False
            report.add(
                sketch,
                source.path_of("validate.required"),
                _("It may have offered other ways than an upload, so it is not required here."),
            )
    if sketch.kind in ("text", "longText"):
        _read_text(sketch)
    elif sketch.kind == "number":
        _read_number(sketch, type_name)
    elif sketch.kind == "time":
        source.skip("inputMask")
    if sketch.kind in ("text", "longText", "date", "dropdown") and str(source.raw.get("autocomplete")) in PURPOSES:
        sketch.put("autocomplete", source.take("autocomplete"), "autocomplete")
    if sketch.is_input:
        put_default(sketch, "defaultValue")
        if sketch.settings.get("default") == "00/00/0000":  # an empty day
            del sketch.settings["default"]
        conditions.read_values(sketch)


def _has_select_data(source: SourceObject) -> bool:
    return source.raw.get("dataSrc") in ("values", "json", "url", "resource", "custom") and "data" in source


def _read_text(sketch: Sketch) -> None:
    source, validate = sketch.source, sketch.source.get_part("validate")
    message = read_wording(validate, "customMessage")
    sketch.put("placeholder", read_wording(source, "placeholder"))
    sketch.put("maxLength", validate.get_count("maxLength") or None, "validate.maxLength")
    checks.add_min_length(sketch, validate.get_count("minLength"), validate.path_of("minLength"), message)
    if pattern := validate.get_text("pattern"):
        message = (
            read_wording(validate, "patternMessage") or read_wording(source.get_part("errors"), "pattern") or message
        )
        checks.add_pattern(sketch, pattern, validate.path_of("pattern"), message)
    if mask := source.get_text("inputMask"):
        checks.add_mask(sketch, mask, source.path_of("inputMask"))


def _read_number(sketch: Sketch, type_name: str) -> None:
    source, validate = sketch.source, sketch.source.get_part("validate")
    for bound in ("min", "max"):
        sketch.put(bound, validate.get_number(validate.find_key(bound, f"{bound}Year")), f"validate.{bound}")
    is_whole = validate.get_flag("integer") or source.raw.get("inputType") == "numeric"
    sketch.put("decimals", 0 if is_whole else source.get_count("decimalLimit"), "decimalLimit")
    sketch.put("unit", source.get_text(source.find_key("suffix", "prefix")) or None, "suffix")
    currency = source.get_text("currency")
    if type_name == "currency":
        sketch.put("currency", currency.upper() or "USD", "currency")


def _read_date(sketch: Sketch, type_name: str, report: Report) -> None:
    source = sketch.source
    if type_name == "day":
        fields = [source.get_part("fields").get_part(each) for each in ("day", "month", "year")]
        shown = [not each.get_flag("hide") for each in fields]
        sketch.kind = "date" if all(shown) else "month" if shown[1] and shown[2] else "text"
        if any(each.get_flag("required") for each in fields):
            sketch.put("required", True, "fields")
        if sketch.kind == "text":
            report.add(
                sketch, source.path_of("fields"), _("Formside has no date with these parts, so it is a text field.")
            )
        source.skip("fields")
    else:
        has_date, has_time = source.get_flag("enableDate", True), source.get_flag("enableTime", True)
        sketch.kind = "dateTime" if has_date and has_time else "date" if has_date else "time"
    limits = source.get_part("datePicker") if type_name == "datetime" else source
    for setting, holder, key in (
        ("min", limits, "minDate"),
        ("max", limits, "maxDate"),
        ("default", source, "defaultDate"),
    ):
        if text := holder.get_text(key):
            _put_date(sketch, setting, text, holder.path_of(key))


def _put_date(sketch: Sketch, setting: str, text: str, path: str) -> None:
    """Put a day, which the builder lets one write as `moment().subtract(18, "years")`."""

    def translate() -> Term:
        if not (day := _read_day(text)) or sketch.kind not in ("date", "dateTime"):
            raise terms.unsupported(text)
        return (
            day
            if sketch.kind == "date"
            else coercion.concatenate(day, constant("T23:59" if setting == "max" else "T00:00"))
        )

    if sketch.kind == "date" and (fixed := coercion.read_date(text)):
        sketch.settings[setting], sketch.origins[setting] = fixed, path
    else:
        sketch.rules.append(Rule(setting, path, text, translate))


def _read_day(text: str) -> Term | None:
    if not (relative := _RELATIVE_DATE.fullmatch(text)):
        return constant(day) if (day := coercion.read_date(text)) else None
    direction, count, unit = relative.groups()
    if not direction:
        return call("today", "date")
    steps = int(count) * {"week": 7, "year": 12}.get(unit, 1) * (1 if direction == "add" else -1)
    return call("addDays" if unit in ("day", "week") else "addMonths", "date", call("today", "date"), constant(steps))


def _read_survey(sketch: Sketch, report: Report) -> None:
    source = sketch.source
    questions, answers = (list(_list_options(source, key)) for key in ("questions", "values"))
    if options.fits_grid(questions, answers):
        sketch.kind = "grid"
        sketch.put("rows", options.write_options(questions)[0], "questions")
        options.put_options(sketch, answers, "values", report)
        return
    sketch.members, is_required = {}, sketch.settings.pop("required", None)
    for value, label, _description in questions:
        row = sketch.add("radio", SourceObject({}, source.path), coercion.write_value(value))
        row.put("label", label)
        row.put("required", is_required)
        options.put_options(row, answers, "values", report)
        sketch.add_member(row.key, row)


def _read_choice(sketch: Sketch, type_name: str, report: Report) -> None:
    source, data = sketch.source, sketch.source.get_part("data")
    takes_several = source.get_flag("multiple") or source.raw.get("inputType") == "checkbox" or "boxes" in type_name
    is_select = type_name == "select" or (type_name != "radio" and "values" not in source)
    sketch.kind = "checklist" if takes_several else "dropdown" if is_select else "radio"
    origin = source.get_text("dataSrc") or "values"
    if origin in ("values", "json"):
        listed = (
            _list_json_options(source) if origin == "json" else _list_options(data if is_select else source, "values")
        )
        options.put_options(sketch, list(listed), "data" if is_select else "values", report)
    else:
        options.put_remote_options(sketch, quote(data.take(origin) or origin), data.path_of(origin), report)
    source.skip("data")
    if sketch.kind == "checklist":
        validate = source.get_part("validate")
        least, most = validate.get_count("minSelectedCount"), validate.get_count("maxSelectedCount")
        message = read_wording(source, "minSelectedCountMessage", "maxSelectedCountMessage")
        checks.add_counts(sketch, least, most, validate.path, message)


def _list_options(source: SourceObject, key: str) -> Iterator[SourceOption]:
    for item in source.list_parts(key):
        label, value = read_wording(item, "label"), item.take("value")
        if value in (None, "") and label:
            value = label.text
        yield SourceOption(value, label, read_wording(item, "description", "tooltip"))


def _list_json_options(source: SourceObject) -> Iterator[SourceOption]:
    """List the options that a select has as raw JSON. Its template names the key of their labels."""
    items: Any = source.get_part("data").raw.get("json")
    try:
        items = serialization.read_json(items.encode()) if isinstance(items, str) else items
    except Invalid:
        return
    named = re.search(r"item\.(\w+)", source.get_text("template"))
    for item in items if isinstance(items, list) else ():
        fields = item if isinstance(item, dict) else {"value": item}
        label = fields.get(named[1] if named else "label")
        value = fields.get(source.get_text("valueProperty") or "value", label)
        yield SourceOption(value, Wording(label, source.path_of("data.json")) if isinstance(label, str) else None)
