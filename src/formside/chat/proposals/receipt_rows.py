"""Matches each proposed row to the repeat's row that holds its receipt. No I/O.

A receipt's values stand far apart, so a model's one quote seldom holds them all. Such a row is matched by its cells.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import structs

from formside import serialization
from formside.chat.proposals.finding import DocumentFindings
from formside.chat.proposals.prompt import FormPrompt
from formside.chat.proposals.proposal import Proposal
from formside.chat.proposals.targets import resolve_label
from formside.extraction.fields import Finding
from formside.extraction.matching import is_same
from formside.forms.design import copilot_access
from formside.i18n import _


def place_rows(
    form: FormPrompt, proposals: Sequence[Proposal], findings: Mapping[str, DocumentFindings]
) -> list[Proposal]:
    """Let one row for each file fill in the row that holds that file. The best supported rows choose first."""
    placed = list(proposals)
    for repeat in dict.fromkeys(each.control for each in proposals if each.is_row):
        rows = serialization.to_plain(form.evaluated.control_state(repeat).given_rows)
        own = {each: rows[at] for each in findings if (at := copilot_access.find_row_of_file(each, rows)) is not None}
        read = {each: next(iter(findings[each].found.get(repeat, ())), None) for each in own}
        pairs = [
            (support, position, document)
            for position, proposal in enumerate(proposals)
            for document in (own if proposal.control == repeat else ())
            if any(support := _measure_support(proposal, document, read[document]))
        ]
        for _support, position, document in sorted(pairs, key=lambda pair: pair[0], reverse=True):
            if document in own and not placed[position].fills_own_row:
                proposal, row = _attach_finding(form, placed[position], document, read[document]), own.pop(document)
                is_held = bool(copilot_access.count_rows(proposal.value, [row]))
                placed[position] = structs.replace(proposal, fills_own_row=True, replaced=row, is_held=is_held)
    return placed


def _measure_support(row: Proposal, document: str, finding: Finding | None) -> tuple[bool, int, bool]:
    """Rank how well a row fits a file: by being verified there, by the cells that agree, then by its quote."""
    is_quoted = row.document == document
    agreeing = _list_agreeing(row, finding)
    # One shared cell, such as a date, does not make a row this file's.
    is_alike = 2 * len(agreeing) > len(row.value) and not (row.verified and row.origin != "document")
    return is_quoted and row.verified, len(agreeing) if is_quoted or is_alike else 0, is_quoted


def _list_agreeing(row: Proposal, finding: Finding | None) -> list[str]:
    found: dict[str, Any] = serialization.to_plain(finding.value) if finding else {}
    return [name for name, value in row.value.items() if name in found and is_same(value, found[name])]


def _attach_finding(form: FormPrompt, row: Proposal, document: str, finding: Finding | None) -> Proposal:
    """Put what the finder reads in a file in the place of a quote that does not bear out the row."""
    if not finding:
        return row
    controls, agreeing = form.evaluated.definition.value_controls, _list_agreeing(row, finding)
    boxes = {name: box for name, box in finding.cell_boxes.items() if name in agreeing}
    if row.verified and row.document == document:
        return structs.replace(row, cell_boxes=boxes) if row.page == finding.place.page else row
    others = [resolve_label(form.evaluated, controls[name]) for name in row.value if name not in agreeing]
    reason = _("The file does not confirm: %(labels)s.", labels=", ".join(others)) if others else finding.doubt
    return structs.replace(
        row,
        origin="document",
        document=document,
        document_control=row.control,
        quote=finding.quote,
        page=finding.place.page,
        box=finding.place.box,
        cell_boxes=boxes,
        verified=not others,
        doubt="notInQuote" if others else None,
        confirmed=not reason,
        reason=reason,
    )
