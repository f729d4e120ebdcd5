"""Proposals from several documents: each names its file, and where two files disagree, both are kept. No I/O."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec import structs

from formside.chat.proposals.finding import DocumentFindings
from formside.chat.proposals.prompt import FormPrompt
from formside.chat.proposals.proposal import Proposal
from formside.chat.proposals.receipt_rows import place_rows
from formside.chat.proposals.targets import MAX_RIVALS
from formside.chat.proposals.validation import RawProposal, ValidatedProposals
from formside.i18n import _


def compare_documents(
    form: FormPrompt,
    offers: Sequence[RawProposal],
    validate: Callable[[Sequence[RawProposal]], ValidatedProposals],
    findings: Mapping[str, DocumentFindings],
    names: Mapping[str, str],
) -> ValidatedProposals:
    """Validate the offers, and keep for each control the values of the files that disagree. Both maps are by id."""

    def name_file(proposal: Proposal) -> Proposal:
        return structs.replace(proposal, document_name=names.get(proposal.document or ""))

    proposals, refusals = validate(offers)
    rivals: dict[str, list[Proposal]] = defaultdict(list)
    candidates = [*_list_overlooked(proposals, findings), *offers]
    for controls, trial in _list_trials(form, candidates) if len(names) > 1 else ():
        for each in validate(trial).proposals:
            if each.control in controls:
                rivals[each.control].append(name_file(each))
    kept: list[Proposal] = []
    for each in map(name_file, place_rows(form, proposals, findings)):
        kept += [each] if each.is_row else _weigh_rivals([each, *rivals.pop(each.control, ())])
    # The last value for these controls was refused.
    kept += (each for same in rivals.values() for each in _weigh_rivals(same))
    return ValidatedProposals(kept, refusals)


def _list_overlooked(proposals: Sequence[Proposal], findings: Mapping[str, DocumentFindings]) -> Iterator[RawProposal]:
    """Yield what the finder is sure of in the other files, for each control that has a value from one."""
    for each in proposals:
        for document, read in findings.items() if each.verified and each.document and not each.is_row else ():
            for found in read.found.get(each.control, ()):
                if document != each.document and not found.doubt:
                    yield RawProposal(each.control, found.value, found.quote, found, document)


def _list_trials(form: FormPrompt, offers: Sequence[RawProposal]) -> Iterator[tuple[set[str], list[RawProposal]]]:
    """Yield the offers again with earlier values in place of the last ones, and the controls that this changes.

    A form holds one value for a control, so its rules can only judge one at a time.
    """
    values: dict[str, dict[str, RawProposal]] = defaultdict(dict)
    for offer in reversed(offers):
        if offer.control not in form.evaluated.definition.repeats:
            values[offer.control].setdefault(str(offer), offer)
    for rank in range(1, MAX_RIVALS):
        if rivals := {name: list(same.values())[rank] for name, same in values.items() if rank < len(same)}:
            yield set(rivals), [*offers, *rivals.values()]


def _weigh_rivals(proposals: list[Proposal]) -> list[Proposal]:
    """Keep the best supported of one control's proposals, and each that another file has in its place."""
    kept: list[Proposal] = []
    for each in sorted(proposals, key=lambda each: (not each.confirmed, not each.verified)):
        if all(_disagree(each, other) for other in kept):
            kept.append(each)
    confirmed = [each for each in kept if each.confirmed]
    if len(kept) == 1:
        return kept
    return [each if confirmed == [each] else _mark_as_disputed(each, kept) for each in kept]


def _disagree(one: Proposal, other: Proposal) -> bool:
    are_two_files = bool(one.document and other.document) and one.document != other.document
    return are_two_files and one.verified and one.value != other.value


def _mark_as_disputed(proposal: Proposal, rivals: list[Proposal]) -> Proposal:
    others = (each for each in rivals if each is not proposal)
    reasons = (_("%(file)s has %(value)s instead.", file=each.document_name, value=each.shown) for each in others)
    return structs.replace(proposal, confirmed=False, reason=" ".join([proposal.reason, *reasons]).strip())
