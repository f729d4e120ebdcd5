"""The proposals of one answer, whether they come from the tool or from Fill from document."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from formside.audit.log import Note
from formside.chat.assemble import Assembled
from formside.chat.events import Proposals
from formside.chat.journal import Journal
from formside.chat.means import Means
from formside.chat.proposals import review
from formside.chat.proposals.brief import Brief
from formside.chat.proposals.evidence import Source
from formside.chat.proposals.proposal import Proposal, note
from formside.chat.proposals.review import Offered, Review
from formside.documents import store as documents
from formside.i18n import _
from formside.problems import Problem
from formside.tools.interface import Result

_DOUBTS = {
    "noQuote": "its quote is not in the source",
    "notInQuote": "it does not follow from its quote",
    "ambiguous": "the date can be read in two ways",
}


class Proposer:
    def __init__(self, means: Means, journal: Journal) -> None:
        self._means = means
        self._journal = journal
        self.made: list[Proposal] = []

    async def call(self, assembled: Assembled, arguments: str) -> Result:
        """Gives what the model is told."""
        if (offers := review.from_call(arguments)) is None:
            return Result('Error: The arguments must be {"values": [{"control", "value", "quote"}]}.', is_error=True)
        reviewed = await self._propose(assembled, offers)
        told = [
            f"{each.control}: " + (f"unverified, since {_DOUBTS[each.doubt]}" if each.doubt else "verified")
            for each in reviewed.proposals
        ]
        told += (f"{each.path}: refused. {each.message}" for each in reviewed.refusals)
        if reviewed.proposals:
            told.append("The user now sees these, and decides. The form has not changed yet.")
        return Result("\n".join(told) or "No value was proposed.")

    async def fill(self, assembled: Assembled, answer: str, tell: Callable[[str, str], None]) -> None:
        """No model reads a reply here, so it is the user who is told what was left out."""
        brief = _brief(assembled)
        if (offers := review.from_answer(answer)) is None:
            raise Problem(_("The model’s answer could not be read as values. Try again."), code="fill_unreadable")
        reviewed = await self._propose(assembled, offers)
        for refusal in reviewed.refusals:
            if control := brief.fillable.get(refusal.path):
                left_out = {"label": brief.label(control), "cause": refusal.message}
                tell("proposal_refused", _("A value for %(label)s was left out. %(cause)s", **left_out))
        if not reviewed.proposals:
            tell("nothing_proposed", _("Nothing for this form was found in the document."))

    async def _propose(self, assembled: Assembled, offers: Sequence[Offered]) -> Review:
        reviewed = await asyncio.to_thread(review.review, _brief(assembled), offers, await self._sources(assembled))
        if new := tuple(each for each in reviewed.proposals if each not in self.made):  # models repeat themselves
            self.made += new
            self._journal.add(Proposals(self._journal.message, new))
            self._journal.audit(note("proposed", new, among=self.made))
        if reviewed.refusals:
            self._journal.audit(Note("proposal", "\n".join(map(str, reviewed.refusals)), outcome="refused"))
        return reviewed

    async def _sources(self, assembled: Assembled) -> Sequence[Source]:
        """A document that went as an image is read now, since the model's own reading is no evidence."""
        material, turns = assembled.material, assembled.turns[::-1]
        pictures = (*assembled.pictures, *(picture for turn in turns for picture in turn.pictures))
        sources: list[Source] = []
        for document in dict.fromkeys([*material.to_read, *(picture.document for picture in pictures)]):
            with suppress(Problem):  # what cannot be read verifies nothing
                await self._means.library.texts(document, on_wait=lambda: None)
                pages = await self._means.db.read(documents.read_pages, document)
                sources += (
                    Source("document", page.text, document.id, number, page.words)
                    for number, page in enumerate(pages, 1)
                )
        said = [] if assembled.plan.fills else [assembled.prompt, *(turn.prompt for turn in turns)]
        return [*sources, *(Source("message", text) for text in said), Source("case", material.case)]


def _brief(assembled: Assembled) -> Brief:
    assert assembled.plan.brief
    return assembled.plan.brief
