"""Places proposals in the form's fields, and tells the page which files and marks to show beside them."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from formside import serialization
from formside.chat.proposals import targets
from formside.chat.proposals.proposal import Decision
from formside.chat.proposals.review import ChatReview, ListedProposal
from formside.chat.request.prompt_context import name_documents
from formside.documents.store import Document
from formside.expressions import ExpressionError, from_json
from formside.forms.controls import Input, Repeat
from formside.forms.design import copilot_access
from formside.forms.runtime import accepted_proposals
from formside.forms.runtime.interaction import FormRuntime
from formside.web.control_view import field_id


@dataclasses.dataclass(frozen=True)
class Suggestion:
    """An undecided proposal, or one cell of a proposed row, as a template sees it."""

    chat: str
    listed: ListedProposal
    field: str  # where it is shown: at an input, at a row of a repeat, or under the repeat
    shown: str
    cells: Sequence[tuple[str, str]] = ()  # of a row: each label and value
    is_cell: bool = False  # it is decided with its row

    @property
    def mark(self) -> str:
        return _name_mark(self.listed)

    def build_command(self, decision: Decision) -> dict[str, str]:
        return _build_command(self.chat, decision, [self.listed]) | {"focus": field_id(self.field)}


class SuggestionGroup(NamedTuple):
    """One answer's proposals for the step that the user is on."""

    chat: str
    undecided: list[ListedProposal]
    accepted: list[ListedProposal]
    elsewhere: int  # the undecided ones on other steps

    @property
    def confirmed(self) -> list[ListedProposal]:
        return [each for each in self.undecided if each.proposal.confirmed]

    @property
    def has_only_rows(self) -> bool:
        return all(each.proposal.is_row for each in self.undecided or self.accepted)

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (each.proposal.document_name for each in self.undecided))))

    def build_command(self, decision: Decision, listed: list[ListedProposal]) -> dict[str, str]:
        return _build_command(self.chat, decision, listed) | {"focus": "review"}


