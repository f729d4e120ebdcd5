"""What accepting or undoing proposals does to a form's values. No I/O."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from formside import serialization
from formside.chat.proposals import targets
from formside.chat.proposals.proposal import Proposal
from formside.forms.design import copilot_access
from formside.forms.runtime.control_state import RepeatRow
from formside.forms.runtime.evaluation import EvaluatedForm
from formside.i18n import _
from formside.problems import Conflict


class FormChanges:
    def __init__(self, evaluated: EvaluatedForm) -> None:
        self._evaluated = evaluated
        self.values: dict[str, Any] = {}  # the controls to set, as JSON
        self.defaults: list[str] = []  # those of them that follow their default again

    def enter(self, proposal: Proposal) -> RepeatRow | None:
        """Put a proposal into the form, and give the row that it became."""
        name, definition = proposal.control, self._evaluated.definition
        repeat = definition.repeats.get(name)
        if not repeat:
            self.values[name] = proposal.value
            return None
        if (own := self._find_own_row(proposal)) is not None:
            self._change_row(name, own, self._get_value(name)[own] | proposal.entered_cells)
            return RepeatRow(name, own)
        if len(rows := copilot_access.drop_blank_rows(self._get_value(name) or [])) >= repeat.max_rows:
            raise Conflict(repeat.describe_row_limit())
        self.values[name] = [*rows, proposal.value]
        return RepeatRow(name, len(rows))

    def note_replaced(self, proposal: Proposal) -> Proposal:
        """Note in a proposal what it replaces now, which may have been typed since it was made."""
        if proposal.is_row:
            own = self._find_own_row(proposal)
            cells = {} if own is None else self._get_value(proposal.control)[own]
            kept = proposal.list_typed_cells(cells)
            replaced = {name: cells[name] for name in proposal.value if name in cells and name not in kept} or None
            return structs.replace(
                proposal, is_held=False, fills_own_row=own is not None, kept_cells=kept, replaced=replaced
            )
        name, evaluated = proposal.control, self._evaluated
        replaced = self._get_value(name)
        return structs.replace(
            proposal,
            replaced=replaced,
            replaced_default=name not in evaluated.given and name not in self.values,
            shown_before=targets.make_target(evaluated.definition.value_controls[name], evaluated).display_replaced(),
            is_held=replaced == proposal.value,
        )

    def undo(self, proposal: Proposal) -> None:
        """Take a proposal out of the form again, unless the user has typed over it."""
        name = proposal.control
        if name not in self._evaluated.definition.placed:
            return
        held = self._get_value(name)
        if not proposal.is_row:
            if held in (proposal.value, proposal.replaced):  # the second, where a site does not hand its values back
                self.values[name] = proposal.replaced
                self.defaults += [name] * proposal.replaced_default
        elif proposal.fills_own_row:
            own, entered = self._find_own_row(proposal), proposal.entered_cells
            if own is not None and copilot_access.count_rows(entered, [held[own]]):
                others = {key: value for key, value in held[own].items() if key not in entered}
                self._change_row(name, own, others | (proposal.replaced or {}))
        elif (position := copilot_access.find_row(proposal.value, held or [])) is not None:
            self.values[name] = [*held[:position], *held[position + 1 :]]

    def has_row(self, proposal: Proposal, siblings: Sequence[Proposal], others: Sequence[Proposal]) -> bool:
        """Whether accepting a row would repeat one that the form has.

        An invoice can have a line twice, so the form's rows first stand for `siblings`, of the same answer. A row that
        the card shows as already there is added on purpose, unless it is among the `others`, which were accepted from
        other answers, and is from the same document.
        """
        if self._find_own_row(proposal) is not None:
            return False
        held = copilot_access.count_rows(proposal.value, self._get_value(proposal.control) or [])
        if proposal.is_held:
            twins = [each for each in others if each.document and each.document == proposal.document]
            held = min(held, proposal.count_in(twins))
        return held > proposal.count_in(siblings)

    def _find_own_row(self, proposal: Proposal) -> int | None:
        return copilot_access.find_row_of_file(proposal.row_file, self._get_value(proposal.control) or [])

    def _change_row(self, name: str, position: int, row: dict[str, Any]) -> None:
        self.values[name] = [row if at == position else each for at, each in enumerate(self._get_value(name))]

    def _get_value(self, name: str) -> Any:
        """Give a control's value. A hidden one has none after evaluation, but keeps what was typed."""
        if name in self.values:
            return self.values[name]
        state = self._evaluated.control_state(name)
        given = self._evaluated.given.get(name) if not state.visible else state.given_rows or state.value
        return serialization.to_plain(given)


def require_fillable(evaluated: EvaluatedForm, proposal: Proposal) -> None:
    """Refuse a proposal whose control has gone, since a draft can change under its preview."""
    name, definition = proposal.control, evaluated.definition
    if name not in copilot_access.fillable_controls(definition) or (name in definition.repeats) != proposal.is_row:
        raise Conflict(_("The form no longer has “%(label)s”.", label=proposal.label))


def find_blocked(evaluated: EvaluatedForm, proposals: dict[int, Proposal]) -> set[int]:
    """Find the positions of the proposals that would not be stored, since their controls are hidden or read-only.

    They are tried together, so one can reveal the control for another.
    """
    changes = FormChanges(evaluated)
    rows = {position: changes.enter(each) for position, each in proposals.items()}
    filled = evaluated.with_controls(changes.values)
    blocked = {
        position
        for position, each in proposals.items()
        if not all(state.is_editable for state in targets.list_states(filled, each.control, each.value, rows[position]))
    }
    rest = {position: each for position, each in proposals.items() if position not in blocked}
    return blocked and blocked | find_blocked(evaluated, rest)
