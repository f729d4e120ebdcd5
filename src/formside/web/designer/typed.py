"""Takes what was typed into the panel into the draft. What cannot be taken stays in its field, marked unsaved."""

from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

from msgspec import NODEFAULT, structs

from formside import expressions, shapes
from formside.expressions import ExpressionError, Type
from formside.forms import edits, notation
from formside.forms.controls import Chat, Choice
from formside.forms.definition import Action, Definition, Variable
from formside.forms.saved_checks import Check, Expectation
from formside.forms.settings import Field, Keyed, Setting, field_at
from formside.i18n import _
from formside.problems import Fault, Invalid
from formside.shapes import join_path
from formside.web.designer import conditions, toolsets
from formside.web.designer.draft import Draft, Owner, index_of
from formside.web.designer.tailoring import followed_up, tailored
from formside.web.fields import Fields

_CHILDREN = ("controls", "variables", "actions")


@dataclass
class Typed:
    """By the path of each setting."""

    parts: dict[str, Fields] = field(default_factory=dict)  # the plain value is the part ""
    unsaved: dict[str, str] = field(default_factory=dict)  # with the reason


def take(draft: Draft, fields: Fields) -> tuple[Draft, Typed]:
    typed = Typed()
    for name, texts in fields.under("set.").items():
        path, _colon, part = name.partition(":")
        typed.parts.setdefault(path, Fields())[part] = texts
    try:  # together first, as a new minimum may only make sense with its new maximum
        return _with(draft, typed.parts), typed
    except Invalid:
        pass
    for path, parts in typed.parts.items():
        try:
            draft = _with(draft, {path: parts})
        except Invalid as refusal:
            typed.unsaved[path] = _reason(draft, path, refusal.faults)
    return draft, typed


def subject_types(draft: Draft, owner: Owner) -> dict[str, Type]:
    """What a condition of this owner can be about."""
    repeat = draft.repeat_of(owner)
    return {expressions.spell(each.reference): each.type_within(repeat) for each in draft.scope.sources.values()}


def _with(draft: Draft, typed: dict[str, Fields]) -> Draft:
    current = draft
    # A new name, which a label can bring, goes last, to rewrite the expressions that were typed with the old one.
    for path, parts in sorted(typed.items(), key=lambda item: (item[0].endswith(".name"), item[0].endswith(".label"))):
        owner_path, key = current.locate(path)
        owner = current.owners[owner_path]
        found = field_at(owner, key)
        if found and (setting := tailored(current, owner, found)):
            try:
                value = _read(current, owner, found, setting, parts)
            except ExpressionError as error:
                raise Invalid(Fault(path, str(error))) from None
            parsed = found.put(owner, value) if isinstance(found, Keyed) else _parsed(owner, owner_path, key, value)
            changed = followed_up(current, owner, parsed)
            current = replace(draft, definition=_replaced(current, owner_path, changed))
    return draft if current is draft else draft.edited(current.definition)


def _parsed(owner: Owner, path: str, key: str, value: object) -> Owner:
    children = {name: getattr(owner, name) for name in _CHILDREN if isinstance(getattr(owner, name, None), tuple)}
    plain = shapes.to_plain(structs.replace(owner, **dict.fromkeys(children, ())))
    part, _dot, name = key.rpartition(".")
    (plain[part] if part else plain)[name] = value
    return structs.replace(shapes.parse(plain, type(owner), path), **children)


def _replaced(draft: Draft, path: str, changed: Owner) -> Definition:
    match changed:
        case Definition():
            return changed
        case Variable():
            return edits.change_variable(draft.definition, index_of(path), changed)
        case Action():
            return edits.change_action(draft.definition, index_of(path), changed)
        case Check():
            return edits.change_check(draft.definition, index_of(path), changed)
        case Expectation():
            index = index_of(path.partition(".")[0])
            expect = list(draft.definition.checks[index].expect)
            expect[index_of(path)] = changed
            return edits.with_expectations(draft.definition, index, expect)
    name = next(placed.control.name for placed in draft.definition.outline if placed.path == path)
    return edits.change(draft.definition, name, changed)


def _read(draft: Draft, owner: Owner, found: Field, setting: Setting, parts: Fields) -> Any:
    """The JSON value of a setting's fields."""
    blank = "" if found.default is NODEFAULT else shapes.to_plain(found.default)
    if setting.switch and not parts.flag("on"):
        return None
    if setting.widget == "condition":
        return _condition(draft, owner, found, parts)
    if setting.widget == "servers" and isinstance(owner, Chat):
        return shapes.to_plain(toolsets.posted(owner.mcp_servers, parts))
    if setting.part:  # a switch, or a choice of its kind
        kind = {"kind": parts.text("")} if "kind" in setting.part.__struct_fields__ else {}
        return (shapes.to_plain(found.of(owner)) or {}) | kind if parts.text("") else None
    if source := parts.text("expr"):
        return {"expr": source}
    if "expr" in parts and not ("" in parts or parts.flag("fixed") or setting.widget == "expression"):
        raise ExpressionError(_("Write an expression, or choose “Use a fixed value” under { }."))
    if "" not in parts:  # it was just switched on, or its expression was taken away
        return _(setting.starts_as) if setting.switch else blank
    match setting.widget:
        case "switch":
            return parts.flag("")
        case "yesNo":
            return {"true": True, "false": False}.get(parts.text(""))
        case "keys":
            return parts.ticked("")
        case "lines":
            lines = filter(None, map(str.strip, parts.raw("").split("\n")))
            return [_option(line) if isinstance(owner, Choice) else line for line in lines]
        case "number":
            number = notation.read(parts.text(""), "number")
            if isinstance(number, Decimal):
                return int(number) if number == int(number) else number
            return blank
        case "date":
            return shapes.to_plain(notation.read(parts.text(""), "date"))
        case "choice" if isinstance(found.default, int):
            return parts.whole("")
    text = parts.raw("") if setting.template else parts.text("")
    return text if text or setting.switch else blank


def _condition(draft: Draft, owner: Owner, found: Field, parts: Fields) -> Any:
    match parts.text("mode"):
        case "simple":
            simple = conditions.Simple(parts.text("subject"), parts.text("test"), parts.raw("operand"))
            return {"expr": conditions.to_source(simple, subject_types(draft, owner))}
        case "expression" if "expr" in parts:
            return {"expr": parts.text("expr")}
        case "expression":  # just chosen: it starts from what is there
            current = found.of(owner)
            return {"expr": expressions.to_literal(current)} if isinstance(current, bool) else shapes.to_plain(current)
        case mode:
            return mode == "always"


def _option(line: str) -> object:
    value, equals, label = line.partition(" = ")
    return {"value": value.strip(), "label": label.strip()} if equals else line


def _reason(draft: Draft, path: str, faults: list[Fault]) -> str:
    for fault in faults:
        if not fault.path or join_path(*draft.locate(fault.path)) == path or path.endswith(".name"):
            return fault.message
    return f"{draft.describe(draft.locate(faults[0].path)[0])}: {faults[0].message}"
