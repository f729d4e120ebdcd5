"""The proposals of one answer, whether they come from the tool or from Fill from document."""

import asyncio
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from functools import partial

from sqlalchemy import Connection

from formside.audit.log import ChatRecord
from formside.chat import conversations
from formside.chat.events import Proposals
from formside.chat.proposals import learned_labels, validation
from formside.chat.proposals.evidence import EvidenceSource
from formside.chat.proposals.finding import DocumentFindings
from formside.chat.proposals.learned_labels import Learned
from formside.chat.proposals.meanings import compare_labels
from formside.chat.proposals.prompt import FormPrompt
from formside.chat.proposals.proposal import Proposal, build_audit_record
from formside.chat.proposals.several_documents import compare_documents
from formside.chat.proposals.validation import RawProposal, ValidatedProposals
from formside.chat.request.assemble import PreparedRequest
from formside.chat.request.prompt_context import name_documents
from formside.chat.run.journal import RunJournal
from formside.chat.run.masking import RunMasking
from formside.chat.run.services import RunServices
from formside.documents import store as documents
from formside.documents.reading.words import ReadPage
from formside.extraction.layout import MAX_WORDS
from formside.i18n import _
from formside.problems import FieldError, Problem
from formside.tools.interface import ToolResult

_DOUBTS = {
    "noQuote": "its quote is not in the source",
    "notInQuote": "it does not follow from its quote",
    "ambiguous": "the date can be read in two ways",
}


