"""Holds what a model proposed to the form's types and rules, and then to the evidence. No I/O."""

from collections.abc import Iterator, Sequence
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple

from formside import serialization
from formside.chat.proposals import booleans, dates, evidence, numbers
from formside.chat.proposals.evidence import Claim, EvidenceSource
from formside.chat.proposals.prompt import FormPrompt
from formside.chat.proposals.proposal import Proposal
from formside.expressions import ExpressionError, Value, as_text, from_json
from formside.forms.controls import Choice, EditableInput, Repeat
from formside.forms.design import copilot_access
from formside.forms.runtime.evaluation import EvaluatedForm, RepeatRow
from formside.i18n import _, ngettext
from formside.problems import FieldError, Invalid

MAX_VALUES = 200
MAX_QUOTE = 2000
_LONGEST_FIGURE = 100
_WORDED = (str, int, Decimal)  # what can stand for a text


class RawProposal(NamedTuple):
    """The model's word."""

    control: str
    value: Any
    quote: str


class ValidatedProposals(NamedTuple):
    proposals: list[Proposal]
    refusals: list[FieldError]  # each with its control's name as the path


def parse_tool_call(arguments: str) -> list[RawProposal] | None:
    """None unless they have the tool's shape. One stray item does not spoil the others."""
    listed = _as_list((_object_in(arguments) or {}).get("values"))
    offers = [_offered(each["control"], each) for each in listed if isinstance(each, dict) and "control" in each]
    return offers if offers or not listed else None


def parse_answer(answer: str) -> list[RawProposal] | None:
    """In the whole schema, or else in the tool's. None if it holds no JSON object."""
    if (given := _object_in(answer)) is None:
        return None
    places = ((name, each) for name, found in given.items() for each in _as_list(found))
    return parse_tool_call(answer) or [
        _offered(name, each) for name, each in places if isinstance(each, dict) and "value" in each
    ]


def validate_proposals(
    brief: FormPrompt, offers: Sequence[RawProposal], sources: Sequence[EvidenceSource]
) -> ValidatedProposals:
    typed, refusals = _typed(brief, offers)
    while errors := _broken_rules(brief, typed):  # again, since a refused value may have revealed or allowed another
        refusals += (FieldError(typed[index].control, error) for index, error in errors.items())
        typed = [each for index, each in enumerate(typed) if index not in errors]
    return ValidatedProposals([_weighed(brief, each, sources) for each in typed], refusals)


def _object_in(written: str) -> dict[str, Any] | None:
    """Models put words and code fences around it."""
    try:
        return dict(
            serialization.read_json(written[written.find("{") : written.rfind("}") + 1].encode(errors="replace"))
        )
    except Invalid:
        return None


def _offered(control: object, given: dict[str, Any]) -> RawProposal:
    quote = given.get("quote")
    return RawProposal(str(control)[:64], given.get("value"), str(quote) if type(quote) in _WORDED else "")


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _typed(brief: FormPrompt, offers: Sequence[RawProposal]) -> tuple[list[RawProposal], list[FieldError]]:
    typed: dict[
        str, RawProposal
    ] = {}  # a later value replaces an earlier one, and a row that is said twice counts once
    refusals = []
    for name, raw, quote in offers:
        if not (control := brief.fillable.get(name)):
            refusals.append(FieldError(name, _("The Copilot may not fill this in.")))
            continue
        for each in _as_list(raw) if isinstance(control, Repeat) else [raw]:
            if len(typed) == MAX_VALUES:
                return list(typed.values()), [*refusals, FieldError(name, _("There are too many values at once."))]
            try:
                value = _row(control, each) if isinstance(control, Repeat) else _value(control, each)
            except ExpressionError as error:
                refusals.append(FieldError(name, str(error)))
                continue
            if value is not None:
                offered = RawProposal(name, value, quote.strip()[:MAX_QUOTE])
                typed[serialization.encode(offered) if isinstance(control, Repeat) else name] = offered
    return list(typed.values()), refusals


def _row(repeat: Repeat, raw: object) -> Value:
    columns = {each.name: each for each in copilot_access.fillable_columns(repeat)}
    if not isinstance(raw, dict | None) or (raw and raw.keys() - columns.keys()):
        raise ExpressionError(_("Expected a row with some of these: %(names)s.", names=", ".join(columns)))
    cells = {name: _value(each, (raw or {}).get(name)) for name, each in columns.items()}
    return {name: value for name, value in cells.items() if value is not None} or None


