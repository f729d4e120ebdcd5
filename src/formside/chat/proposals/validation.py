"""Checks a model's proposals against the form's types and rules, and then against the evidence. No I/O."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from itertools import chain, groupby
from typing import Any, NamedTuple

from formside import serialization
from formside.chat.proposals import evidence, targets
from formside.chat.proposals.evidence import Evidence, EvidenceSource
from formside.chat.proposals.finding import DocumentFindings, Verdict
from formside.chat.proposals.prompt import FormPrompt
from formside.chat.proposals.proposal import Proposal
from formside.expressions import ExpressionError
from formside.extraction.fields import Finding
from formside.forms.controls.base import Claim
from formside.forms.runtime.control_state import RepeatRow
from formside.forms.runtime.evaluation import EvaluatedForm
from formside.i18n import N_, _
from formside.problems import FieldError, Invalid

MAX_VALUES = 200
MAX_QUOTE = 2000
_TEXT_TYPES = (str, int, Decimal)  # what can stand for a text
_UNVERIFIED = {
    "noQuote": N_("The words that the Copilot quotes for this are not in the source."),
    "notInQuote": N_("This does not follow from the words that the Copilot quotes."),
    "ambiguous": N_("The day and the month could be the other way round."),
}


class RawProposal(NamedTuple):
    """A proposal before it has been checked."""

    control: str
    value: Any
    quote: str
    finding: Finding | None = None  # if it is the finder's own
    document: str | None = None  # in which the finder found it


class ValidatedProposals(NamedTuple):
    proposals: list[Proposal]
    refusals: list[FieldError]  # each with its control's name as the path


def parse_tool_call(arguments: str) -> list[RawProposal] | None:
    """Read the tool's arguments, or give None if they lack its shape. One stray item does not spoil the others."""
    listed = _as_list((_find_json_object(arguments) or {}).get("values"))
    offers = [_read_offer(each["control"], each) for each in listed if isinstance(each, dict) and "control" in each]
    return offers if offers or not listed else None


def parse_answer(answer: str) -> list[RawProposal] | None:
    """Read an answer in the whole form's schema, in the tool's, or as flat values. None if it holds no JSON object."""
    if (given := _find_json_object(answer)) is None:
        return None
    return parse_tool_call(answer) or [offer for name, found in given.items() for offer in _read_place(name, found)]


def find_answered_controls(form: FormPrompt, offers: Sequence[RawProposal]) -> set[str]:
    """Find the controls that are offered a value of their type. Models write "" or "N/A" for what they do not find."""
    return {each.control for each in _parse_values(form, offers)[0]}


def validate_proposals(
    form: FormPrompt,
    offers: Sequence[RawProposal],
    sources: Sequence[EvidenceSource],
    findings: Mapping[str, DocumentFindings],
) -> ValidatedProposals:
    """Check the offers. `findings` has what the finder reads in each document among the sources."""
    parsed, refusals = _parse_values(form, offers)
    while errors := _find_broken_rules(form, parsed):  # a refused value may have allowed another
        refusals += (FieldError(parsed[index].control, error) for index, error in errors.items())
        parsed = [each for index, each in enumerate(parsed) if index not in errors]
    proposals = [_check_evidence(form, each, parsed[:index], sources, findings) for index, each in enumerate(parsed)]
    return ValidatedProposals(proposals, refusals)


def _find_json_object(written: str) -> dict[str, Any] | None:
    """Read the JSON object in a text, past the words and code fences that models put around it."""
    try:
        return dict(
            serialization.read_json(written[written.find("{") : written.rfind("}") + 1].encode(errors="replace"))
        )
    except Invalid:
        return None


def _read_place(name: str, found: object) -> Iterator[RawProposal]:
    """Read what an answer has for one control. A value that comes without a quote stands as its own."""
    if isinstance(found, list) and not any(isinstance(each, dict) for each in found):
        found = {"value": found or None}  # a checklist's options, and not a repeat's rows
    for each in _as_list(found):
        is_quoted = isinstance(each, dict) and ("value" in each or each.keys() == {"quote"})
        if each is not None:
            yield _read_offer(name, each if is_quoted else {"value": each, "quote": each})


def _read_offer(control: object, given: dict[str, Any]) -> RawProposal:
    quote = given.get("quote")
    return RawProposal(str(control)[:64], given.get("value"), str(quote) if type(quote) in _TEXT_TYPES else "")


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _parse_values(form: FormPrompt, offers: Sequence[RawProposal]) -> tuple[list[RawProposal], list[FieldError]]:
    """Give each proposal a value of its control's type, or refuse it."""
    parsed: dict[str | int, RawProposal] = {}
    refusals = []
    for offer in offers:
        name, raw, whole_quote = offer[:3]
        if not (target := form.fillable.get(name)):
            refusals.append(FieldError(name, _("The Copilot may not fill this in.")))
            continue
        quote = whole_quote.strip()[:MAX_QUOTE]
        for each in target.split(raw):
            if len(parsed) == MAX_VALUES:
                return list(parsed.values()), [*refusals, FieldError(name, _("There are too many values at once."))]
            try:
                if (value := target.parse(each)) is not None:
                    parsed[target.get_replacement_key(len(parsed))] = offer._replace(value=value, quote=quote)
            except ExpressionError as error:
                refusals.append(FieldError(name, str(error)))
    return list(parsed.values()), refusals


