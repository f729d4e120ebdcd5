"""Which of a submission's values came from the Copilot."""

from collections.abc import Iterable
from typing import Any

from formside import serialization
from formside.forms.design.copilot_access import find_row
from formside.forms.runtime.evaluation import EvaluatedForm
from formside.forms.runtime.form_states import AcceptedProposal
from formside.serialization import JsonStruct


class ValueProvenance(JsonStruct, frozen=True):
    """A submitted value that came from the Copilot."""

    control: str
    row: int | None  # from 0, for a row that is still as it was proposed
    verified: bool
    changed: bool  # by the user, after accepting it


def trace_provenance(evaluated: EvaluatedForm, accepted: Iterable[AcceptedProposal]) -> tuple[ValueProvenance, ...]:
    """Find which submitted values came from accepted proposals.

    Of several proposals for one control, the one that was submitted counts, or else the latest.
    """
    submitted = serialization.to_plain(evaluated.values())["controls"]
    found: dict[object, ValueProvenance] = {}
    for each in accepted:
        name = each.control
        if name not in submitted or not evaluated.control_state(name).visible:
            continue
        if isinstance(each.value, dict) and name in evaluated.definition.repeats:
            taken = {other.row for other in found.values() if other.control == name}
            free: list[dict[str, Any]] = [{} if at in taken else row for at, row in enumerate(submitted[name] or [])]
            row = find_row(each.value, free)
            found[name, len(found)] = ValueProvenance(name, row, each.verified, changed=row is None)
        elif submitted[name] == each.value or name not in found or found[name].changed:
            found[name] = ValueProvenance(name, None, each.verified, changed=submitted[name] != each.value)
    return tuple(found.values())
