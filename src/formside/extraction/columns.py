"""The shape of a table: its headings, and which words of a line stand under each."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal, NamedTuple

from formside.documents.reading.lines import Box
from formside.extraction.layout import Cell, Line
from formside.extraction.vocabulary import KNOWN, Terms, read_terms

Role = Literal["item", "quantity", "price", "amount"]

_POSITION = re.compile(r"#|(?:pos|nr|n°)\.?", re.IGNORECASE)
_OF_MONEY = frozenset({"amount", "total", "net", "gross", "price", "unit", "rate"})
_ONE_HEADING = ({"item", "amount"}, {"item", "price"})  # "Item total"


class Heading(NamedTuple):
    text: str
    left: float
    right: float

    @property
    def role(self) -> Role | None:
        return find_role(read_terms(self.text))


class TableEntry(NamedTuple):
    text: str = ""
    boxes: tuple[Box, ...] = ()

    def extend(self, other: "TableEntry") -> "TableEntry":
        return TableEntry(f"{self.text} {other.text}".lstrip(), self.boxes + other.boxes)


def find_role(terms: Terms) -> Role | None:
    """Say which of a bill's usual columns a heading names."""
    known = terms & KNOWN
    if "quantity" in known:
        return "quantity"
    if "item" in known and known <= {"item", "name", "delivery"}:
        return "item"
    if not known or known == {"unit"} or not known <= _OF_MONEY:
        return None
    is_for_one = "unit" in known or (known & {"price", "rate"} and not known & {"amount", "total"})
    return "price" if is_for_one else "amount"


def read_headings(line: Line) -> list[Heading]:
    """Read a line as headings, with the words that are wrapped onto the lines close above and below it."""
    headings = [heading for cell in line.cells for heading in _split_heading(cell)]
    for step in (-1, 1):
        for other in islice(line.walk(step), 1):
            is_close = abs(other.middle - line.middle) < 1.3 * line.cells[0].size
            if is_close and not re.search(r"\d", other.text) and all(len(cell.words) < 3 for cell in other.cells):
                headings = _add_wrapped(headings, other, is_above=step < 0)
    return headings


def split_row(line: Line, headings: Sequence[Heading]) -> dict[Heading, TableEntry]:
    """Put each cell under its heading. One that runs under several is split at its figures."""
    entries: dict[Heading, TableEntry] = {}
    for cell in line.cells:
        for part in _split_entry(cell, headings):
            left, right = part.boxes[0].left, part.boxes[-1].right
            heading = max(headings, key=lambda each: min(each.right, right) - max(each.left, left))
            entries[heading] = entries.get(heading, TableEntry()).extend(part)
    return entries


def _split_entry(cell: Cell, headings: Sequence[Heading]) -> Iterator[TableEntry]:
    is_under_several = sum(each.left < cell.right and cell.left < each.right for each in headings) > 1
    entry = TableEntry()
    for start, end, box in cell.words:
        word = cell.text[start:end]
        is_figure = any(map(str.isdigit, word))
        follows_figure = not any(map(str.isalpha, entry.text)) and len(word) > 4
        if is_under_several and entry.text and (is_figure or follows_figure):
            yield entry
            entry = TableEntry()
        entry = entry.extend(TableEntry(word, (box,)))
    yield entry if is_under_several else entry._replace(text=cell.text)


def _add_wrapped(headings: list[Heading], line: Line, *, is_above: bool) -> list[Heading]:
    headings = list(headings)
    for cell in line.cells:
        under = [each for each in headings if each.left < cell.right and cell.left < each.right]
        if not under:
            headings.append(Heading(cell.text, cell.left, cell.right))
        elif len(under) == 1 and read_terms(cell.text) <= KNOWN:
            text = f"{cell.text} {under[0].text}" if is_above else f"{under[0].text} {cell.text}"
            headings[headings.index(under[0])] = under[0]._replace(text=text)
    return sorted(headings, key=lambda each: each.left)


def _split_heading(cell: Cell) -> list[Heading]:
    """Split headings that are set so close as to make one cell, such as "Qty Price Amount"."""
    words = [Heading(cell.text[start:end], box.left, box.right) for start, end, box in cell.words]
    if len(words) > 1 and _POSITION.fullmatch(words[0].text):
        return [words[0], Heading(cell.text[cell.words[1][0] :], words[1].left, cell.right)]
    roles = {word.role for word in words if word.role}
    is_total_price = roles == {"price", "amount"} and "total" in read_terms(words[0].text)
    if len(roles) < 2 or is_total_price or roles in _ONE_HEADING:
        return [Heading(cell.text, cell.left, cell.right)]
    headings: list[Heading] = []
    for word in words:
        is_suffix = read_terms(word.text) in ({"net"}, {"gross"})  # "Price net"
        if headings and (read_terms(headings[-1].text) == {"unit"} or (is_suffix and headings[-1].role == "price")):
            word = Heading(f"{headings[-1].text} {word.text}", headings.pop().left, word.right)
        headings.append(word)
    return headings
