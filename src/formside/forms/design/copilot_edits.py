"""The edits that the designer's Copilot can ask for, each made with those that a person's buttons use.

They name controls and never positions, so they can be made again on a draft that has changed.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypeVar

from msgspec import structs

from formside import serialization
from formside.forms.controls import KINDS, AnyControl, Container
from formside.forms.design import edits
from formside.forms.design.definition import Definition, Variable, label_of, walk
from formside.forms.design.edits import Slot
from formside.forms.design.review_steps import ReviewStep
from formside.forms.property_schema import setting_fields
from formside.i18n import _
from formside.problems import Conflict, FieldError, Invalid, NotFound, Problem, raise_if_errors
from formside.serialization import JsonStruct, Name

Operation = Literal[
    "add", "change", "move", "remove", "setForm", "setVariable", "removeVariable", "setStep", "removeStep"
]

_Owner = TypeVar("_Owner", bound=JsonStruct)


class CopilotEdit(JsonStruct, frozen=True, omit_defaults=True):
    op: Operation
    name: Name | None = None  # of a control, a variable or a step
    kind: str | None = None
    settings: dict[str, Any] = {}  # by their JSON names. None restores a default
    inside: Name | None = None
    before: Name | None = None
    after: Name | None = None


def apply_all(definition: Definition, wanted: Iterable[CopilotEdit]) -> Definition:
    """Make the edits in order, or raise `Invalid` with an error for each that cannot be made.

    The result is not validated, so an expression may name a control that a later edit adds.
    """
    edited, errors = definition, list[FieldError]()
    for edit in wanted:
        try:
            edited = _apply(edited, edit)
        except Problem as problem:
            causes = problem.errors or [FieldError("", problem.detail)]
            errors += (FieldError(".".join(filter(None, [edit.name, each.path])), each.message) for each in causes)
    raise_if_errors(errors)
    if kept := {each: id for each, id in (definition.ids or {}).items() if each in edited.value_ids}:
        edited = structs.replace(edited, ids=kept)  # what is removed and added again is still the same
    return edits.assign_new_ids(definition, edited)


def _apply(definition: Definition, edit: CopilotEdit) -> Definition:
    if edit.op == "setForm":
        return _with_settings(definition, edit.settings)
    if not (name := edit.name):
        raise Invalid(FieldError("name", _("This is required.")))
    variables, steps = list(definition.variable), [step.name for step in definition.review]
    match edit.op:
        case "add":
            return _add(definition, name, edit)
        case "change":
            return _change(definition, name, edit)
        case "move":
            slot = _find_slot(edits.take_out(definition, name), edit)
            return edits.move(definition, name, slot or Slot(None, len(definition.controls)))
        case "remove":
            return edits.remove(definition, name)
        case "setVariable":
            variable = _with_settings(definition.variable.get(name, Variable(name)), edit.settings)
            if name in variables:
                return edits.change_variable(definition, variables.index(name), variable)
            return structs.replace(definition, variables=(*definition.variables, variable))
        case "removeVariable":
            return edits.remove_variable(definition, _find_position(variables, name))
        case "setStep":
            return _set_step(definition, name, edit)
        case "removeStep":
            return edits.change_review_step(definition, _find_position(steps, name))


def _add(definition: Definition, name: str, edit: CopilotEdit) -> Definition:
    given = {key: value for key, value in edit.settings.items() if value is not None}
    control: AnyControl = serialization.parse(given | {"kind": edit.kind, "name": name}, AnyControl)
    for taken in (each.control.name for each in walk([control]) if each.control.name in definition.placed):
        raise Conflict(_("The name “%(name)s” is already in use.", name=taken))
    if slot := _find_slot(definition, edit):
        return edits.insert(definition, control, slot)
    if edits.is_first_page(definition, control) and isinstance(control, Container) and control.controls:
        return edits.insert(definition, control, Slot(None, len(definition.controls)))  # it has its own contents
    return edits.add(definition, control, None)


def _change(definition: Definition, name: str, edit: CopilotEdit) -> Definition:
    control = edits.get(definition, name)
    if edit.kind not in (None, control.kind):
        control = _with_kind(control, str(edit.kind))
    changed = edits.change(definition, name, _with_settings(control, edit.settings))
    is_placed = edit.inside or edit.before or edit.after
    return _apply(changed, structs.replace(edit, op="move")) if is_placed else changed


def _with_kind(control: AnyControl, kind: str) -> AnyControl:
    """Turn a control into another kind, with the settings that both have."""
    if kind not in KINDS:
        raise NotFound(_("There is no such kind of control."))
    if isinstance(control, Container) != issubclass(KINDS[kind], Container):
        raise Conflict(_("“%(label)s” cannot become this kind of control.", label=label_of(control)))
    shared = {each.encode_name for each in structs.fields(KINDS[kind])}
    kept = {key: value for key, value in list_own_settings(control).items() if key in shared}
    turned: AnyControl = serialization.parse(kept | {"kind": kind, "name": control.name}, AnyControl)
    return structs.replace(turned, controls=control.controls) if isinstance(control, Container) else turned


def _set_step(definition: Definition, name: str, edit: CopilotEdit) -> Definition:
    names = [step.name for step in definition.review]
    if name not in names:
        definition = edits.change_review_step(edits.add_review_step(definition), len(names), ReviewStep(name=name))
        names.append(name)
    at = names.index(name)
    definition = edits.change_review_step(definition, at, _with_settings(definition.review[at], edit.settings))
    if neighbour := edit.before or edit.after:
        steps = list(definition.review)
        step, _name = steps.pop(at), names.pop(at)
        steps.insert(_find_position(names, neighbour) + (not edit.before), step)
        return structs.replace(definition, review=tuple(steps))
    return definition


def list_own_settings(owner: JsonStruct) -> dict[str, Any]:
    """List the settings that differ from their defaults, as JSON, without the name."""
    fields = (each for each in setting_fields(type(owner)).values() if "." not in each.key and each.key != "name")
    return {
        each.key: serialization.to_plain(value) for each in fields if (value := each.get_value(owner)) != each.default
    }


def _with_settings(owner: _Owner, settings: Mapping[str, Any]) -> _Owner:
    """Change some settings. A name stays, since submissions are stored under it."""
    fields = {each.key: each for each in setting_fields(type(owner)).values() if "." not in each.key}
    refused = (key for key in settings if key not in fields or key == "name")
    raise_if_errors(FieldError(key, _("There is no such setting that the Copilot can change.")) for key in refused)
    plain = {key: value for key, value in (list_own_settings(owner) | dict(settings)).items() if value is not None}
    plain |= {key: getattr(owner, key) for key in ("kind", "name") if hasattr(owner, key)}
    parsed = serialization.parse(plain, type(owner))
    return structs.replace(owner, **{fields[key].attribute: fields[key].get_value(parsed) for key in settings})


def _find_slot(definition: Definition, edit: CopilotEdit) -> Slot | None:
    if neighbour := edit.before or edit.after:
        parent, position = edits.find_slot(definition, neighbour)
        return Slot(parent, position + (not edit.before))
    if edit.inside:
        return Slot(edit.inside, len(getattr(edits.get(definition, edit.inside), "controls", ())))
    return None


def _find_position(names: list[str], name: str) -> int:
    if name not in names:
        raise NotFound(_("There is no “%(name)s”.", name=name))
    return names.index(name)
