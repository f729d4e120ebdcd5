"""Which of a submission's values came from the Copilot."""

from collections.abc import Iterable
from typing import Any

from formside import shapes
from formside.forms.controls import Repeat
from formside.forms.copilot import position_of
from formside.forms.sheet import Sheet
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


def credited(sheet: Sheet, accepted: Iterable[Accepted]) -> tuple[Credit, ...]:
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