class Proposer:
    def __init__(self, services: RunServices, journal: RunJournal, masking: RunMasking) -> None:
        self._masking = masking
        self._services = services
        self._journal = journal
        self._findings: dict[str, DocumentFindings] = {}  # by document
        self.made: list[Proposal] = []

    async def call(self, prepared: PreparedRequest, arguments: str) -> ToolResult:
        """Handle a call of the tool, and tell the model what became of each value."""
        if (offers := validation.parse_tool_call(arguments)) is None:
            return ToolResult(
                'Error: The arguments must be {"values": [{"control", "value", "quote"}]}.', is_error=True
            )
        validated = await self._propose(prepared, offers)
        lines = [
            f"{each.control}: " + (f"unverified, since {_DOUBTS[each.doubt]}" if each.doubt else "verified")
            for each in validated.proposals
        ]
        lines += (f"{each.path}: refused. {each.message}" for each in validated.refusals)
        if validated.proposals:
            lines.append("The user now sees these, and decides. The form has not changed yet.")
        return ToolResult("\n".join(lines) or "No value was proposed.")

    async def fill(self, prepared: PreparedRequest, answer: str | None, tell: Callable[[str, str], None]) -> None:
        """Handle Fill from document. No model reads a reply, so the user is told what was left out.

        With no `answer`, all is the finder's. With one, the finder adds what it is sure of and the model left out.
        """
        form = _get_form_prompt(prepared)
        if (offers := [] if answer is None else validation.parse_answer(answer)) is None:
            raise Problem(_("The model’s answer could not be read as values. Try again."), code="fill_unreadable")
        await self._load_sources(prepared)
        answered = validation.find_answered_controls(form, offers)
        offers += (
            RawProposal(control, finding.value, finding.quote, finding, document)
            for control in form.fillable
            for document, findings in self._findings.items()
            for finding in findings.found.get(control, ())
            if answer is None or (control not in answered and findings.is_sure(control))
        )
        refusals = (await self._propose(prepared, offers)).refusals
        if skipped := list(self._list_skipped_receipts(form, answered)):
            refusals += [each for each in (await self._propose(prepared, skipped)).refusals if each not in refusals]
        for refusal in refusals:
            if target := form.fillable.get(refusal.path):
                left_out = {"label": target.label, "cause": refusal.message}
                tell("proposal_refused", _("A value for %(label)s was left out. %(cause)s", **left_out))
        if answer is None and not all(each.is_whole for each in self._findings.values()):
            tell("document_trimmed", _("Only the first %(limit)d words of a document were searched.", limit=MAX_WORDS))
        if not self.made:
            tell("nothing_proposed", _("Nothing for this form was found in the document."))

    def _list_skipped_receipts(self, form: FormPrompt, answered: Collection[str]) -> Iterator[RawProposal]:
        """Yield the finder's row for each file in a repeat for which the model gave rows, but none from that file."""
        for document, findings in self._findings.items():
            repeat = form.evaluated.find_holder(document)
            if repeat and repeat in answered and not any(each.row_file == document for each in self.made):
                sure = (each for each in findings.found.get(repeat, ()) if not each.doubt)
                yield from (RawProposal(repeat, each.value, each.quote, each, document) for each in sure)

    async def _propose(self, prepared: PreparedRequest, offers: Sequence[RawProposal]) -> ValidatedProposals:
        invented = [each for each in offers if self._masking.find_invented(str(each.value))]
        offers = [each for each in offers if each not in invented]
        form, names = _get_form_prompt(prepared), name_documents(prepared.context.documents)
        sources = await self._load_sources(prepared)
        validate = partial(validation.validate_proposals, form, sources=sources, findings=self._findings)
        validated = await asyncio.to_thread(compare_documents, form, offers, validate, self._findings, names)
        validated.refusals.extend(FieldError(each.control, _("The model made up a placeholder.")) for each in invented)
        found = validated.proposals
        # Models repeat their calls. Within one call, a row that comes twice is meant twice.
        if new := tuple(each for at, each in enumerate(found) if found[:at].count(each) >= self.made.count(each)):
            self.made += new
            self._journal.add(Proposals(self._journal.message, new))
            self._journal.audit(build_audit_record("proposed", new, among=self.made))
        if validated.refusals:
            self._journal.audit(ChatRecord("proposal", "\n".join(map(str, validated.refusals)), outcome="refused"))
        return validated

    async def _load_sources(self, prepared: PreparedRequest) -> Sequence[EvidenceSource]:
        """Load the texts in which quotes are looked for, and have the finder read each document.

        A document that went as an image is read now, since the model's own reading is no evidence.
        """
        context, turns = prepared.context, prepared.turns[::-1]
        pictures = (*prepared.pictures, *(picture for turn in turns for picture in turn.pictures))
        sources: list[EvidenceSource] = []
        for document in dict.fromkeys([*context.to_read, *(picture.document for picture in pictures)]):
            with suppress(Problem):  # what cannot be read verifies nothing
                await self._services.document_service.read_text(document, on_wait=lambda: None)
                pages = await self._services.db.read(documents.get_pages, document)
                if document.id not in self._findings:
                    self._findings[document.id] = await self._run_finder(prepared, document.id, pages)
                sources += (
                    EvidenceSource("document", page.text, document.id, number, page.words)
                    for number, page in enumerate(pages, 1)
                )
        messages = [] if prepared.plan.fills else [prepared.prompt, *(turn.prompt for turn in turns)]
        return [*sources, *(EvidenceSource("message", text) for text in messages), EvidenceSource("case", context.case)]

    async def _run_finder(self, prepared: PreparedRequest, document: str, pages: list[ReadPage]) -> DocumentFindings:
        user = prepared.context.tool_access.user

        def load(connection: Connection) -> dict[str, Learned]:
            form_key = conversations.get(connection, user, self._journal.run.conversation).form
            return learned_labels.get_all(connection, user.workspace, str(form_key))

        learned = await self._services.db.read(load)
        findings = await asyncio.to_thread(DocumentFindings, _get_form_prompt(prepared), document, pages, learned)
        names, labels = await asyncio.to_thread(findings.list_wordings)
        if names and labels:
            compare = partial(self._services.db.compute, compare_labels, prepared.plan.provider.key, names, labels)
            if cosines := await self._services.question_embedder.run(user.workspace, compare, prepared.privacy):
                await asyncio.to_thread(findings.find, cosines)
        return findings


def _get_form_prompt(prepared: PreparedRequest) -> FormPrompt:
    assert prepared.plan.form_prompt
    return prepared.plan.form_prompt
