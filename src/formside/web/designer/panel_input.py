"""Takes what was typed into the panel into the draft. What cannot be taken stays in its field, marked unsaved."""

from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any, cast

from msgspec import NODEFAULT, structs

from formside import expressions, serialization
from formside.documents.store import ID_PATTERN
from formside.expressions import ExpressionError
from formside.forms import locale_input
from formside.forms.controls import Chat, Control
from formside.forms.controls.times import IsoInput
from formside.forms.controls.toolsets import Pin
from formside.forms.design import conditions, edits
from formside.forms.design.definition import Action, Definition, Variable
from formside.forms.design.notifications import Notification
from formside.forms.design.review_steps import ReviewStep
from formside.forms.design.saved_checks import Check, Expectation
from formside.forms.option_lines import parse_options
from formside.forms.property_schema import KeyedField, Setting, SettingField, find_field
from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.serialization import join_path
from formside.web.designer import toolsets
from formside.web.designer.draft import Draft, Owner, index_of
from formside.web.designer.panel_rules import reset_dependent_settings, setting_for
from formside.web.form_fields import FormFields

_CHILDREN = ("controls", "variables", "actions")


@dataclass
class PanelInput:
    """What was typed into the panel, by the path of each setting."""

    parts: dict[str, FormFields] = field(default_factory=dict)  # the plain value is the part ""
    unsaved: dict[str, str] = field(default_factory=dict)  # with the reason


def apply_panel_input(draft: Draft, fields: FormFields) -> tuple[Draft, PanelInput]:
    typed = PanelInput()
    for name, texts in fields.with_prefix("set.").items():
        path, _colon, part = name.partition(":")
        typed.parts.setdefault(path, FormFields())[part] = texts
    try:  # together first, as a new minimum may only make sense with its new maximum
        return _apply_settings(draft, typed.parts), typed
    except Invalid:
        pass
    for path, parts in typed.parts.items():
        try:
            draft = _apply_settings(draft, {path: parts})
        except Invalid as refusal:
            typed.unsaved[path] = _explain_refusal(draft, path, refusal.errors)
    return draft, typed


def subject_types(draft: Draft, owner: Owner) -> dict[str, conditions.SubjectType]:
    """Give the type of each name that a condition of this owner can be about."""
    repeat = draft.repeat_of(owner)
    types: dict[str, conditions.SubjectType] = {}
    for reference, source in draft.scope.for_owner(owner).sources.items():
        kind, control = source.type_within(repeat), draft.definition.find_referenced(reference)
        types[expressions.format_reference(reference)] = (
            control if kind == "string" and isinstance(control, IsoInput) else kind
        )
    return types


def _apply_settings(draft: Draft, typed: dict[str, FormFields]) -> Draft:
    current = draft
    # A new name, which a label can bring, goes last, to rewrite the expressions that were typed with the old one.
    for path, parts in sorted(typed.items(), key=lambda item: (item[0].endswith(".name"), item[0].endswith(".label"))):
        owner_path, key = current.locate(path)
        owner = current.owners[owner_path]
        found = find_field(owner, key)
        if found and (setting := setting_for(current, owner, found)):
            try:
                value = _read_setting(current, owner, found, setting, parts)
            except ExpressionError as error:
                raise Invalid(FieldError(path, str(error))) from None
            if isinstance(found, Pin):
                value = toolsets.fit_pin(current.resources.servers, found, value)
            parsed = (
                found.with_value(owner, value)
                if isinstance(found, KeyedField)
                else _set_and_parse(owner, owner_path, key, value)
            )
            changed = reset_dependent_settings(current, owner, parsed)
            current = replace(draft, definition=_replace_owner(current, owner_path, changed))
    return draft if current is draft else draft.apply_edit(current.definition)


def _set_and_parse(owner: Owner, path: str, key: str, value: object) -> Owner:
    children = {name: getattr(owner, name) for name in _CHILDREN if isinstance(getattr(owner, name, None), tuple)}
    plain = serialization.to_plain(structs.replace(owner, **dict.fromkeys(children, ())))
    part, _dot, name = key.rpartition(".")
    (plain[part] if part else plain)[name] = value
    return structs.replace(serialization.parse(plain, type(owner), path), **children)


