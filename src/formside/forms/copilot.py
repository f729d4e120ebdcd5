"""The controls that a chat may read and fill, and the values that came from it. A repeat counts as one control."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from formside import shapes
from formside.forms.controls import Entry, Input, Repeat
from formside.forms.definition import Definition, walk
from formside.forms.sheet import Sheet
from formside.i18n import _
from formside.problems import Fault
from formside.shapes import Shape


class Accepted(Shape, frozen=True):
    """A proposal that the user took into the form."""

    control: str
    value: Any  # for a repeat, one row
    verified: bool


class Credit(Shape, frozen=True):
    """A submitted value that came from the Copilot."""

    control: str
    row: int | None  # from 0, for a row that is still as it was proposed
    verified: bool
    changed: bool  # by the user, after accepting it


def credits(sheet: Sheet, accepted: Iterable[Accepted]) -> tuple[Credit, ...]:
    """Of several proposals for one control, the one that was submitted counts, or else the latest."""
    submitted = shapes.to_plain(sheet.values())["controls"]
    found: dict[object, Credit] = {}
    for each in accepted:
        name = each.control
        if name not in submitted or not sheet.cell(name).visible:
            continue
        if isinstance(each.value, dict) and isinstance(sheet.definition.find(name), Repeat):
            taken = {credit.row for credit in found.values() if credit.control == name}
            free: list[dict[str, Any]] = [{} if at in taken else row for at, row in enumerate(submitted[name] or [])]
            row = position_of(each.value, free)
            found[name, len(found)] = Credit(name, row, each.verified, changed=row is None)
        elif submitted[name] == each.value or name not in found or found[name].changed:
            found[name] = Credit(name, None, each.verified, changed=submitted[name] != each.value)
    return tuple(found.values())


def readable(definition: Definition) -> dict[str, Input | Repeat]:
    outside_rows = (placed.control for placed in definition.outline if not placed.repeat)
    return {control.name: control for control in outside_rows if isinstance(control, Input | Repeat)}


def fillable(definition: Definition) -> dict[str, Entry | Repeat]:
    return {
        name: control
        for name, control in readable(definition).items()
        if isinstance(control, Repeat) or (isinstance(control, Entry) and not control.is_calculated)
    }


def columns(repeat: Repeat) -> list[Entry]:
    """What can be filled in a row."""
    inside = (placed.control for placed in walk(repeat.controls))
    return [
        each for each in inside if isinstance(each, Entry) and not each.is_calculated and each.read_only is not True
    ]


def begun(rows: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """Without the blank rows, which proposed ones replace."""
    return [row for row in rows if any(cell is not None and cell is not False for cell in row.values())]


def position_of(row: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> int | None:
    """The last of the rows that has all this one's values."""
    same = [at for at, each in enumerate(rows) if all(each.get(name) == value for name, value in row.items())]
    return same[-1] if same else None


def faults(definition: Definition) -> Iterator[Fault]:
    for chat in definition.chats:
        for key, names, allowed in (("read", chat.read, readable), ("fill", chat.fill, fillable)):
            known = allowed(definition) if names else {}
            for index, name in enumerate(names):
                if name not in known:
                    yield Fault(f"{definition.placed[chat.name].path}.{key}[{index}]", _why_not(definition, name))


def _why_not(definition: Definition, name: str) -> str:
    placed = definition.placed.get(name)
    if not (placed and isinstance(placed.control, Input)):
        return _("The form has no input “%(name)s”.", name=name)
    if placed.repeat:
        return _("“%(name)s” cannot be in a repeat while the Copilot reads or fills it on its own.", name=name)
    return _("“%(name)s” cannot be calculated, or a file, while the Copilot may fill it.", name=name)
