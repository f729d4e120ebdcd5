"""Finds who a document is from and who it is for, by their headings or by where they stand, with their addresses."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, takewhile
from statistics import median

from formside.extraction import vocabulary
from formside.extraction.candidates import CandidateLister, Label, ValueCandidate
from formside.extraction.layout import Cell, Line
from formside.extraction.spans import NUMBERING
from formside.extraction.vocabulary import KNOWN, OWN, PARTIES, PERSONS, Terms, read_terms
from formside.search.words import fold

_HEAD_LINES = 10
_FOOT_LINES = 5
_PLAUSIBLE = 0.79  # a weight that is just short of confirming a value
_MAX_ADDRESS = 5  # lines
# Who issues a document, by the terms that it must then have: a receipt's letterhead names no employer.
_ISSUERS = {
    "seller": {"total", "invoice", "receipt", "due", "cash", "change", "price"},
    "employer": {"employee", "salary"},
    "insurer": {"policy", "policyholder"},
    "bank": {"balance"},
    "sender": KNOWN,
    "company": KNOWN,
}


def _build_pattern(name: str) -> str:
    return "|".join(re.escape(fold(each)) for each in sorted(vocabulary.get_list(name), key=len, reverse=True))


_LEGAL_FORM = re.compile(rf"(?<=[ .,)-])(?:{_build_pattern('legal_forms')})(?![\w-])|sdn\.?bhd")
_STREET = re.compile(rf"\b(?:{_build_pattern('streets')})\b|(?:strasse|str\.|weg|platz|gasse|straat|laan) ?\d")
_POSTCODE = re.compile(r"(?<![\w-])(?:\d{4,5}(?:-\d{4})?|\d\d-\d{3}|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2})(?![\w-])")
_GREETING = re.compile(rf"\b(?:{_build_pattern('greetings')})\b")
_SALUTATION = re.compile(rf"(?:{_build_pattern('salutations')}) ")
_TITLE = re.compile(rf"(?:{_build_pattern('titles')})\.? ")
_SPECK = re.compile(r"\(\S{0,2} ")  # what OCR makes of a round logo
_BANK = re.compile("ban[kcq]")  # a foot names the issuer's bank too
_SEPARATOR = re.compile(r"(?: [-|•·]|,) ")
_AFTER_NAME = re.compile(r" [-|•·] |,? ?\((?:[^\W\d]{1,7}[. ]{0,2}){0,3}:? ?\d{5,}|,? [A-Z]{0,3}\d{5,}|, (?=\d)")


def has_legal_form(name: str) -> bool:
    return bool(_LEGAL_FORM.search(fold(name)))


def simplify_name(name: str) -> str:
    """Reduce a name to its folded letters and digits, without its legal form."""
    return "".join(filter(str.isalnum, _LEGAL_FORM.sub("", fold(name))))


def cut_legal_form(name: str) -> str:
    """Give a name without the words of the legal form in which it ends."""
    shorter = (name[: gap.start()] for gap in re.finditer(",? ", name))
    return next((each for each in shorter if simplify_name(each) == simplify_name(name)), name)


def has_address_words(text: str) -> bool:
    return bool(_STREET.search(fold(text)) or _POSTCODE.search(text))


class PartyLister:
    def __init__(self, lines: Sequence[Line], lister: CandidateLister) -> None:
        self._lines = lines
        self._lister = lister
        self._cells = [cell for line in lines for cell in line.cells]
        self.headings: dict[Cell, Terms] = {}  # whose details a cell gives
        self.letterhead: set[Cell] = set()

    def list_all(self) -> list[ValueCandidate]:
        headed = [each for cell in self._cells for each in self._list_under_heading(cell)]
        issuers = list(self._list_issuers())
        return [*headed, *issuers, *self._list_addressees()]

    def _list_under_heading(self, heading: Cell) -> Iterator[ValueCandidate]:
        text, _colon, rest = heading.text.partition(":")
        terms = read_terms(text) or read_terms({"from": "seller", "to": "buyer"}.get(fold(text), ""))
        if not _names_party(terms) or any(map(str.isdigit, text)):
            return
        beside = heading.after
        label = Label(text.strip(), terms & PARTIES, 0.95)
        if rest.strip():
            first, start = heading, len(heading.text) - len(rest.lstrip())
        elif beside and not self._lister.has_own_label(beside) and self._lister.is_near(heading, beside):
            first, start = beside, len(beside.text) - len(beside.text.lstrip(": "))
        elif heading.below and heading.below.is_aligned_with(heading):
            first, start = heading.below, 0
        else:
            return
        block = [first, *islice(_walk_down(first), 8)]
        block[1:] = takewhile(lambda cell: not _names_party(read_terms(cell.text.partition(":")[0])), block[1:])
        self.headings |= dict.fromkeys(
            [*block, *(cell.after for cell in block if cell.after and _has_value_beside(cell))], label.terms
        )
        for at, cell in enumerate(block[:4]):
            if name := self._read_name(cell, start if cell is first else 0):
                yield from self._list_name_and_address(name, [label._replace(weight=0.95 if at < 3 else 0.85)])
                return
            if self._is_address_line(cell):
                return

    def _list_issuers(self) -> Iterator[ValueCandidate]:
        """List the names at the head of the first page, each weighted by how much it looks like the issuer's."""
        head = [cell for line in self._lines[:_HEAD_LINES] if line.page == self._lines[0].page for cell in line.cells]
        names = [name for cell in head if cell not in self.headings and (name := self._read_name(cell, 0))]
        names = [self._join_wrapped(name) for name in names if not self._answers_label(name.cell)]
        names = [name for name in names if not any(name.cell in other.more for other in names)]
        first_address = next(
            (
                cell
                for cell in head
                if names and cell.line.number >= names[0].line.number and self._is_address_line(cell)
            ),
            None,
        )
        size = median(cell.size for cell in self._cells) if names else 0
        terms = {term for cell in self._cells for term in read_terms(cell.text)}
        roles = [role for role, signs in _ISSUERS.items() if terms & signs]
        weights = {name: self._weigh_issuer(name, names, first_address, size) for name in names}
        if names and (at_foot := self._find_issuer_at_foot(max(weights, key=weights.__getitem__))):
            yield from self._list_name_and_address(
                at_foot, [Label("", frozenset({role}), _PLAUSIBLE) for role in roles]
            )
            self.headings[at_foot.cell] = frozenset(roles)
            return
        for name in names:
            weight = max(weights[each] for each in names if each.text == name.text)
            is_best = name.text == max(weights, key=weights.__getitem__).text
            if is_best and weight > 0.7 and not self.letterhead:
                block = takewhile(self._continues_letterhead, islice(_walk_down(name.cell), 7))
                self.letterhead = {name.cell, *block}
                self.headings |= dict.fromkeys(self.letterhead, frozenset(roles))
            weight -= max(max(weights.values()) - 0.87, 0)  # so that a name with a label comes first
            if not self._stands_out(name, names):
                weight = min(weight, _PLAUSIBLE if is_best else _PLAUSIBLE - 0.01)
            labels = [Label("", frozenset({role}), weight) for role in roles]
            yield from islice(self._list_name_and_address(name, labels), 2 if is_best else 1)

    def _answers_label(self, cell: Cell) -> bool:
        """Whether a name was asked for, as at the head of a filled form, and so is no letterhead."""
        labels = (each for each in (cell.before, cell.above) if each and self._lister.is_label(each))
        return any(read_terms(each.text) & {"name", "forename", "surname"} for each in labels)

    def _find_issuer_at_foot(self, at_head: ValueCandidate) -> ValueCandidate | None:
        """Find a company with its address at the foot of a page whose head has only a postal address: the reader's."""
        page = [line for line in self._lines if line.page == at_head.line.page]
        foot = [cell for line in page[_HEAD_LINES:][-_FOOT_LINES:] for cell in line.cells]
        details = (cell for line in page[: at_head.line.number + 7] for cell in line.cells)
        if self._has_contact(details) or any(simplify_name(at_head.text) in simplify_name(cell.text) for cell in foot):
            return None
        for cell in foot:
            name = self._read_name(cell, 0)
            is_company = name and has_legal_form(name.text) and not _BANK.search(fold(name.text))
            if name and is_company and any(each.kind == "address" for each in self._list_name_and_address(name, [])):
                return name
        return None

    def _has_contact(self, cells: Iterable[Cell]) -> bool:
        return any(span.kind in ("phone", "email", "web") for cell in cells for span in self._lister.spans[cell])

    def _list_beside(self, name: ValueCandidate, names: list[ValueCandidate]) -> list[ValueCandidate]:
        """List the other names whose addresses stand level with this one's. Either may be the issuer."""
        level = (each for each in names if abs(each.line.number - name.line.number) < 3)
        addressed = [each for each in level if each.cell.below and self._is_address_line(each.cell.below)]
        others = (each for each in addressed if simplify_name(each.text) != simplify_name(name.text))
        return [each for each in others if name in addressed and not each.cell.overlaps(name.cell)]

    def _stands_out(self, name: ValueCandidate, names: list[ValueCandidate]) -> bool:
        """Whether a name has a line to itself, and no other above it, such as a brand. A logo may repeat part of it."""
        same = [each for each in names if each.text == name.text]
        is_alone = any(not _SEPARATOR.match(each.cell.text, each.end) for each in same)
        _first, *rest = _LEGAL_FORM.split(fold(" ".join([name.text, *(cell.text for cell in name.more)])))
        names_branch = rest and len(rest[-1].split()) > 2  # after the legal form
        if names_branch or self._list_beside(name, names):
            return False
        above = (each for each in names if each.line.number < same[0].line.number and not read_terms(each.text) & OWN)
        return is_alone and all(simplify_name(each.text) in simplify_name(name.text) for each in above)

    def _continues_letterhead(self, cell: Cell) -> bool:
        above = cell.above
        is_close = not above or cell.line.middle - above.line.middle < 2.1 * max(cell.size, above.size)
        return is_close and cell not in self.headings and "name" not in read_terms(cell.text)

    def _weigh_issuer(
        self, name: ValueCandidate, names: list[ValueCandidate], address: Cell | None, size: float
    ) -> float:
        last = (name.cell, *name.more)[-1]
        text = " ".join([name.text, *(cell.text for cell in name.more)])
        letters = simplify_name(text)
        following = list(islice(_walk_down(last), 3))
        follows_street = bool(name.cell.above and _STREET.search(fold(name.cell.above.text)))
        is_past_address = follows_street or bool(address and address.line.number < name.line.number)
        is_last_before_address = (
            bool(address)
            and not is_past_address
            and not any(
                other.cell in following and address and other.line.number < address.line.number for other in names
            )
        )
        elsewhere = (re.sub(r"\W", "", fold(cell.text)) for cell in self._cells if cell not in (name.cell, last))
        evidence = (
            (0.26, has_legal_form(text)),
            (0.12, is_last_before_address),
            (0.05, any(map(self._is_address_line, following)) or name.end < len(name.cell.text)),
            (0.08, name is names[0]),
            (0.1, name.cell.size > 1.25 * size and name.cell.size >= max(each.cell.size for each in names)),
            (0.06, len(letters) > 5 and any(letters in other for other in elsewhere)),
            (0.25, bool(self._list_beside(name, names)) and self._has_contact(islice(_walk_down(last), 7))),
            (-0.25, is_past_address),
            (-0.15, text.islower() or bool(_TITLE.match(fold(text)) and not has_legal_form(text))),
            (-0.08, len(text.split()) == 1),
            (-0.1, bool(read_terms(text) & OWN)),
        )
        return 0.56 + sum(weight for weight, holds in evidence if holds)

    def _join_wrapped(self, name: ValueCandidate) -> ValueCandidate:
        """Join a name to its next line, if that is little more than a legal form, or if either says that it goes on."""
        more, text = list[Cell](), name.text
        for below in islice(_walk_down(name.cell), 3 if name.end == len(name.cell.text) else 0):
            following = f" {fold(below.text)}"
            rest = re.sub(r"\(\D*?\)|\W", "", _LEGAL_FORM.sub("", following))
            is_legal_form = len(rest) < 3 and _LEGAL_FORM.search(following)
            is_in_brackets = following.count(")") > following.count("(") and text.count("(") > text.count(")")
            opens_brackets = following.count("(") > following.count(")") and _LEGAL_FORM.match(following, 1)
            if not (
                is_legal_form or is_in_brackets or opens_brackets or text.endswith("&") or below.text.startswith("&")
            ):
                break
            more.append(below)
            text += following
        return replace(name, more=tuple(more))

    def _list_addressees(self) -> Iterator[ValueCandidate]:
        """List the name over an address that has no heading and is not the issuer's. A salutation may bear it out."""
        greeted = next((fold(cell.text) for cell in self._cells if _SALUTATION.match(fold(cell.text))), "")
        for cell in (cell for line in self._lines[:25] for cell in line.cells):
            below = cell.below
            if cell in self.headings or not (below and self._is_address_line(below)):
                continue
            if name := self._read_company_above(cell) or self._read_name(cell, 0):
                is_greeted = bool(set(fold(_strip_title(name).text).split()) & set(re.findall(r"\w+", greeted)))
                labels = [
                    Label("", frozenset({role}), 0.85 if is_greeted and role == "buyer" else 0.7) for role in PERSONS
                ]
                yield from self._list_name_and_address(
                    _strip_title(name), [*labels, Label("", frozenset({"name"}), 0.7)]
                )
                return

    def _read_company_above(self, contact: Cell) -> ValueCandidate | None:
        above = contact.above
        is_company = above and above not in self.headings and has_legal_form(above.text)
        return self._read_name(above, 0) if above and is_company and not has_address_words(above.text) else None

    def _read_name(self, cell: Cell, start: int) -> ValueCandidate | None:
        """Read the name with which a cell begins, without a registration number or an address that follows it."""
        if ")" not in cell.text and (speck := _SPECK.match(cell.text, start)):
            start = speck.end()
        cut = _AFTER_NAME.search(cell.text, start + 3)
        text = cell.text[start : cut.start() if cut else None].rstrip(" ,(")
        letters = sum(map(str.isalpha, text))
        if (
            letters < 3
            or letters < 0.6 * len(text.replace(" ", ""))
            or len(text.split()) > 8
            or re.search(r":|@\S+\.|www", text)
        ):
            return None
        if (cut and letters < 5) or any(
            span.kind in ("date", "money") and span.start < start + len(text) for span in self._lister.spans[cell]
        ):
            return None
        if (
            vocabulary.is_known(text)
            or _GREETING.search(fold(text))
            or text.startswith("(")
            or NUMBERING.match(text)
            or _SALUTATION.match(fold(text))
        ):
            return None
        is_company = has_legal_form(text)
        if not is_company and (
            self._is_address_line(cell, text) or _has_value_beside(cell) or "number" in read_terms(text)
        ):
            return None
        if not is_company and sum(word.islower() for word in text.split()) > 3:
            return None
        return ValueCandidate("name", cell, start, start + len(text))

    def _is_address_line(self, cell: Cell, text: str | None = None) -> bool:
        text = text or cell.text
        is_street = _STREET.search(fold(text)) and re.search(r"\d|,", text)
        if ":" in text[4:] or (
            not is_street and any(span.kind in ("date", "money") for span in self._lister.spans[cell])
        ):
            return False
        has_words = len(re.findall(r"[^\W\d]{3,}", text)) > 0
        has_name_above = cell.above and any(map(str.isalpha, cell.above.text))  # a shop's name can begin with a number
        starts_with_number = has_name_above and re.match(r"(?:no\W{0,2})?\d+\w?\b.* [^\W\d]{3}", fold(text))
        is_company = has_legal_form(text) and not is_street
        return (
            has_words
            and not is_company
            and bool(is_street or starts_with_number or (_POSTCODE.search(text) and not read_terms(text) & KNOWN))
        )

    def _list_name_and_address(self, name: ValueCandidate, labels: list[Label]) -> Iterator[ValueCandidate]:
        yield replace(name, labels=tuple(labels))
        labels = [each._replace(terms=each.terms - {"name"} | {"address"}) for each in labels]
        rest = _SEPARATOR.match(name.cell.text, name.end)
        if rest and has_address_words(name.cell.text[name.end :]):
            yield ValueCandidate("address", name.cell, rest.end(), len(name.cell.text), tuple(labels))
            return
        following = islice(_walk_down((name.cell, *name.more)[-1]), 4)
        if first := next(filter(self._is_address_line, following), None):
            block = [first, *islice(self._lister.follow_block(first), _MAX_ADDRESS - 1)]
            coded = [at for at, cell in enumerate(block) if _has_postcode(cell.text)]
            end = coded[-1] + 1 if coded else 1
            more = [*block[1:end], *takewhile(self._may_be_place, block[end:])]
            labels = [each._replace(weight=each.weight * (1 if coded else 0.8)) for each in labels]
            yield ValueCandidate("address", first, 0, len(first.text), tuple(labels), more=tuple(more))

    def _may_be_place(self, cell: Cell) -> bool:
        return len(cell.words) < 4 and not self._lister.spans[cell] and not read_terms(cell.text) & KNOWN


def _has_postcode(text: str) -> bool:
    return bool(_POSTCODE.fullmatch(text) or (_POSTCODE.search(text) and any(map(str.isalpha, text))))


def _names_party(terms: Terms) -> bool:
    return bool(terms & PARTIES) and terms <= PARTIES | {"name", "address"}


def _walk_down(cell: Cell) -> Iterator[Cell]:
    while cell.below:
        yield (cell := cell.below)


def _has_value_beside(cell: Cell) -> bool:
    return bool(cell.after and (cell.text.endswith(":") or cell.after.text.startswith(":")))


def _strip_title(name: ValueCandidate) -> ValueCandidate:
    title = _TITLE.match(fold(name.text))
    return replace(name, start=name.start + title.end()) if title else name