def _value(control: EditableInput, raw: object) -> Value:
    """Models give numbers, dates and ticks as they were written, and options by their labels."""
    if raw is None:
        return None
    if isinstance(control, Choice):
        by_wording = {evidence.normalize_for_matching(shown): value for value, shown in control.labels.items()}
        by_wording |= {evidence.normalize_for_matching(value): value for value in control.labels}
        texts = [str(each) for each in _as_list(raw)]
        chosen = [
            text if text in control.labels else by_wording.get(evidence.normalize_for_matching(text), text)
            for text in texts
        ]
        raw = chosen[0] if control.value_type == "string" and len(chosen) == 1 else chosen
    elif control.value_type == "string" and type(raw) in _WORDED:
        raw = str(raw).strip()
    elif isinstance(raw, str) and len(raw) <= _LONGEST_FIGURE:
        raw = _sole_reading(raw, control.value_type)
    return control.normalize(from_json(raw, control.value_type), computed=False)


def _sole_reading(text: str, kind: object) -> object:
    readings: list[object] = []
    if kind == "boolean":
        readings += (written.is_yes for written in booleans.find_booleans(text))
    elif kind == "date":
        readings += (reading for written in dates.find_dates(text) for reading in written.readings)
    elif kind == "number":
        readings += (reading for written in numbers.find_numbers(text, ".") for reading in written.readings)
    return readings[0] if len(readings) == 1 else text


def _broken_rules(brief: FormPrompt, typed: Sequence[RawProposal]) -> dict[int, str]:
    """By position, with all of them put into the form together."""
    controls: dict[str, Any] = {}
    rows: dict[int, RepeatRow] = {}
    errors = {}
    for index, (name, value, _quote) in enumerate(typed):
        if not isinstance(repeat := brief.fillable[name], Repeat):
            controls[name] = value
            continue
        held = controls.setdefault(name, copilot_access.drop_blank_rows(brief.evaluated.control_state(name).given_rows))
        if len(held) == repeat.max_rows:
            errors[index] = ngettext(
                "There can be up to %(num)s row.", "There can be up to %(num)s rows.", repeat.max_rows
            )
        else:
            rows[index] = RepeatRow(name, len(held))
            held.append(value)
    evaluated = brief.evaluated.with_controls(controls)
    for index, (name, value, _quote) in enumerate(typed):
        if index not in errors and (error := next(_faults(evaluated, name, value, rows.get(index)), None)):
            errors[index] = error
    return errors


def _faults(evaluated: EvaluatedForm, name: str, value: Any, row: RepeatRow | None) -> Iterator[str]:
    is_shown = evaluated.control_state(name).visible
    for cell in (
        [evaluated.control_state(each, row) for each in value] if row and is_shown else [evaluated.control_state(name)]
    ):
        if not cell.visible or cell.read_only:
            yield _("This cannot be filled in while it is hidden or read-only.")
        elif error := evaluated.validate_control(cell):
            yield error


def _weighed(brief: FormPrompt, offered: RawProposal, sources: Sequence[EvidenceSource]) -> Proposal:
    name, value, quote = offered
    control, held = brief.fillable[name], brief.evaluated.control_state(name)
    if isinstance(control, Repeat):
        cells = [(each, value[each.name]) for each in copilot_access.fillable_columns(control) if each.name in value]
        shown = " · ".join(f"{brief.label(each)}: {_shown(each, cell)}" for each, cell in cells)
        before, is_held = (
            "",
            copilot_access.find_row(serialization.to_plain(value), serialization.to_plain(held.given_rows)) is not None,
        )
    else:
        cells = [(control, value)]
        shown, before, is_held = _shown(control, value), _shown(control, held.value), held.value == value
    doubt, source, box = evidence.find_evidence([claim for each in cells for claim in _claims(*each)], quote, sources)
    return Proposal(
        control=name,
        value=serialization.to_plain(value),
        quote=quote,
        verified=doubt is None,
        page=source.page if source else None,
        box=box,
        origin=source.origin if source else None,
        document=source.document if source else None,
        doubt=doubt,
        label=brief.label(control),
        shown=shown,
        shown_before=before,
        is_held=is_held,
        is_personal=any(each.personal for each, _cell in cells),
    )


def _shown(control: EditableInput, value: Value) -> str:
    """With all the decimals that the control has, unless that would round it."""
    padded = control.normalize(value, computed=True)
    return control.display(padded if padded == value else value)


def _claims(control: EditableInput, value: Value) -> list[Claim]:
    if isinstance(control, Choice):
        return [(each, control.labels[each]) for each in _as_list(value)]
    return [value if isinstance(value, Decimal | date | bool) else (as_text(value),)]
