"""The controls that a chat may read and fill. A repeat counts as one control."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from formside.forms.controls import EditableInput, Input, Repeat
from formside.forms.design.definition import Definition, walk
from formside.i18n import _
from formside.problems import FieldError


def readable_controls(definition: Definition) -> dict[str, Input | Repeat]:
    outside_rows = (placed.control for placed in definition.outline if not placed.repeat)
    return {control.name: control for control in outside_rows if isinstance(control, Input | Repeat)}


def fillable_controls(definition: Definition) -> dict[str, EditableInput | Repeat]:
    return {
        name: control
        for name, control in readable_controls(definition).items()
        if isinstance(control, Repeat) or (isinstance(control, EditableInput) and not control.is_calculated)
    }


def fillable_columns(repeat: Repeat) -> list[EditableInput]:
    """What can be filled in a row."""
    inside = (placed.control for placed in walk(repeat.controls))
    return [
        each
        for each in inside
        if isinstance(each, EditableInput) and not each.is_calculated and each.read_only is not True
    ]


def drop_blank_rows(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Without the blank rows, which proposed ones replace."""
    return [row for row in rows if any(state is not None and state is not False for state in row.values())]


def find_row(row: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> int | None:
    """The last of the rows that has all this one's values."""
    same = [at for at, each in enumerate(rows) if all(each.get(name) == value for name, value in row.items())]
    return same[-1] if same else None


def validate(definition: Definition) -> Iterator[FieldError]:
    for chat in definition.chats:
        for key, names, allowed in (("read", chat.read, readable_controls), ("fill", chat.fill, fillable_controls)):
            known = allowed(definition) if names else {}
            for index, name in enumerate(names):
                if name not in known:
                    yield FieldError(f"{definition.placed[chat.name].path}.{key}[{index}]", _why_not(definition, name))


def _why_not(definition: Definition, name: str) -> str:
    placed = definition.placed.get(name)
    if not (placed and isinstance(placed.control, Input)):
        return _("The form has no input “%(name)s”.", name=name)
    if placed.repeat:
        return _("“%(name)s” cannot be in a repeat while the Copilot reads or fills it on its own.", name=name)
    return _("“%(name)s” cannot be calculated, or a file, while the Copilot may fill it.", name=name)
