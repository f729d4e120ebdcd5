"""One value that the Copilot has proposed, as the server found it."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from formside import serialization
from formside.audit import masking
from formside.audit.log import ChatRecord
from formside.chat.proposals.evidence import Doubt, Origin
from formside.documents.reading.words import Bounds
from formside.forms.runtime.form_states import AcceptedProposal
from formside.serialization import JsonStruct

Decision = Literal["accepted", "rejected", "undone"]

_MASK = "[PERSONAL]"


class Proposal(JsonStruct, frozen=True, kw_only=True):
    control: str
    value: Any  # for a repeat, one row to add
    quote: str
    verified: bool  # found in the source
    confirmed: bool = False  # and the source shows it to be this control's value
    page: int | None = None
    box: Bounds | None = None
    cell_boxes: dict[str, Bounds] = {}  # of a row that the finder read, by column: those on its page
    origin: Origin | None = None  # where the quote is
    document: str | None = None
    document_control: str | None = None  # that held the document, if the form did
    document_name: str | None = None
    doubt: Doubt | None = None
    fills_own_row: bool = False  # the one that holds its document
    kept_cells: tuple[str, ...] = ()  # of that row: the user had typed them since, so accepting left them alone
    # For the card.
    reason: str = ""  # why it is not confirmed, as a sentence in the user's language
    caption: str = ""  # the document's own label for it
    label: str
    shown: str
    shown_before: str = ""
    is_held: bool = False  # the form already had it
    is_blocked: bool = False  # it was last left undecided, since its control was hidden or read-only
    is_personal: bool = False
    is_grid: bool = False  # its value is an object, but no row
    state: Literal["proposed"] | Decision = "proposed"
    replaced: Any = None  # what the control held when this was made, and then when it was accepted
    replaced_default: bool = False  # that was its default, which it follows again after an undo
    client_id: str | None = None  # of the decision that last changed the form with it

    @property
    def is_row(self) -> bool:
        return isinstance(self.value, dict) and not self.is_grid

    @property
    def is_undecided(self) -> bool:
        return self.state in ("proposed", "undone")

    @property
    def row_file(self) -> str | None:
        """The document, if a row of the repeat that this is for held it. That row is filled in, and none is added."""
        return self.document if self.fills_own_row else None

    @property
    def entered_cells(self) -> dict[str, Any]:
        return {name: value for name, value in self.value.items() if name not in self.kept_cells}

    def list_typed_cells(self, row: Mapping[str, Any]) -> tuple[str, ...]:
        """List those of its cells into which the user has put another value since it was made."""
        before = self.replaced or {}
        return tuple(name for name in self.value if row.get(name) not in (None, before.get(name), self.value[name]))

    def count_in(self, proposals: Iterable["Proposal"]) -> int:
        """Count the proposals of the same value for the same control."""
        return sum((each.control, each.value) == (self.control, self.value) for each in proposals)

    def to_accepted(self) -> AcceptedProposal:
        source = self.document, self.document_control
        return AcceptedProposal(self.control, self.value, self.verified, *source, page=self.page, box=self.box)


def build_audit_record(outcome: str, proposals: Iterable[Proposal], *, among: Iterable[Proposal]) -> ChatRecord:
    """Build the audit entry of some proposals, with personal values masked.

    They are not in the form yet, so the log's own masking would not know them.
    """
    personal = (each.value for each in among if each.is_personal)
    parts = (part for value in personal for part in (value.values() if isinstance(value, dict) else [value]))
    known = {str(part): "PERSONAL" for part in parts if not isinstance(part, bool)}  # another's quote may hold one
    listed = [
        {
            "control": each.control,
            "value": _MASK if each.is_personal else each.value,
            "quote": _MASK if each.is_personal else masking.mask(each.quote, known),
            "verified": each.verified,
            "page": each.page,
        }
        for each in proposals
    ]
    return ChatRecord("proposal", serialization.encode(listed), outcome=outcome)
