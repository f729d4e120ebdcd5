"""What the model is told about the form: the values that it may read, and the schema of those that it may fill.

It is not interface text, so it is not translated.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeAlias

from formside.expressions import ExpressionError, ListOf, as_text
from formside.forms.controls import Chat, Choice, EditableInput, Input, Repeat, Upload
from formside.forms.design import copilot_access
from formside.forms.design.definition import label_of
from formside.forms.runtime.evaluation import ControlState, EvaluatedForm
from formside.tools.interface import PROPOSE_TOOL, Tool

MAX_SHOWN = 2000  # characters of one value
MAX_ROWS = 50  # shown, or asked for at once

Schema: TypeAlias = dict[str, Any]

_PURPOSE = (
    "Propose values for the form's controls. With each value, quote the few words of the document, the case or the "
    "user's message that hold it, exactly as they are written. Leave out what you cannot find. "
    "The user decides what to accept."
)
_QUOTE: Schema = {"type": "string"}
_ISO_DATE = "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"


class FormPrompt:
    def __init__(self, chat: Chat, evaluated: EvaluatedForm) -> None:
        self.chat = chat
        self.evaluated = evaluated

    @cached_property
    def fillable(self) -> dict[str, EditableInput | Repeat]:
        """A hidden one is among them, since another proposal may reveal it."""
        every = copilot_access.fillable_controls(self.evaluated.definition)
        return {name: each for name, each in every.items() if name in self.chat.fill and not self._is_locked(name)}

    @cached_property
    def values(self) -> str:
        readable = {*self.chat.read, *self.chat.fill}
        cells = (
            cell
            for cell in self.evaluated.visible_states()
            if (cell.placed.repeat or cell.placed.control.name) in readable
        )
        return "\n".join(line for cell in cells for line in self._lines(cell)) if readable else ""

    @cached_property
    def tool(self) -> Tool | None:
        kinds = [
            _object(control={"type": "string", "enum": [name]}, quote=_QUOTE, value=self._schema(control))
            for name, control in self.fillable.items()
        ]
        schema = _object(values={"type": "array", "items": {"anyOf": kinds}})
        return Tool(PROPOSE_TOOL, PROPOSE_TOOL, _PURPOSE, schema, is_read_only=True) if kinds else None

    @cached_property
    def whole_schema(self) -> Schema:
        """The same proposals, with a place for each control. Given a free list, a small model skips and repeats."""

        def place(control: EditableInput | Repeat) -> Schema:
            found = _object(quote=_QUOTE, value=self._schema(control))
            if isinstance(control, Repeat):
                return {"type": "array", "items": found, "maxItems": min(control.max_rows, MAX_ROWS)}
            return _or_null(found)

        return _object(**{name: place(control) for name, control in self.fillable.items()})

    @cached_property
    def task(self) -> str:
        """Goes with `whole_schema`, which many providers enforce without showing it to the model."""
        return build_fill_task({name: self._describe(control) for name, control in self.fillable.items()})

    def label(self, control: Input | Repeat) -> str:
        return self._text(control, "label") or label_of(control)

    def _is_locked(self, name: str) -> bool:
        return self.evaluated.control_state(name).read_only

    def _text(self, control: Input | Repeat, attribute: str) -> str:
        with suppress(ExpressionError):
            return as_text(self.evaluated.resolve(control, attribute)) if hasattr(control, attribute) else ""
        return ""

    def _lines(self, cell: ControlState) -> Iterator[str]:
        control = cell.placed.control
        if not isinstance(control, Input | Repeat) or (cell.row and cell.row.number >= MAX_ROWS):
            return
        if isinstance(control, Repeat):
            value = f"{len(cell.given_rows)} rows"
        elif cell.value is None:
            value = "(empty)"
        else:
            value = "(a file)" if isinstance(control, Upload) else as_text(cell.value)[:MAX_SHOWN]
        notes = {
            "Problem": self.evaluated.validate_control(cell),
            "Help": None if cell.row else self._text(control, "help"),
        }
        said = "".join(f" [{kind}: {note}]" for kind, note in notes.items() if note)
        yield f"{self.label(control)} ({cell.path.removeprefix('controls.')}): {value}{said}"

    def _describe(self, control: EditableInput | Repeat) -> str:
        label = self.label(control)
        if isinstance(control, Repeat):
            cells = "; ".join(
                f"{each.name}: {self._describe(each)}" for each in copilot_access.fillable_columns(control)
            )
            return f"{label}, one entry for each row, whose value has: {cells}"
        hints = [self._text(control, "help"), getattr(control, "unit", None)]
        if isinstance(control, Choice):
            listed = (value if value == shown else f"{value} = {shown}" for value, shown in control.labels.items())
            hints.append(f"options: {', '.join(listed)}")
        if control.value_type == "date":
            hints.append("as YYYY-MM-DD")
        return f"{label} ({'; '.join(filter(None, hints))})" if any(hints) else label

    def _schema(self, control: EditableInput | Repeat) -> Schema:
        if isinstance(control, Repeat):
            cells = {each.name: _or_null(self._schema(each)) for each in copilot_access.fillable_columns(control)}
            return _object(**cells) | {"description": f"One row to add to: {self.label(control)}"}
        schema: Schema = {"type": control.value_type}
        if isinstance(control, Choice):
            one = {"type": "string", "enum": list(control.labels)}
            schema = {"type": "array", "items": one} if isinstance(control.value_type, ListOf) else one
        elif control.value_type == "date":
            schema = {"type": "string", "pattern": _ISO_DATE}
        return schema | {"description": self._describe(control)}


def build_fill_task(descriptions: Mapping[str, str]) -> str:
    wanted = "\n".join(f"- {name}: {description}" for name, description in descriptions.items())
    return (
        f"Find these in the document:\n{wanted}\n\n"
        "Answer with one JSON object that has those names as keys. For each, quote the words that hold it, "
        "and give the value. Give null if the document does not have it."
    )


def _object(**properties: Schema) -> Schema:
    """Closed, and with nothing optional, as strict providers demand."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _or_null(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}
