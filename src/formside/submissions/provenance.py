"""Which of a submission's values came from the Copilot."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from msgspec import structs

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
    present = [each for each in accepted if each.control in submitted and evaluated.control_state(each.control).visible]
    found: dict[str, list[ValueProvenance]] = {}
    for name in dict.fromkeys(each.control for each in present):
        own = [_check_document(evaluated, each) for each in present if each.control == name]
        if name in evaluated.definition.repeats:
            found[name] = _trace_rows([each for each in own if isinstance(each.value, dict)], submitted[name] or [])
        else:
            last = ([each for each in own if each.value == submitted[name]] or own)[-1]
            found[name] = [ValueProvenance(name, None, last.verified, changed=last.value != submitted[name])]
    return tuple(chain(*found.values()))


def _check_document(evaluated: EvaluatedForm, accepted: AcceptedProposal) -> AcceptedProposal:
    """A value is no longer verified once the form's file in which it was found has been replaced or removed."""
    is_gone = accepted.document_control in evaluated.given and not evaluated.find_holder(accepted.document or "")
    return structs.replace(accepted, verified=False) if is_gone else accepted


def _trace_rows(accepted: list[AcceptedProposal], rows: list[dict[str, Any]]) -> list[ValueProvenance]:
    """A page knows which row each proposal became. A program's rows are told by their values."""
    intact, changed = [], []
    free = list(rows)
    for each in accepted:
        candidates = [row if each.row in (at, None) else {} for at, row in enumerate(free)]
        if (position := find_row(each.value, candidates)) is None:
            changed.append(ValueProvenance(each.control, None, each.verified, changed=True))
        else:
            free[position] = {}
            intact.append(ValueProvenance(each.control, position, each.verified, changed=False))
    return intact + changed[: len(rows) - len(intact)]  # any more have been deleted
