"""What the finder is asked for, and what it answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from formside.documents.reading.words import Bounds
from formside.extraction.layout import Place
from formside.extraction.vocabulary import KNOWN, SORTS, Terms, read_preposition, read_terms

Shape = Literal["text", "paragraph", "number", "date", "boolean", "option", "options", "rows"]


@dataclass(frozen=True, eq=False)
class WantedField:
    key: str
    shape: Shape
    names: tuple[str, ...]  # its label, and then the other names that documents use
    help: str = ""
    sort: str = ""  # the term that its format implies, such as "email"
    has_pattern: bool = False
    accepts: Callable[[Any], bool] = lambda _value: True
    tidy: Callable[[str], str] = str  # writes a text as the field stores it, such as 2:30 PM as 14:30
    options: Mapping[str, str] = field(default_factory=dict)  # their labels, by their values
    columns: tuple["WantedField", ...] = ()

    @cached_property
    def wordings(self) -> list[tuple[str, Terms]]:
        """Each name with its terms. "Shop or supplier" also counts as two names, and "Total (with tip)" as "Total"."""
        implied = {"date" if self.shape == "date" else self.sort} & SORTS
        return [(name, terms | implied) for name in self._list_names() if (terms := self._read_terms(name))]

    @cached_property
    def terms(self) -> Terms:
        return self.wordings[0][1] if self.wordings else frozenset()

    def _read_terms(self, name: str) -> Terms:
        terms = read_terms(name)  # "Reply by" is a deadline
        return terms | read_preposition(name) if self.shape == "date" and not terms & KNOWN else terms

    def _list_names(self) -> list[str]:
        names = list(self.names)
        for name in self.names:
            plain, _bracket, aside = name.partition(" (")
            if aside and not read_terms(aside) & KNOWN:
                names.append(plain)
            parts = plain.replace(" / ", " or ").split(" or ")
            if len(parts) > 1 and len({len(part.split()) for part in parts}) == 1:
                names += parts
        return names


class Finding(NamedTuple):
    value: Any
    quote: str
    place: Place
    caption: str = ""  # the document's label for it
    doubt: str = ""  # a sentence for the user; with none, the value is confirmed
    is_ambiguous: bool = False  # a date whose day and month could be the other way round
    cell_places: Mapping[str, Place] = {}  # of a row, by column

    @property
    def cell_boxes(self) -> dict[str, Bounds]:
        """The boxes of those of a row's cells that are on its page."""
        return {key: box for key, (page, box) in self.cell_places.items() if box and page == self.place.page}
