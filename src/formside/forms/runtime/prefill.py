"""Takes first values from a form's link, such as `?amount=12.5&extras=cot&extras=desk`, for the controls that opt in.

A link is written once for users of every language, so its values are written as the API writes them.
"""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal

from formside.expressions import ExpressionError, ListOf, Value, from_json
from formside.forms.controls import Choice, EditableInput, Repeat
from formside.forms.controls.grid import Grid
from formside.forms.controls.inputs import MAX_LENGTH, Text
from formside.forms.controls.scales import PointInput
from formside.forms.controls.times import IsoInput
from formside.forms.runtime.interaction import FormRuntime
from formside.i18n import _

Parameters = Mapping[str, Sequence[str]]

_LANGUAGE_PARAMETER = "lang"
_NUMBER = re.compile(r"-?[0-9]{1,40}(\.[0-9]{1,40})?")
_BOOLEANS = dict.fromkeys(("true", "yes", "1"), True) | dict.fromkeys(("false", "no", "0"), False)


def enter_link_values(runtime: FormRuntime, link: Parameters) -> None:
    """Enter a link's values where the user has entered nothing, and note the controls whose values are no use."""
    definition, state = runtime.definition, runtime.form_state
    state.not_prefilled = []
    for name, control in definition.value_controls.items():
        if not (isinstance(control, EditableInput) and control.prefill and control.is_settable):
            continue
        if name == _LANGUAGE_PARAMETER or name in definition.office_controls:
            continue
        if not (repeat := definition.repeats.get(definition.placed[name].repeat or "")):
            _enter(runtime, control, name, link)
        elif not state.begun:  # or a reload would bring back the rows that the user has removed
            _enter_column(runtime, repeat, control, link.get(name, ()))
    for _control, each in runtime.evaluated.visible_inputs():
        field = runtime.field_name(each.placed.control.name, each.row)
        if field in state.prefilled and each.value and each.is_editable:
            state.left.add(field)  # so that a value which breaks a rule shows its error


def _enter_column(runtime: FormRuntime, repeat: Repeat, control: EditableInput, texts: Sequence[str]) -> None:
    """Give each of a parameter's values to a row of its own."""
    for number, text in enumerate(texts):
        rows = runtime.form_state.typed[repeat.name]
        if not (row_id := rows[number] if number < len(rows) else runtime.add_row(repeat.name)):
            runtime.form_state.not_prefilled.append(control.name)
            return
        _enter(runtime, control, f"{control.name}@{row_id}", {control.name: [text]})


def _enter(runtime: FormRuntime, control: EditableInput, field: str, link: Parameters) -> None:
    if runtime.form_state.is_entered_by_user(field):
        return
    try:
        if (value := from_json(_read_parameter(control, link), control.value_type)) in (None, []):
            return
        if not _can_show(control, value := control.normalize(value, computed=False)):
            raise ExpressionError(_("This is not valid."))
    except ExpressionError:
        runtime.form_state.not_prefilled.append(control.name)
    else:
        runtime.prefill(field, control.format_input(value))


def _read_parameter(control: EditableInput, link: Parameters) -> object:
    """Turn a control's parameters into JSON. A text that is not of the control's type stays a text."""
    if isinstance(control, Grid):
        return {row: texts[-1] for row in control.row_labels if (texts := link.get(f"{control.name}.{row}"))}
    if not (texts := [each.strip() for each in link.get(control.name, ()) if each.strip()]):
        return None
    match control.value_type, texts[-1]:
        case ListOf(), _:
            return texts
        case "number", text if _NUMBER.fullmatch(text):
            return Decimal(text)
        case "boolean", text:
            return _BOOLEANS.get(text.lower(), text)
    return " ".join(texts[-1].splitlines()) if isinstance(control, Text) else texts[-1]


def _can_show(control: EditableInput, value: Value) -> bool:
    """Whether a control's field can show a value. One that it cannot would be held where the user never sees it."""
    match control, value:
        case _, str() if len(value) > MAX_LENGTH:
            return False
        case Choice(), _:
            chosen = value if isinstance(value, list) else [value]
            return sum(not control.is_listed(each) for each in chosen) <= (control.other is not None)
        case Grid(), dict():
            return all(each in control.labels for each in value.values())
        case PointInput(), _:
            return value in control.points
        case IsoInput(), _:
            return control.read(value) is not None
    return True
