"""Where a submission's values come from: which from the Copilot, and what its files say of them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Literal

from msgspec import structs

from formside import serialization
from formside.forms.design.copilot_access import find_row, find_row_of_file
from formside.forms.runtime.evaluation import EvaluatedForm
from formside.forms.runtime.form_states import AcceptedProposal, PageBox
from formside.serialization import JsonStruct

# The strongest comes first.
# confirmed: the file shows the value to be this control's.
# changed: the Copilot read another value there, which the submitter accepted and then changed.
# differs: the finder is sure of another value.
# found: the value stands somewhere in the file.
EvidenceKind = Literal["confirmed", "changed", "differs", "found"]


class ValueProvenance(JsonStruct, frozen=True):
    """A submitted value that came from the Copilot."""

    control: str
    row: int | None  # from 0, for a row that is still as it was proposed
    verified: bool
    changed: bool  # by the user, after accepting it


class ProposedValue(JsonStruct, frozen=True):
    """What the Copilot read in a file for one control, or for one cell of a row, and the submitter accepted."""

    path: str  # such as controls.lines[0].amount
    value: Any
    page: int
    box: PageBox | None
    repeat: str | None = None


class ValueEvidence(JsonStruct, frozen=True):
    """A place in a file that bears on a submitted value."""

    path: str
    kind: EvidenceKind
    document: str
    page: int
    box: PageBox | None
    quote: str  # the file's own words

    @property
    def needs_check(self) -> bool:
        return self.kind in ("changed", "differs")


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


def list_proposed_values(
    evaluated: EvaluatedForm, accepted: Iterable[AcceptedProposal]
) -> dict[str, list[ProposedValue]]:
    """List what was accepted from each of the submitted files, by its id. Proposals count as in `trace_provenance`."""
    submitted = serialization.to_plain(evaluated.values())["controls"]
    held = {document_id for _path, document_id in evaluated.list_documents()}
    from_files = [each for each in accepted if each.verified and each.document in held and each.control in submitted]
    latest = {
        value.path: (str(each.document), value)
        for each in sorted(from_files, key=lambda each: each.value == submitted[each.control])
        for value in _split_into_values(
            each, submitted[each.control], is_row=each.control in evaluated.definition.repeats
        )
    }
    proposed = defaultdict(list)
    for document_id, value in latest.values():
        proposed[document_id].append(value)
    return dict(proposed)


def _split_into_values(accepted: AcceptedProposal, submitted: Any, *, is_row: bool) -> Iterator[ProposedValue]:
    name, place = accepted.control, (accepted.page or 1, accepted.box)
    if not (is_row and isinstance(accepted.value, dict)):
        yield ProposedValue(f"controls.{name}", accepted.value, *place)
        return
    rows = submitted or []
    candidates = accepted.row, find_row_of_file(accepted.document, rows), find_row(accepted.value, rows)
    if (at := next((each for each in candidates if each is not None), None)) is not None:
        for column, value in accepted.value.items():
            yield ProposedValue(f"controls.{name}[{at}].{column}", value, *place, repeat=name)


def _check_document(evaluated: EvaluatedForm, accepted: AcceptedProposal) -> AcceptedProposal:
    """Mark a proposal as unverified if the file in which it was found has been replaced or removed."""
    is_gone = accepted.document_control in evaluated.given and not evaluated.find_holder(accepted.document or "")
    return structs.replace(accepted, verified=False) if is_gone else accepted


def _trace_rows(accepted: list[AcceptedProposal], rows: list[dict[str, Any]]) -> list[ValueProvenance]:
    """Match accepted rows to submitted ones: by position where a page has noted that, or else by their values."""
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