def _replace_owner(draft: Draft, path: str, changed: Owner) -> Definition:
    match changed:
        case Definition():
            return changed
        case Variable():
            return edits.change_variable(draft.definition, index_of(path), changed)
        case Action():
            return edits.change_action(draft.definition, index_of(path), changed)
        case ReviewStep():
            return edits.change_review_step(draft.definition, index_of(path), changed)
        case Notification():
            return edits.splice_notifications(draft.definition, index_of(path), changed)
        case Check():
            return edits.change_check(draft.definition, index_of(path), changed)
        case Expectation():
            index = index_of(path.partition(".")[0])
            expect = list(draft.definition.checks[index].expect)
            expect[index_of(path)] = changed
            return edits.with_expectations(draft.definition, index, expect)
    return edits.change(draft.definition, cast("Control", draft.owners[path]).name, changed)


def _read_setting(draft: Draft, owner: Owner, found: SettingField, setting: Setting, parts: FormFields) -> Any:
    """Read a setting's posted fields as its JSON value."""
    blank = "" if found.default is NODEFAULT else serialization.to_plain(found.default)
    if setting.switch and not parts.get_bool("on"):
        return None
    if setting.widget == "condition":
        return _read_condition(draft, owner, found, parts)
    if setting.widget == "servers" and isinstance(owner, Chat):
        return serialization.to_plain(toolsets.parse_posted(owner.mcp_servers, parts, draft.resources.servers))
    if setting.part:  # a switch, or a choice of its kind
        kind = {"kind": parts.get_text("")} if "kind" in setting.part.__struct_fields__ else {}
        return (serialization.to_plain(found.get_value(owner)) or {}) | kind if parts.get_text("") else None
    if source := parts.get_text("expr"):
        return {"expr": source}
    if "expr" in parts and not ("" in parts or parts.get_bool("fixed") or setting.widget == "expression"):
        raise ExpressionError(_("Write an expression, or choose “Use a fixed value” under { }."))
    if "" not in parts:  # it was just switched on, or its expression was taken away
        return _(setting.starts_as) if setting.switch else blank
    match setting.widget:
        case "switch":
            return parts.get_bool("")
        case "yesNo":
            return {"true": True, "false": False}.get(parts.get_text(""))
        case "keys":
            return parts.get_list("")
        case "document" if isinstance(found, KeyedField) and _holds_list(draft, found):
            return parts.get_list("") or None
        case "documents":
            return [each if ID_PATTERN.fullmatch(each) else {"expr": each} for each in parts.get_list("")]
        case "lines":
            return list(filter(None, map(str.strip, parts.get_raw("").split("\n"))))
        case "options":
            return parse_options(parts.get_raw(""))
        case "number":
            number = locale_input.parse(parts.get_text(""), "number")
            if isinstance(number, Decimal):
                return int(number) if number == int(number) else number
            return blank
        case "date":
            return serialization.to_plain(locale_input.parse(parts.get_text(""), "date"))
        case "choice" if isinstance(found.default, int):
            return parts.get_int("")
    text = parts.get_raw("") if setting.template else parts.get_text("")
    return text if text or setting.switch else blank


def _holds_list(draft: Draft, found: KeyedField) -> bool:
    source = draft.scope.find_source(tuple(found.key.split(".")))
    return source is not None and isinstance(source.type, expressions.ListOf)


def _read_condition(draft: Draft, owner: Owner, found: SettingField, parts: FormFields) -> Any:
    match parts.get_text("mode"):
        case "simple":
            simple = conditions.SimpleCondition(
                parts.get_text("subject"), parts.get_text("test"), parts.get_raw("operand")
            )
            return {"expr": conditions.to_source(simple, subject_types(draft, owner))}
        case "expression" if "expr" in parts:
            return {"expr": parts.get_text("expr")}
        case "expression":  # just chosen: it starts from what is there
            current = found.get_value(owner)
            return (
                {"expr": expressions.to_literal(current)}
                if isinstance(current, bool)
                else serialization.to_plain(current)
            )
        case mode:
            return mode == "always"


def _explain_refusal(draft: Draft, path: str, errors: list[FieldError]) -> str:
    for error in errors:
        if not error.path or join_path(*draft.locate(error.path)) == path or path.endswith(".name"):
            return error.message
    return f"{draft.describe(draft.locate(errors[0].path)[0])}: {errors[0].message}"