def _find_broken_rules(form: FormPrompt, parsed: Sequence[RawProposal]) -> dict[int, str]:
    """Put all the values into the form together, and give the error of each that has one, by its position."""
    controls: dict[str, Any] = {}
    rows: dict[int, RepeatRow | None] = {}
    errors = {}
    for index, (name, value, *_rest) in enumerate(parsed):
        try:
            rows[index] = form.fillable[name].enter(value, controls)
        except ExpressionError as full:
            errors[index] = str(full)
    evaluated = form.evaluated.with_controls(controls)
    for index, row in rows.items():
        if error := next(_list_errors(evaluated, parsed[index], row), None):
            errors[index] = error
    return errors


def _list_errors(evaluated: EvaluatedForm, offer: RawProposal, row: RepeatRow | None) -> Iterator[str]:
    for state in targets.list_states(evaluated, offer.control, offer.value, row):
        if not state.is_editable:
            yield _("This cannot be filled in while it is hidden or read-only.")
        elif error := evaluated.validate_control(state, may_be_partial=True):
            yield error


def _check_evidence(
    form: FormPrompt,
    offer: RawProposal,
    earlier: Sequence[RawProposal],
    sources: Sequence[EvidenceSource],
    findings: Mapping[str, DocumentFindings],
) -> Proposal:
    name, value, quote = offer[:3]
    target = form.fillable[name]
    parts = list(target.list_parts(value))
    if offer.finding:
        found, verdict = _locate_finding(offer.finding, offer.document, sources)
    else:
        claims = [claim for control, part in parts for claim in control.list_claims(part)]
        found, verdict = _judge(offer, claims, earlier.count(offer), sources, findings)
    doubt, source, box = found
    document = source.document if source else None
    copies = sum((each.control, each.value) == (name, value) for each in earlier)
    return Proposal(
        control=name,
        value=serialization.to_plain(value),
        quote=quote,
        verified=doubt is None,
        confirmed=not verdict.doubt,
        page=source.page if source else None,
        box=box,
        cell_boxes=offer.finding.cell_boxes if offer.finding else {},
        origin=source.origin if source else None,
        document=document,
        document_control=form.evaluated.find_holder(document) if document else None,
        doubt=doubt,
        reason=verdict.doubt,
        caption=verdict.caption,
        label=target.label,
        shown=target.display(value),
        shown_before=target.display_replaced(),
        replaced=serialization.to_plain(form.evaluated.control_state(name).value),
        is_held=target.count_held(value) > copies,
        is_personal=any(control.personal for control, _part in parts),
        is_grid=isinstance(target, targets.GridTarget),
    )


def _locate_finding(
    finding: Finding, document: str | None, sources: Sequence[EvidenceSource]
) -> tuple[Evidence, Verdict]:
    """Give the evidence for a value of the finder's. It was read off the page, so it needs no search."""
    source = next(each for each in sources if (each.document, each.page) == (document, finding.place.page))
    found = Evidence("ambiguous" if finding.is_ambiguous else None, source, finding.place.box)
    return found, Verdict(finding.doubt, finding.caption)


def _judge(
    offer: RawProposal,
    claims: Sequence[Claim],
    skip: int,
    sources: Sequence[EvidenceSource],
    findings: Mapping[str, DocumentFindings],
) -> tuple[Evidence, Verdict]:
    """Find a model's quote, in a source that confirms its value if there is one: the user's words and the case do."""

    def judge(found: Evidence) -> tuple[Evidence, Verdict]:
        document = found.source.document if found.source else None
        verdict = findings[document].judge(offer.control, offer.value) if document else Verdict("")
        if verdict.place and verdict.place.box and not (found.doubt or skip):  # "No" or "4.20" can stand in many places
            page = (each for each in sources if (each.document, each.page) == (document, verdict.place.page))
            there = evidence.find_evidence(claims, offer.quote, page, at=verdict.place.box)
            found = found if there.doubt else there
        if found.doubt == "ambiguous" and document and not verdict.doubt:  # the document's other dates settle it
            return found._replace(doubt=None), verdict
        if not found.doubt:
            return found, verdict
        rivals = (each.describe_sure_rival(offer.control, offer.value) for each in findings.values())
        return found, Verdict(" ".join([_(_UNVERIFIED[found.doubt]), *dict.fromkeys(filter(None, rivals))]))

    first = judge(evidence.find_evidence(claims, offer.quote, sources, skip))
    groups = (list(group) for _document, group in groupby(sources, lambda source: source.document))
    others = (judge(evidence.find_evidence(claims, offer.quote, group, skip)) for group in groups)
    return next((each for each in chain([first], others) if not each[1].doubt), first)
