"""What a document's own arithmetic shows: net plus tax makes the total, and cash less change is what was paid."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import combinations

from formside.extraction.candidates import Label, ValueCandidate
from formside.extraction.vocabulary import KNOWN, OWN, SORTS, Terms

_MAX_AMOUNTS = 80  # the last of a document, where its totals are
_MAX_PARTS = 8  # lines between a subtotal and the total
_MANY_AMOUNTS = 5
_CENT = Decimal("0.011")
_SMALLEST_COIN = Decimal("0.05")
_ASKS_FOR_TOTAL = OWN | {"total", "gross", "amount", "due", "pay", "price", "claim"}
_PAYMENTS = frozenset({"cash", "card", "pay", "transfer"})
_ADDITIONS = frozenset({"tax", "rounding", "surcharge", "discount", "delivery"})
# How surely a label names the total, by its subjects.
_TOTAL_LABELS = {
    frozenset(terms.split()): score
    for score, listed in {
        0.96: ("total gross", "gross", "total rounding", "total gross rounding", "total gross due"),
        0.88: ("total", "total due", "total price", "invoice", "total net rounding"),
        0.84: ("due", "total pay"),
        0.6: ("pay", "card", "total net", "total card", "price", ""),
    }.items()
    for terms in listed
}


def get_amount(candidate: ValueCandidate) -> Decimal:
    (amount,) = candidate.readings
    assert isinstance(amount, Decimal)
    return amount


def asks_for_total(wanted: Terms) -> bool:
    return bool(wanted) and wanted <= _ASKS_FOR_TOTAL


def compare_with_total(wanted: Terms, label: Label) -> float:
    """Say how surely a label names the total. A form that asks what is due, or what was paid, gets that first."""
    said = label.terms & KNOWN - {"amount"}
    said = said - OWN or frozenset({"invoice"} if said else ())
    if said & SORTS or not label.terms & KNOWN - OWN:
        return 0
    if "claim" in wanted & said and said <= wanted | {"total"}:
        return 1.05
    score = _TOTAL_LABELS.get(said, 0)
    if particular := wanted & {"due", "pay"}:
        score = 1.05 if particular <= said <= particular | {"total", "gross"} else min(score, 0.86)
    return score - (0.02 if label.is_sentence else 0.09) * len(label.terms - KNOWN)


class Sums:
    def __init__(self, candidates: Sequence[ValueCandidate]) -> None:
        self._money = [each for each in candidates if each.kind == "money"][-_MAX_AMOUNTS:]
        self._rates = {get_amount(each) for each in candidates if each.kind == "rate"}
        # The last amount of each line: the column in which a bill is added up.
        self._column = list({each.line: each for each in self._money}.values())

    @cached_property
    def paid(self) -> set[Decimal]:
        """What was handed over, less the change."""
        change = next((each for each in self._column if "change" in each.terms), None)
        given = [each for each in self._column if each.terms & _PAYMENTS and not each.terms & {"change", "net", "tax"}]
        back = abs(get_amount(change)) if change else 0
        paid = {abs(get_amount(each)) - back for each in given}
        return paid & {get_amount(each) for each in self._money if get_amount(each)}  # or else one of them is misread

    @cached_property
    def has_change(self) -> bool:
        return any("change" in each.terms for each in self._column)

    @cached_property
    def taxed(self) -> list[tuple[Decimal, Decimal, Decimal]]:
        """Each net, tax and total that add up, where the tax is called so or is a printed rate of the net."""
        amounts = {get_amount(each) for each in self._money}
        taxes = {get_amount(each) for each in self._money if "tax" in each.terms}
        return [
            (net, tax, net + tax)
            for tax, net in combinations(sorted(each for each in amounts if each > 3 * _CENT), 2)
            if net + tax in amounts
            and ((tax in taxes and tax * 3 < net) or any(abs(net * rate / 100 - tax) < _CENT for rate in self._rates))
        ]

    @cached_property
    def steps(self) -> list[tuple[Decimal, Decimal]]:
        """Each subtotal, with the later amount that tax, rounding or the like makes of it."""
        return [step for at in range(len(self._column)) for step in self._follow(at)]

    @cached_property
    def added_up(self) -> set[Decimal]:
        """The amounts that are the sum of the lines right above them."""
        amounts, found = [get_amount(each) for each in self._column], set()
        for at, amount in enumerate(amounts):
            if amount and any(sum(amounts[start:at]) == amount for start in range(at - 1)):
                found.add(amount)
        return found

    def totals_column(self, candidate: ValueCandidate) -> bool:
        """Whether an amount is the sum of those above it in a table."""
        amounts = {each.cell: get_amount(each) for each in self._money}
        parts, cell = [], candidate.cell.above
        while cell in amounts:
            parts.append(amounts[cell])
            cell = cell.above
        return len(parts) > 1 and sum(parts) == get_amount(candidate)

    def weigh_total(self, amount: Decimal) -> float:
        """Say how much the arithmetic adds to, or takes from, the belief that an amount is the total."""
        is_result = any(amount == each[-1] for each in (*self.taxed, *self.steps))
        is_subtotal = any(amount == each[0] for each in (*self.taxed, *self.steps))
        is_tax = any(amount == tax for _net, tax, _total in self.taxed)
        if amount in self.paid and self.has_change:
            return 0.3
        if self.has_change and self.paid and not is_subtotal:
            return -0.15
        if is_subtotal or is_tax or not amount:
            return -0.35
        return 0.24 * is_result + 0.08 * (amount in self.paid) + 0.03 * (amount in self.added_up)

    def is_confirmed(self, amount: Decimal) -> bool:
        return any(amount in each for each in (*self.taxed, *self.steps, self.paid, self.added_up))

    def contradicts_total(self, amount: Decimal) -> bool:
        """Whether the payment, the net and the tax, or a long column of amounts, come to something else."""
        if self.has_change and self.paid:
            return amount not in self.paid
        if len(self._column) > _MANY_AMOUNTS and not self.is_confirmed(amount):
            return sum(get_amount(each) == amount for each in self._money) < 2  # so one digit may be misread
        nets = {get_amount(each) for each in self._column if "net" in each.terms}
        has_tax = any(each.terms & KNOWN - {"total", "amount"} == {"tax"} for each in self._column)
        return bool(nets) and has_tax and amount not in nets and not self.is_confirmed(amount)

    def _follow(self, at: int) -> Iterator[tuple[Decimal, Decimal]]:
        first = self._column[at]
        if not first.terms & {"total", "net", "gross", "due"} or not (start := get_amount(first)):
            return
        results = {start}
        for each in self._column[at + 1 : at + 1 + _MAX_PARTS]:
            amount = get_amount(each)
            is_total = each.terms & {"total", "gross", "due", "rounding"} or not each.terms & KNOWN - OWN - {"amount"}
            is_rounded = abs(amount - start) < _SMALLEST_COIN and start % _SMALLEST_COIN and not amount % _SMALLEST_COIN
            if amount not in (0, start) and (amount in results or is_rounded) and is_total:
                yield start, amount
                return
            # Each line may count or not: a tax may be in the subtotal already, and OCR loses a minus.
            if amount != start and each.terms & {*_ADDITIONS, "total"}:
                signs = (1, -1) if each.terms & {"discount", "rounding"} else (1,)
                results |= {result + sign * amount for result in results for sign in signs}
