"""What the model is told about the form: the values that it may read, and the schema of those that it may fill.

It is not interface text, so it is not translated.
"""

from collections.abc import Mapping
from functools import cached_property

from formside.chat.proposals import targets
from formside.chat.proposals.targets import MAX_ROWS, FillTarget
from formside.forms.controls import Chat, Input, ValueControl
from formside.forms.controls.base import Schema, closed_object
from formside.forms.design import copilot_access
from formside.forms.runtime.control_state import ControlState
from formside.forms.runtime.evaluation import EvaluatedForm
from formside.tools.interface import PROPOSE_TOOL, Tool

MAX_SHOWN = 2000  # characters of one value

_PURPOSE = (
    "Propose values for the form's controls. With each value, quote the few words of the document, the case or the "
    "user's message that hold it, exactly as they are written. Leave out what you cannot find. "
    "The user decides what to accept."
)
_SEVERAL = "There are several documents, so give each name a list: one entry for each different value, or none."
_QUOTE: Schema = {"type": "string"}


class FormPrompt:
    def __init__(self, chat: Chat, evaluated: EvaluatedForm, *, has_several_documents: bool = False) -> None:
        self.has_several_documents = has_several_documents
        self.chat = chat
        self.evaluated = evaluated

    @cached_property
    def fillable(self) -> dict[str, FillTarget]:
        """The controls that the model may fill. A hidden one is among them, since another proposal may reveal it."""
        return {
            name: targets.make_target(control, self.evaluated)
            for name, control in copilot_access.fillable_controls(self.evaluated.definition).items()
            if name in self.chat.fill and not self.evaluated.control_state(name).read_only
        }

    @cached_property
    def values(self) -> str:
        """One line for each visible value that the model may read."""
        if not (readable := {*self.chat.read, *self.chat.fill}):
            return ""
        return "\n".join(
            self._describe_value(control, state)
            for state in self.evaluated.visible_states()
            if (control := self.evaluated.definition.value_controls.get(state.placed.control.name))
            and (state.placed.repeat or control.name) in readable
            and not (state.row and state.row.number >= MAX_ROWS)
        )

    @cached_property
    def tool(self) -> Tool | None:
        proposals = [
            closed_object({"control": {"type": "string", "enum": [name]}, "quote": _QUOTE, "value": target.schema})
            for name, target in self.fillable.items()
        ]
        schema = closed_object({"values": {"type": "array", "items": {"anyOf": proposals}}})
        return Tool(PROPOSE_TOOL, PROPOSE_TOOL, _PURPOSE, schema, is_read_only=True) if proposals else None

    @cached_property
    def whole_schema(self) -> Schema:
        """The schema of an answer with a place for each control. Given a free list, a small model skips and repeats."""
        places = {
            name: target.wrap_schema(
                closed_object({"quote": _QUOTE, "value": target.schema}), several=self.has_several_documents
            )
            for name, target in self.fillable.items()
        }
        return closed_object(places)

    @cached_property
    def task(self) -> str:
        """The prompt that goes with `whole_schema`, which many providers enforce without showing it to the model."""
        task = build_fill_task({name: target.description for name, target in self.fillable.items()})
        return f"{task} {_SEVERAL}" if self.has_several_documents else task

    def _describe_value(self, control: ValueControl, state: ControlState) -> str:
        if isinstance(control, Input):
            value = "(empty)" if state.value is None else control.describe_for_model(state.value)[:MAX_SHOWN]
        else:
            value = f"{len(state.given_rows)} rows"
        notes = {
            "Problem": self.evaluated.validate_control(state),
            "Help": None if state.row else targets.resolve_text(self.evaluated, control, "help"),
        }
        suffix = "".join(f" [{kind}: {note}]" for kind, note in notes.items() if note)
        label = targets.resolve_label(self.evaluated, control)
        return f"{label} ({state.path.removeprefix('controls.')}): {value}{suffix}"


def build_fill_task(descriptions: Mapping[str, str]) -> str:
    wanted = "\n".join(f"- {name}: {description}" for name, description in descriptions.items())
    return (
        f"Find these in the document:\n{wanted}\n\n"
        "Answer with one JSON object that has those names as keys. For each, quote the words that hold it, "
        "and give the value. Give null if the document does not have it."
    )
