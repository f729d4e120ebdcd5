"""Looks for a submission's values in one of its files, with no model and no I/O.

A place from the Copilot or the finder only says where to look. A text counts as found once the file's words have it.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from formside.chat.proposals.evidence import EvidenceSource
from formside.chat.proposals.finding import describe_control
from formside.documents.reading.words import ReadPage
from formside.expressions import as_text, from_json
from formside.extraction import doubts
from formside.extraction.fields import Finding
from formside.extraction.finder import Finder
from formside.extraction.layout import Place
from formside.extraction.matching import is_same
from formside.forms.controls import EditableInput, Repeat
from formside.forms.controls.choices import Choice
from formside.forms.controls.inputs import LongTextBox
from formside.forms.design.definition import Definition, label_of
from formside.submissions.provenance import EvidenceKind, ProposedValue, ValueEvidence
from formside.submissions.store import Submission

MAX_VALUES = 300  # that are looked for in one file
MAX_QUOTE = 60
_SHORTEST_DISTINCTIVE = 3  # characters. A "2" or an "A" is in any document


class _Answer(NamedTuple):
    path: str
    control: EditableInput
    value: Any
    is_of_whole_file: bool  # and not of one line of a table in it, so the finder can be asked


class _Match(NamedTuple):
    place: Place
    quote: str


def search_file(
    definition: Definition,
    submission: Submission,
    document_id: str,
    pages: Sequence[ReadPage],
    proposed: Sequence[ProposedValue],
) -> Iterator[ValueEvidence]:
    asked = (
        each
        for each in _list_answers(definition, submission, document_id)
        if each.path not in (submission.hidden or ())
    )
    answers = list(islice(asked, MAX_VALUES))
    sources = [EvidenceSource("document", page.text, document_id, at, page.words) for at, page in enumerate(pages, 1)]
    wanted = [each.control for each in answers if each.is_of_whole_file and each.control.is_fillable]
    findings = Finder([describe_control(each, label_of, lambda _control: "") for each in wanted], pages, {}).find({})
    proposals, expected = {each.path: each for each in proposed}, _list_expected(definition)
    for answer in answers:
        name = answer.control.name
        finding = findings[name][0] if name in findings else None
        if classified := _classify_evidence(
            answer, sources, finding, proposals.get(answer.path), is_expected=name in expected
        ):
            kind, (place, quote) = classified
            yield ValueEvidence(answer.path, kind, document_id, *place, quote=" ".join(quote.split())[:MAX_QUOTE])


def _list_answers(definition: Definition, submission: Submission, document_id: str) -> Iterator[_Answer]:
    """List the answers on which a file can bear. One that sits in a row of a repeat bears on that row alone."""
    values = submission.values["controls"]
    rows = [
        (repeat, f"controls.{name}[{at}]", row)
        for name, repeat in definition.repeats.items()
        for at, row in enumerate(values.get(name) or ())
    ]

    def list_files(repeat: Repeat, row: dict[str, Any]) -> list[str]:
        return [file for each in repeat.columns for file in each.list_document_ids(row.get(each.name))]

    def read(controls: Collection[object], path: str, held: dict[str, Any], is_whole: bool) -> Iterator[_Answer]:
        for each in controls:
            if isinstance(each, EditableInput) and each.name in held and not each.parts:  # a grid is in no one place
                control = each.with_labels(submission.labels.get(each.name, {}))
                yield _Answer(f"{path}.{each.name}", control, from_json(held[each.name], each.value_type), is_whole)

    for repeat, path, row in rows:
        if document_id in list_files(repeat, row):
            yield from read(repeat.columns, path, row, True)
            return
    yield from read(definition.submitted_controls.values(), "controls", values, True)
    for repeat, path, row in rows:
        if not list_files(repeat, row):
            yield from read(repeat.columns, path, row, False)


def _list_expected(definition: Definition) -> set[str]:
    """List the controls whose values should agree with the files. The date of a loss is not that of its invoice."""
    filled = {name for chat in definition.chats if chat.fills_from_document for name in chat.fill}
    return {
        name
        for name, control in definition.value_controls.items()
        if isinstance(control, EditableInput) and not isinstance(control, LongTextBox)
        if control.other_names
        or (filled & {name, definition.placed[name].repeat} if filled else control.value_type == "number")
    }


def _classify_evidence(
    answer: _Answer,
    sources: Sequence[EvidenceSource],
    finding: Finding | None,
    proposal: ProposedValue | None,
    *,
    is_expected: bool,
) -> tuple[EvidenceKind, _Match] | None:
    control, value = answer.control, answer.value
    agrees = finding is not None and is_same(value, finding.value)
    if finding and agrees and not finding.doubt:
        is_text = isinstance(value, str) and finding.quote != value and not isinstance(control, Choice)
        seen = _locate(control, value, sources, finding.place) if is_text else _Match(finding.place, finding.quote)
        if seen:
            return "confirmed", seen
    if finding and finding.doubt == doubts.describe_open_date(finding.quote):  # which the submitter has settled
        seen = _locate(control, value, sources, finding.place)
        if seen and seen.quote in finding.quote:
            return "confirmed", seen
    read = from_json(proposal.value, control.value_type) if proposal else None
    proposed_at = _locate(control, read, sources, Place(proposal.page, proposal.box)) if proposal else None
    if proposed_at and read != value and not agrees and not is_same(read, value):
        return "changed", proposed_at
    if finding and is_expected and not (agrees or finding.doubt) and value is not None and value is not False:
        return "differs", _Match(finding.place, finding.quote)
    if proposed_at and read == value:
        return "confirmed", proposed_at
    is_distinctive = len(as_text(value)) >= _SHORTEST_DISTINCTIVE and not isinstance(value, bool)
    seen = _locate(control, value, sources, finding.place if finding and agrees else None) if is_distinctive else None
    return seen and ("found", seen)


def _locate(control: EditableInput, value: Any, sources: Sequence[EvidenceSource], near: Place | None) -> _Match | None:
    """Find a value in a file's words: at the given place if it is there, or else wherever it first stands."""
    claims = [] if value is None else control.list_claims(value)
    searches = [(each, near.box) for each in sources if near and each.page == near.page]
    for source, box in [*searches, *((each, None) for each in sources)] if claims else ():
        spans = [source.find_claim(claim, at=box) for claim in claims]
        if (span := spans[0]) and all(spans):
            return _Match(Place(source.page or 1, source.find_box(span)), source.text[span.start : span.end])
    return None