class FormSuggestions:
    def __init__(self, runtime: FormRuntime, reviews: Sequence[ChatReview]) -> None:
        self.reviews = reviews
        self._runtime = runtime
        self._evaluated = runtime.evaluated
        self._fillable = copilot_access.fillable_controls(runtime.definition) if reviews else {}
        self._placed = [
            each for review in reviews for listed in review.list_undecided() for each in self._place(review, listed)
        ]
        self.by_field: dict[str, list[Suggestion]] = defaultdict(list)
        for each in self._placed:
            self.by_field[each.field].append(each)
        self.not_found = {name for review in reviews for name in self._list_not_found(review)}

    def count_undecided(self) -> int:
        return sum(not each.is_cell for each in self._placed)

    def is_shown(self, message: str, position: int) -> bool:
        return any((each.listed.message, each.listed.position) == (message, position) for each in self._placed)

    @property
    def documents(self) -> list[Document]:
        """The files to show: the user's own, and any other once the Copilot has worked from it."""
        held = {document for _path, document in self._evaluated.list_documents()} if self.reviews else set()
        shown = (each for review in self.reviews for each in review.documents if review.answers or each.id in held)
        return list(dict.fromkeys(shown))

    def list_unread(self, review: ChatReview) -> list[Document]:
        """List the files that the user has added to the form since it was last filled in."""
        held = {document for _path, document in self._evaluated.list_documents()}
        added = held - self._runtime.form_state.sent_documents
        return [each for each in review.unread if each.id in added and review.chat.fills_from_document]

    def list_groups(self, review: ChatReview) -> Iterator[SuggestionGroup]:
        """Group what is undecided by its answer. The latest answer's group also has what can be undone."""
        undecided = [each.listed for each in self._placed if each.chat == review.chat.name and not each.is_cell]
        for answer in review.answers:
            own = [each for each in undecided if each.message == answer.id]
            here = [each for each in own if self._is_on_this_step(each)]
            accepted = [
                each
                for each in (review.list_accepted() if answer is review.answers[-1] else ())
                if each.message == answer.id and self._is_on_this_step(each)
            ]
            if own or accepted:
                yield SuggestionGroup(review.chat.name, here, accepted, len(own) - len(here))

    def describe_for_page(self) -> dict[str, Any]:
        """Give the page's script the files, the places to mark on them, and the fills to start or to wait for."""
        fills = [(review, review.last_fill) for review in self.reviews]
        names = name_documents(documents := self.documents)
        return {
            "documents": [serialization.to_plain(each) | {"name": names[each.id]} for each in documents],
            "marks": list(self._list_marks()),
            "fills": [fill.id for _review, fill in fills if fill and fill.state == "complete"],
            "isWaiting": any(
                review.is_answering and (self.list_unread(review) or (fill and fill.state != "complete"))
                for review, fill in fills
            ),
            "due": {
                review.chat.name: [each.id for each in unread]
                for review in self.reviews
                if review.chat.auto_fill and not review.is_answering and (unread := self.list_unread(review))
            },
        }

    def _place(self, review: ChatReview, listed: ListedProposal) -> Iterator[Suggestion]:
        """Place a proposal, unless its control cannot take it now, already has it, or has been changed since."""
        proposal, name = listed.proposal, listed.proposal.control
        control = self._fillable.get(name)
        if not control or not (state := self._evaluated.control_state(name)).is_editable:
            return
        if isinstance(control, Repeat):
            yield from self._place_row(review.chat.name, listed, control) if proposal.is_row else ()
            return
        held = serialization.to_plain(state.value)
        is_untouched = not state.malformed and (held is None or held is False or held == proposal.replaced)
        if is_untouched and held != proposal.value and (shown := _display(control, proposal.value)):
            yield Suggestion(review.chat.name, listed, name, shown)

    def _place_row(self, chat: str, listed: ListedProposal, repeat: Repeat) -> Iterator[Suggestion]:
        proposal = listed.proposal
        cells = {each: _display(each, proposal.value.get(each.name)) for each in repeat.fillable_columns}
        labelled = [(targets.resolve_label(self._evaluated, each), shown) for each, shown in cells.items() if shown]
        if not (row_id := accepted_proposals.find_row_id(self._runtime, repeat.name, proposal.row_file)):
            if not proposal.is_held:
                yield Suggestion(chat, listed, repeat.name, proposal.shown, labelled)
            return
        held = self._runtime.read_rows(repeat)[row_id]
        typed = proposal.list_typed_cells(held)
        new = [
            Suggestion(chat, listed, f"{each.name}@{row_id}", shown, is_cell=True)
            for each, shown in cells.items()
            if shown and held.get(each.name) != proposal.value[each.name] and each.name not in typed
        ]
        yield from new and [Suggestion(chat, listed, f"{repeat.name}@{row_id}", proposal.shown), *new]

    def _list_not_found(self, review: ChatReview) -> Iterator[str]:
        """List the controls for which a fill from all the present files found nothing."""
        fill = review.last_fill
        if fill and fill.state == "complete" and not fill.warnings and review.documents and not review.unread:
            proposed = {each.control for answer in review.answers for each in answer.proposals}
            yield from (name for name in review.chat.fill if name not in proposed)

    def _list_marks(self) -> Iterator[dict[str, Any]]:
        fields = [(each.listed, each.field) for each in self._placed if not each.is_cell]
        for review in self.reviews:
            fields += ((each, self._find_accepted_field(review, each)) for each in review.list_accepted())
        for listed, field in fields:
            proposal, mark, row_id = listed.proposal, _name_mark(listed), field.partition("@")[2]
            place = {"document": proposal.document, "page": proposal.page}
            if proposal.box:
                yield {"id": mark, "field": field_id(field), "box": proposal.box, **place}
            for name, box in proposal.cell_boxes.items() if row_id else ():
                yield {"id": f"{mark}-{name}", "field": field_id(f"{name}@{row_id}"), "box": box, **place}

    def _find_accepted_field(self, review: ChatReview, listed: ListedProposal) -> str:
        form_state, wanted = self._runtime.form_state, listed.proposal.to_accepted()
        accepted = form_state.accepted.get(form_state.conversations[review.chat.name], ())
        rows = (each.row_id for each in accepted if (each.value, each.document) == (wanted.value, wanted.document))
        return "@".join(filter(None, [wanted.control, next(rows, None)]))

    def _is_on_this_step(self, listed: ListedProposal) -> bool:
        placed, page = self._runtime.definition.placed.get(listed.proposal.control), self._runtime.page
        return placed is not None and placed.page in (None, page and page.name)


def _display(control: Input, raw: object) -> str:
    """Write a proposed value, or nothing if its control's type has changed, as it can under a preview."""
    with suppress(ExpressionError):
        return control.display(from_json(raw, control.value_type))
    return ""


def _name_mark(listed: ListedProposal) -> str:
    return f"{listed.message}-{listed.position}"


def _build_command(chat: str, decision: Decision, listed: Sequence[ListedProposal]) -> dict[str, str]:
    request = {"decision": decision, "positions": [each.position for each in listed]}
    command = {"do": "decide", "control": chat, "message": listed[0].message, "decision": serialization.encode(request)}
    return command | {"from": "fields"}
