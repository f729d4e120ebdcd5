"""The two things that a proposal can do: set a control's value, or add a row to a repeat.

What differs from one kind of input to the next is said by the control itself.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeAlias

from formside import serialization
from formside.expressions import ExpressionError, Value, as_text
from formside.forms.controls import EditableInput, Repeat, ValueControl
from formside.forms.controls.base import Schema, closed_object, nullable
from formside.forms.design import copilot_access
from formside.forms.design.definition import label_of
from formside.forms.runtime.control_state import ControlState, RepeatRow
from formside.forms.runtime.evaluation import EvaluatedForm
from formside.i18n import _

MAX_ROWS = 50  # shown to the model, or asked for at once
MAX_RIVALS = 5  # values for one control, from files that disagree


class ValueTarget:
    def __init__(self, control: EditableInput, evaluated: EvaluatedForm) -> None:
        self.control = control
        self.label = resolve_label(evaluated, control)
        self._evaluated = evaluated

    @property
    def description(self) -> str:
        hints = [resolve_text(self._evaluated, self.control, "help"), *self.control.proposal_hints]
        return f"{self.label} ({'; '.join(filter(None, hints))})" if any(hints) else self.label

    @property
    def schema(self) -> Schema:
        return self.control.proposal_schema | {"description": self.description}

    def wrap_schema(self, proposal: Schema, *, several: bool) -> Schema:
        """Give the schema of this control's place in an answer that covers the whole form, from one file or several."""
        return {"type": "array", "items": proposal, "maxItems": MAX_RIVALS} if several else nullable(proposal)

    def split(self, raw: object) -> list[object]:
        return [raw]

    def parse(self, raw: object) -> Value:
        """Read what the model wrote. Raises `ExpressionError`."""
        return None if raw is None else self.control.parse_proposal(raw)

    def get_replacement_key(self, position: int) -> str | int:
        """Give a key under which a later proposal replaces an earlier one."""
        return self.control.name

    def enter(self, value: Value, controls: dict[str, Any]) -> RepeatRow | None:
        """Put a value among the form's `controls`, and give the row that it became."""
        controls[self.control.name] = value
        return None

    def list_parts(self, value: Any) -> Iterator[tuple[EditableInput, Value]]:
        yield self.control, value

    def display(self, value: Value) -> str:
        return self.control.display(value)

    def display_replaced(self) -> str:
        return self.display(self._evaluated.control_state(self.control.name).value)

    def count_held(self, value: Value) -> int:
        """Count how often the form has this value already."""
        return int(self._evaluated.control_state(self.control.name).value == value)


class GridTarget(ValueTarget):
    """A grid, in which a proposal leaves alone the questions that it does not answer."""

    @property
    def _held(self) -> dict[str, Value]:
        held = self._evaluated.control_state(self.control.name).value
        return held if isinstance(held, dict) else {}

    def parse(self, raw: object) -> Value:
        answers = super().parse(raw)
        return self.control.normalize(self._held | answers, computed=False) if isinstance(answers, dict) else None

    def list_parts(self, value: Any) -> Iterator[tuple[EditableInput, Value]]:
        yield self.control, {key: each for key, each in value.items() if self._held.get(key) != each} or value


class RowTarget:
    def __init__(self, repeat: Repeat, evaluated: EvaluatedForm) -> None:
        self.label = resolve_label(evaluated, repeat)
        self._repeat = repeat
        self._rows = evaluated.control_state(repeat.name).given_rows
        self._columns = {each.name: ValueTarget(each, evaluated) for each in repeat.fillable_columns}
        self._file_columns = [each.name for each in repeat.columns if each.is_default_source]

    @property
    def description(self) -> str:
        columns = "; ".join(f"{name}: {column.description}" for name, column in self._columns.items())
        unit = "document" if self._file_columns else "row"
        return f"{self.label}, one entry for each {unit}, whose value has: {columns}"

    @property
    def schema(self) -> Schema:
        columns = {name: nullable(column.schema) for name, column in self._columns.items()}
        return closed_object(columns) | {"description": f"One row to add to: {self.label}"}

    def wrap_schema(self, proposal: Schema, *, several: bool) -> Schema:
        return {"type": "array", "items": proposal, "maxItems": min(self._repeat.max_rows, MAX_ROWS)}

    def split(self, raw: object) -> list[object]:
        return raw if isinstance(raw, list) else [raw]

    def parse(self, raw: object) -> Value:
        if not isinstance(raw, dict | None) or (raw and raw.keys() - self._columns.keys()):
            raise ExpressionError(_("Expected a row with some of these: %(names)s.", names=", ".join(self._columns)))
        row = {name: column.parse((raw or {}).get(name)) for name, column in self._columns.items()}
        return {name: value for name, value in row.items() if value is not None} or None

    def get_replacement_key(self, position: int) -> str | int:
        """Give each row a key of its own, since an invoice can have the same line twice."""
        return position

    def enter(self, value: Value, controls: dict[str, Any]) -> RepeatRow | None:
        """Add a row to the repeat among `controls`. Raises `ExpressionError` if the repeat is full."""
        # A row with a file is left out, since a proposal that comes from its file takes no further room.
        others = [row for row in self._rows if not any(map(row.get, self._file_columns))]
        rows = controls.setdefault(self._repeat.name, copilot_access.drop_blank_rows(others))
        if len(rows) == self._repeat.max_rows:
            raise ExpressionError(self._repeat.describe_row_limit())
        rows.append(value)
        return RepeatRow(self._repeat.name, len(rows) - 1)

    def list_parts(self, value: Any) -> Iterator[tuple[EditableInput, Value]]:
        return ((column.control, value[name]) for name, column in self._columns.items() if name in value)

    def display(self, value: Any) -> str:
        filled = ((column, value[name]) for name, column in self._columns.items() if name in value)
        return " · ".join(f"{column.label}: {column.display(each)}" for column, each in filled)

    def display_replaced(self) -> str:
        return ""

    def count_held(self, value: Value) -> int:
        return copilot_access.count_rows(serialization.to_plain(value), serialization.to_plain(self._rows))


FillTarget: TypeAlias = ValueTarget | RowTarget


def make_target(control: ValueControl, evaluated: EvaluatedForm) -> FillTarget:
    if isinstance(control, Repeat):
        return RowTarget(control, evaluated)
    assert isinstance(control, EditableInput)
    return (GridTarget if control.parts else ValueTarget)(control, evaluated)


def list_states(evaluated: EvaluatedForm, name: str, value: Any, row: RepeatRow | None) -> list[ControlState]:
    """List the states of the controls that a proposed value was entered into."""
    own = evaluated.control_state(name)
    return [evaluated.control_state(column, row) for column in value] if row and own.visible else [own]


def resolve_label(evaluated: EvaluatedForm, control: ValueControl) -> str:
    return resolve_text(evaluated, control, "label") or label_of(control)


def resolve_text(evaluated: EvaluatedForm, control: ValueControl, attribute: str) -> str:
    """Give a setting's text, or nothing if the control lacks it or it cannot be computed."""
    with suppress(ExpressionError):
        return as_text(evaluated.resolve(control, attribute)) if hasattr(control, attribute) else ""
    return ""
