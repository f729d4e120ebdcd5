"""What a form's rules have made of one control."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from formside.expressions import Value
from formside.forms.design.definition import PlacedControl


class RepeatRow(NamedTuple):
    repeat: str
    number: int  # from 0


@dataclass(slots=True)
class ControlState:
    """What the rules made of one control. A control in a repeat has a state for each row."""

    placed: PlacedControl
    row: RepeatRow | None
    visible: bool = False
    read_only: bool = False
    value: Value = None
    malformed: str | None = None  # what was given is not of the control's type
    failed: str | None = None  # one of its expressions could not be computed
    given_rows: list[dict[str, Any]] = field(default_factory=list)

    @property
    def is_editable(self) -> bool:
        return self.visible and not self.read_only

    @property
    def has_value(self) -> bool:
        return self.value is not None and self.value is not False

    @property
    def path(self) -> str:
        name = self.placed.control.name
        return f"controls.{self.row.repeat}[{self.row.number}].{name}" if self.row else f"controls.{name}"

    def reads_as(self, other: "ControlState") -> bool:
        """Whether no expression can tell the two apart. 1.0 equals 1.00, but is written differently."""
        own, others = ((each.visible, each.failed, len(each.given_rows), repr(each.value)) for each in (self, other))
        return own == others
