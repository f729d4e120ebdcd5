"""What a form's own page shows of a chat's proposals: those that still count, and the files that they are from."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, or_, select

from formside.accounts.users import User
from formside.chat.conversations import Conversation, runs
from formside.chat.events import RunState, StatusMessage, answer_id
from formside.chat.proposals.decisions import PlannedDecision
from formside.chat.proposals.proposal import Proposal
from formside.chat.request import plan
from formside.documents.store import Document
from formside.forms import document_access
from formside.forms.controls import Chat
from formside.forms.controls.chat import MAX_DOCUMENTS
from formside.forms.runtime.evaluation import EvaluatedForm
from formside.problems import Invalid

_HARMLESS_NOTICES = ("document_reading", "model_preparing", "fallback")


class ProposingAnswer(NamedTuple):
    """An answer that made proposals, or was asked to fill in the form."""

    id: str
    state: RunState
    error: StatusMessage | None
    notices: tuple[StatusMessage, ...]
    proposals: tuple[Proposal, ...]
    filled_from: tuple[str, ...] | None  # the documents, if it was Fill from document
    attachments: tuple[str, ...]

    @property
    def warnings(self) -> list[str]:
        """What its notices say was left out, such as a file that could not be read or a refused value."""
        return [each.detail for each in self.notices if each.code not in _HARMLESS_NOTICES]


class ListedProposal(NamedTuple):
    message: str
    position: int
    proposal: Proposal


@dataclass(frozen=True)
class ChatReview:
    chat: Chat
    documents: Sequence[Document]  # those that the chat has now
    answers: Sequence[ProposingAnswer]  # oldest first
    is_answering: bool  # so no fill can begin

    @property
    def last_fill(self) -> ProposingAnswer | None:
        return next((each for each in reversed(self.answers) if each.filled_from is not None), None)

    @property
    def unread(self) -> list[Document]:
        """The documents that the form has not been filled in from.

        That is all of them once a file that gave a value has gone, since another may have that value too, or was
        doubted only for disagreeing with it. A row depends on no other file.
        """
        fill = self.last_fill
        if not fill or not all(each.is_row or self._has_files(fill, each) for each in fill.proposals):
            return list(self.documents)
        return [each for each in self.documents if each.id not in (fill.filled_from or ())]

    def list_accepted(self) -> Iterator[ListedProposal]:
        return (each for each in self._list(self.answers) if each.proposal.state == "accepted")

    def list_undecided(self) -> Iterator[ListedProposal]:
        """List the undecided proposals of the last whole fill and since. For each control, the latest answer counts.

        Each new file has all of them read again, so what the user has already decided on is left out.
        """
        fills = [at for at, each in enumerate(self.answers) if each.filled_from and each.state == "complete"]
        recent = list(self._list(self.answers[max(fills, default=0) :]))
        latest = {each.proposal.control: each.message for each in recent}
        decided = [each for each in self._list(self.answers) if not each.proposal.is_undecided]
        for listed in recent:
            message, _position, proposal = listed
            is_settled = any(_is_repeated_by(each.proposal, proposal) for each in decided if each.message != message)
            if proposal.is_undecided and latest[proposal.control] == message and not is_settled:
                yield listed

    def _list(self, answers: Sequence[ProposingAnswer]) -> Iterator[ListedProposal]:
        """List the answers' proposals, apart from those whose file has been removed or replaced."""
        for answer in answers:
            for position, proposal in enumerate(answer.proposals):
                if self._has_files(answer, proposal):
                    yield ListedProposal(answer.id, position, proposal)

    def _has_files(self, answer: ProposingAnswer, proposal: Proposal) -> bool:
        """Whether the chat still has a proposal's file or, if its quote was found nowhere, all that were read."""
        files = answer.filled_from if proposal.origin is None else proposal.document and [proposal.document]
        return {each.id for each in self.documents}.issuperset(files or ())


def load_review(
    connection: Connection,
    user: User,
    chat: Chat,
    conversation: Conversation | None,
    evaluated: EvaluatedForm,
    decision: PlannedDecision | None,
) -> ChatReview:
    """Load a chat's review as it will be once `decision` is stored."""
    answers = _load_answers(connection, conversation) if conversation else []
    if decision:
        changed = decision.result.proposals
        answers = [each._replace(proposals=changed) if each.id == decision.message_id else each for each in answers]
    ids: list[str] = []
    with suppress(Invalid):  # the chat says why, when it is used
        ids += plan.resolve_documents(chat, evaluated)[:MAX_DOCUMENTS]
    ids += conversation.documents if conversation else ()
    ids += (each for answer in answers for each in answer.attachments)
    documents = document_access.find_for_form(connection, user, evaluated.definition, ids)
    return ChatReview(chat, documents, answers, is_answering=bool(conversation and conversation.active_run))


def _is_repeated_by(decided: Proposal, later: Proposal) -> bool:
    """Whether a later proposal only repeats a decided one: the same value from a file, or that file's own row."""
    is_same = decided.value == later.value or (decided.fills_own_row and later.fills_own_row)
    return is_same and (decided.control, decided.document) == (later.control, later.document)


def _load_answers(connection: Connection, conversation: Conversation) -> list[ProposingAnswer]:
    query = (
        select(*(runs.c[name] for name in ProposingAnswer._fields))
        .where(runs.c.conversation_id == conversation.id, or_(runs.c.fill, runs.c.proposals.is_not(None)))
        .order_by(runs.c.base_sequence)
    )
    return [
        ProposingAnswer(*row)._replace(id=answer_id(row.id), notices=row.notices or (), proposals=row.proposals or ())
        for row in connection.execute(query)
    ]
