"""Puts accepted proposals into a half-filled form, and keeps track of them until it is submitted.

A proposed row is followed by its id, so it keeps its mark when it is edited, and takes it along when it is removed.
"""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, TypeAlias

from msgspec import structs

from formside.forms.design.copilot_access import count_rows, find_row, find_row_of_file
from formside.forms.runtime.form_states import AcceptedProposal
from formside.forms.runtime.interaction import FormRuntime

Cells: TypeAlias = Mapping[str, Any]


def accept(runtime: FormRuntime, conversation_id: str, proposal: AcceptedProposal) -> None:
    if repeat := runtime.definition.repeats.get(proposal.control):
        proposal = structs.replace(proposal, row_id=runtime.append_row(repeat, proposal.value))
    else:
        runtime.enter_values({proposal.control: proposal.value})
    runtime.form_state.accepted.setdefault(conversation_id, []).append(proposal)


def take_back(runtime: FormRuntime, conversation_id: str, proposal: AcceptedProposal) -> None:
    """Forget an accepted proposal, and remove its row. A row that the user has edited stays, with its mark."""
    accepted = runtime.form_state.accepted.get(conversation_id, [])
    repeat = runtime.definition.repeats.get(proposal.control)
    for each in reversed(accepted):
        if (each.control, each.value) != (proposal.control, proposal.value):
            continue
        if repeat:
            rows = {key: row for key, row in runtime.read_rows(repeat).items() if each.row_id in (key, None)}
            if (position := find_row(each.value, list(rows.values()))) is None:
                continue
            runtime.remove_row(repeat.name, list(rows)[position])
            if not runtime.form_state.typed[repeat.name]:
                runtime.add_row(repeat.name)
        accepted.remove(each)
        return


def accept_cells(runtime: FormRuntime, conversation_id: str, proposal: AcceptedProposal, cells: Cells) -> None:
    """Enter a proposal's cells into the row that holds its file."""
    row_id = find_row_id(runtime, proposal.control, proposal.document)
    runtime.enter_values({f"{name}@{row_id}": raw for name, raw in cells.items()})
    runtime.form_state.accepted.setdefault(conversation_id, []).append(structs.replace(proposal, row_id=row_id))


def take_back_cells(
    runtime: FormRuntime, conversation_id: str, proposal: AcceptedProposal, cells: Cells, replaced: Cells
) -> None:
    """Forget a proposal that filled in its file's row, and bring back what that held. An edited row stays as it is."""
    row_id = find_row_id(runtime, proposal.control, proposal.document)
    accepted = runtime.form_state.accepted.get(conversation_id, [])
    if not row_id or (placed := structs.replace(proposal, row_id=row_id)) not in accepted:
        return
    if count_rows(cells, [runtime.read_rows(runtime.definition.repeats[proposal.control])[row_id]]):
        for name in cells:
            runtime.restore_default(f"{name}@{row_id}")
        runtime.enter_values({f"{name}@{row_id}": raw for name, raw in replaced.items()})
        accepted.remove(placed)


def find_row_id(runtime: FormRuntime, name: str, document: str | None) -> str | None:
    """Find the row of a repeat that holds a document."""
    repeat = runtime.definition.repeats.get(name)
    rows = runtime.read_rows(repeat) if repeat and document else {}
    position = find_row_of_file(document, list(rows.values()))
    return None if position is None else list(rows)[position]


def list_for_submission(runtime: FormRuntime) -> Iterator[AcceptedProposal]:
    """List the accepted proposals that are still in the form, each row with its position among those submitted."""
    positions = {
        runtime.form_state.typed[name][row.number]: position
        for name in runtime.definition.repeats
        for position, row in enumerate(runtime.evaluated.filled_rows(name))
    }
    accepted = list(chain(*runtime.form_state.accepted.values()))
    latest = {each.row_id: each for each in accepted}  # a row is filled in again when its file is replaced
    for each in accepted:
        if each.row_id is None:
            yield each
        elif each.row_id in positions and each is latest[each.row_id]:
            yield structs.replace(each, row=positions[each.row_id])
