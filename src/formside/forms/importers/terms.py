"""Builds typed Formside expressions, which the translator of each foreign language puts together.

What is known in advance is worked out at once, so that a designer is left with the shortest expression.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING

from formside.expressions import MAX_LENGTH, ExpressionError, ListOf, Type, Value, is_assignable, to_literal
from formside.expressions.values import check_limits
from formside.i18n import _

if TYPE_CHECKING:
    from formside.forms.importers.sketch import Sketch

ORDERINGS = ("<", "<=", ">", ">=")

_BINDING = {
    "or": 1,
    "and": 2,
    "not": 3,
    **dict.fromkeys(("==", "!=", "in", *ORDERINGS), 4),
    "+": 5,
    "-": 5,
    "*": 6,
    "/": 6,
}
_TIGHTEST = 7
_TYPES: dict[type, Type] = {str: "string", bool: "boolean", Decimal: "number", date: "date"}


class Untranslatable(Exception):
    """A rule has no equivalent in Formside. The message says why."""


class UnknownName(Untranslatable):
    """A rule reads a value that the form does not hold, such as one that its application supplies."""

    def __init__(self, name: str) -> None:
        super().__init__(_("It reads “%(name)s”, which is not in this form.", name=name[:100]))


def unsupported(what: str) -> Untranslatable:
    return Untranslatable(_("Formside has nothing like “%(what)s”.", what=" ".join(what.split())[:80]))


def mismatch() -> Untranslatable:
    return Untranslatable(_("It mixes values of different types."))


@dataclass(frozen=True)
class Term:
    """An expression, or a part of one."""

    code: str
    type: Type | None  # None where it depends on the branch that is taken, as JavaScript allows
    operator: str  # or a function's name, or "constant", "name" or "list"
    operands: tuple["Term", ...] = field(default=(), compare=False)
    value: Value = field(default=None, compare=False)  # of a constant
    control: "Sketch | None" = field(default=None, compare=False)  # of a name

    def __post_init__(self) -> None:
        if len(self.code) > MAX_LENGTH:
            raise Untranslatable(_("It is too long."))

    @property
    def is_constant(self) -> bool:
        return self.operator == "constant"

    @property
    def is_list(self) -> bool:
        return isinstance(self.type, ListOf)

    def require(self, wanted: Type) -> "Term":
        if self.type is None or not is_assignable(self.type, wanted):
            raise mismatch()
        return self


def constant(raw: object) -> Term:
    if isinstance(raw, list):
        return list_of(map(constant, raw))
    if type(raw) in (int, float):
        raw = Decimal(str(raw))
    if not (raw is None or isinstance(raw, str | bool | Decimal | date)):
        raise mismatch()
    try:
        value = check_limits(raw)
    except ExpressionError as error:
        raise Untranslatable(str(error)) from None
    return Term(to_literal(raw), _TYPES.get(type(raw), "any"), "constant", value=value)


TRUE, FALSE, NULL, ZERO, ONE = map(constant, (True, False, None, 0, 1))


def list_of(items: Iterable[Term]) -> Term:
    listed = tuple(items)
    item_type = _unify(listed)
    return Term(f"[{', '.join(each.code for each in listed)}]", item_type and ListOf(item_type), "list", listed)


def call(function: str, gives: Type | None, *arguments: Term) -> Term:
    return Term(f"{function}({', '.join(each.code for each in arguments)})", gives, function, arguments)


def operate(operator: str, gives: Type, *operands: Term) -> Term:
    """Join operands with an operator, in brackets where they need them."""
    binding = _BINDING[operator]
    first = _bracket(operands[0], binding if gives != "boolean" else binding + 1)
    rest = (_bracket(each, binding + 1) for each in operands[1:])
    return Term(f" {operator} ".join([first, *rest]), gives, operator, operands)


def all_of(conditions: Iterable[Term]) -> Term:
    return _join_conditions("and", conditions, neutral=TRUE, deciding=FALSE)


def any_of(conditions: Iterable[Term]) -> Term:
    return _join_conditions("or", conditions, neutral=FALSE, deciding=TRUE)


def negate(condition: Term) -> Term:
    match condition.operator:
        case "constant":
            return constant(not condition.value)
        case "not" if condition.operands[0].operator != "name":  # a hidden checkbox is neither true nor false
            return condition.operands[0]
        case "==" | "!=":
            return operate("!=" if condition.operator == "==" else "==", "boolean", *condition.operands)
    return Term(f"not {_bracket(condition, _TIGHTEST)}", "boolean", "not", (condition,))


def is_empty(term: Term) -> Term:
    return constant(term.value is None) if term.is_constant else call("empty", "boolean", term)


def is_filled(term: Term) -> Term:
    return negate(is_empty(term))


def choose(condition: Term, then: Term, otherwise: Term = NULL) -> Term:
    if condition.is_constant or then == otherwise:
        return then if condition.value else otherwise
    if then.type == otherwise.type == "boolean":
        if then in (TRUE, condition):
            return any_of([condition, otherwise])
        if otherwise in (FALSE, condition):
            return all_of([condition, then])
        if then == FALSE:
            return all_of([negate(condition), otherwise])
        if otherwise == TRUE:
            return any_of([negate(condition), then])
    if otherwise.code == '""' and then.type != "string":  # scripts write "" for no value, of whatever type
        otherwise = NULL
    return call("if", _unify([then, otherwise]), condition, then, otherwise)


def coalesce(term: Term, fallback: Term) -> Term:
    if term.is_constant:
        return fallback if term.value is None else term
    if fallback.is_constant and fallback.value is None:
        return term
    if term.operator == "sum or empty" and fallback == ZERO:
        return term.operands[0]
    return call("coalesce", _unify([term, fallback]), term, fallback)


def or_zero(number: Term) -> Term:
    return coalesce(number, ZERO) if can_be_empty(number) else number


def calculate(operator: str, left: Term, right: Term) -> Term:
    """Do arithmetic on two numbers. Dividing by zero gives no value, since an error would block the submission."""
    left, right = left.require("number"), right.require("number")
    if operator == "%":  # its sign is that of the left side
        rest = call("mod", "number", call("abs", "number", left), call("abs", "number", right))
        result = choose(operate("<", "boolean", left, ZERO), operate("-", "number", ZERO, rest), rest)
    elif operator in ("+", "-", "*", "/"):
        result = operate(operator, "number", left, right)
    else:
        raise unsupported(operator)
    if operator in "/%" and not right.value:
        return choose(operate("!=", "boolean", right, ZERO), result)
    return result


def raise_to(number: Term, power: int) -> Term:
    return number if power == 1 else calculate("*", raise_to(number, power - 1), number)


def round_half_up(number: Term, decimals: Term = ZERO) -> Term:
    """Round as JavaScript does, where -2.5 becomes -2."""
    if not isinstance(decimals.value, Decimal) or decimals.value not in range(11):
        raise unsupported(f"round(…, {decimals.code})")
    if decimals.value == 0:
        return call("floor", "number", calculate("+", number, constant(0.5)))
    scale = constant(10 ** int(decimals.value))
    return calculate("/", round_half_up(calculate("*", number, scale)), scale)


def can_be_empty(number: Term) -> bool:
    if number.operator in ("+", "-", "*"):
        return any(map(can_be_empty, number.operands))
    if number.operator == "coalesce":
        return can_be_empty(number.operands[1])
    return number.value is None and number.operator not in ("sum", "count", "length")


def _join_conditions(operator: str, conditions: Iterable[Term], *, neutral: Term, deciding: Term) -> Term:
    flat = [part for each in conditions for part in (each.operands if each.operator == operator else [each])]
    needed = list(dict.fromkeys(each.require("boolean") for each in flat if each != neutral))
    if deciding in needed:
        return deciding
    return operate(operator, "boolean", *needed) if len(needed) > 1 else needed[0] if needed else neutral


def _bracket(term: Term, binding: int) -> str:
    return term.code if _BINDING.get(term.operator, _TIGHTEST) >= binding else f"({term.code})"


def _unify(terms: Iterable[Term]) -> Type | None:
    types = {each.type for each in terms} - {"any"}
    return None if len(types) > 1 else types.pop() if types else "any"
