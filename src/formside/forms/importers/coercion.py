"""Translates JavaScript's type coercion, which Form.io and SurveyJS both rely on, into strictly typed expressions.

A choice stores texts here, while the source's options may be numbers or booleans. So a test of a choice is tried on
each of the source's options, and becomes a test for those that pass.
"""

import re
from collections.abc import Callable
from datetime import date
from decimal import Decimal
from typing import Any

from formside.expressions import ListOf, Type, as_text
from formside.expressions.values import strip_zeros
from formside.forms.importers import terms
from formside.forms.importers.terms import FALSE, NULL, ONE, ZERO, Term, call, constant, operate

Sameness = Callable[[Any, Any], bool]

OTHER = "other"  # the source's value for an answer of one's own

_NUMBER = r"-?[0-9]{1,30}([.][0-9]{1,20})?"


def read_number(raw: object) -> Decimal | None:
    is_number = isinstance(raw, str | int | float | Decimal) and re.fullmatch(_NUMBER, str(raw).strip())
    return Decimal(str(raw)) if is_number else None


def read_date(raw: object) -> date | None:
    """Read a day, or the day of a moment, in ISO 8601."""
    try:
        return date.fromisoformat(str(raw)[:10]) if re.match(r"\d{4}-\d\d-\d\d", str(raw)) else None
    except ValueError:
        return None


def write_value(raw: Any) -> str:
    """Write a plain value as JavaScript would."""
    if isinstance(raw, Decimal) and re.fullmatch(r"-?\d+\.\d+", str(raw)):
        return strip_zeros(str(raw))
    return as_text(raw) if raw is None or isinstance(raw, bool) else str(raw)


def is_same_text(one: Any, other: Any) -> bool:
    return write_value(one) == write_value(other)


def get_options(term: Term) -> dict[str, Any] | None:
    """Give the source's value of each option, by what is stored here, if the term names a choice."""
    return term.control.options if term.control else None


def has_option(choice: Term, passes: Callable[[Any], bool]) -> Term:
    """Test whether an option that passes is chosen."""
    options = get_options(choice) or {}
    passing = _has_one_of(choice, [constant(stored) for stored, raw in options.items() if passes(raw)])
    if not (choice.control and "other" in choice.control.settings and passes(OTHER)):
        return passing
    listed = [constant(stored) for stored in options]  # an answer of one's own is stored in place of an option
    if not choice.is_list:
        return terms.any_of(
            [passing, terms.all_of([terms.is_filled(choice), terms.negate(_has_one_of(choice, listed))])]
        )
    ticked = terms.list_of(terms.choose(_has_one_of(choice, [each]), ONE) for each in listed)
    has_more = operate(">", "boolean", call("count", "number", choice), call("count", "number", ticked))
    return terms.any_of([passing, has_more])


def to_condition(term: Term) -> Term:
    """Test whether a value is truthy."""
    if term.is_constant:
        return constant(bool(term.value))
    if term.type == "boolean":
        return term
    if term.operator == "if":
        condition, then, otherwise = term.operands
        return terms.choose(condition, to_condition(then), to_condition(otherwise))
    if term.operator in ("find", "filter.length"):
        return term.operands[0]
    if term.type == "number":
        return operate("!=", "boolean", terms.or_zero(term), ZERO)
    if term.type in (None, "row"):
        raise terms.unsupported(term.code)
    if term.is_list or (term.control and term.control.stores_text):
        return terms.is_filled(term)
    falsy = has_option(term, lambda raw: write_value(raw) in ("0", "false"))
    return terms.all_of([terms.is_filled(term), terms.negate(falsy)])


def to_number(term: Term) -> Term:
    """Convert a value to a number. A text that is no number gives no value."""
    if term.type in ("number", "any"):
        return term
    if term.type == "boolean":
        return terms.choose(term, ONE, ZERO)
    if term.operator == "if":
        return terms.choose(term.operands[0], *map(to_number, term.operands[1:]))
    if term.operator == "coalesce":
        return terms.coalesce(*map(to_number, term.operands))
    if term.require("string").is_constant:
        return constant(read_number(term.value))
    if is_numeric_choice(term):
        return call("number", "number", term)
    is_number = call("matches", "boolean", term, constant(_NUMBER))
    return terms.choose(is_number, call("number", "number", term))


def is_numeric_choice(term: Term) -> bool:
    options = get_options(term)
    return not term.is_list and bool(options) and all(read_number(each) is not None for each in options or ())


def to_text(term: Term) -> Term:
    if term.type == "string" and term.control and "other" in term.control.settings:
        return terms.choose(has_option(term, lambda raw: raw == OTHER), constant(OTHER), term)
    if term.type in ("string", "any"):
        return term
    if term.operator == "if":
        return terms.choose(term.operands[0], *map(to_text, term.operands[1:]))
    if term.type in (None, "row", ListOf("row")):
        raise terms.mismatch()
    return constant(as_text(term.value)) if term.is_constant else call("text", "string", term)


def to_date(term: Term) -> Term:
    if term.is_constant and (day := read_date(term.value)):
        return constant(day)
    return term.require("date")


def convert(term: Term, wanted: Type | None = None) -> Term:
    """Convert the result of a rule to the type of the setting that gets it, or else to any that a control can hold."""
    if term.is_constant and term.value is None:
        return NULL
    converters: dict[object, Callable[[Term], Term]] = {"number": to_number, "boolean": to_condition, "date": to_date}
    if wanted in (None, "string"):
        return term if wanted is None and term.type in converters else to_text(term)
    return converters[wanted](term) if wanted in converters else term.require(wanted or "any")


def concatenate(left: Term, right: Term) -> Term:
    return operate("+", "string", to_text(left), to_text(right))


def equal(left: Term, right: Term, is_same: Sameness = is_same_text) -> Term:
    """Test two values for equality, whatever their types. Null, undefined and the empty text all mean no value."""
    if left.is_constant:
        left, right = right, left
    if left.is_constant:
        return constant(is_same(left.value, right.value))
    if right.is_constant and right.value is None and left.type != "row":
        return terms.is_empty(left)
    if left.is_list or right.is_list or "row" in (left.type, right.type):
        raise terms.mismatch()
    if right.is_constant and left.control:
        if left.control.guess:
            return operate("==", "boolean", left, constant(left.control.guess.note_value(right.value)))
        if left.control.holds_documents:
            raise terms.mismatch()
        if get_options(left) is not None:
            return has_option(left, lambda raw: is_same(raw, right.value))
    if right.is_constant and left.type == "boolean":
        matching = [each for each in (True, False) if is_same(each, right.value)]
        return left if matching == [True] else operate("==", "boolean", left, FALSE) if matching else FALSE
    if right.is_constant and left.type == "number" and read_number(right.value) is None:
        return FALSE
    return operate("==", "boolean", *_align(left, right))


def compare(operator: str, left: Term, right: Term) -> Term:
    """Order two values. It is false if one of them is empty."""
    if is_numeric_choice(left) or is_numeric_choice(right):
        left, right = to_number(left), to_number(right)
    return operate(operator, "boolean", *_align(left, right))


def contains(whole: Term, item: Term, is_same: Sameness = is_same_text) -> Term:
    """Test whether a list has an item, or a text has another in it."""
    if whole.operator == "list":
        tests = [equal(item, each, is_same) for each in whole.operands]
        needed = [each for each in tests if each != FALSE]
        if len(needed) > 1 and all(each.operator == "==" and each.operands[0] == item for each in needed):
            return operate("in", "boolean", item, terms.list_of(each.operands[1] for each in needed))
        return terms.any_of(needed)
    if whole.is_list and item.is_constant and get_options(whole) is not None:
        return has_option(whole, lambda raw: is_same(raw, item.value))
    if isinstance(whole.type, ListOf):
        return operate("in", "boolean", convert(item, whole.type.item), whole)
    return operate("in", "boolean", to_text(item), whole.require("string"))


def _has_one_of(choice: Term, options: list[Term]) -> Term:
    if choice.is_list:
        return terms.any_of(operate("in", "boolean", each, choice) for each in options)
    if len(options) > 1:
        return operate("in", "boolean", choice, terms.list_of(options))
    return operate("==", "boolean", choice, options[0]) if options else FALSE


def _align(left: Term, right: Term) -> tuple[Term, Term]:
    types = {left.type, right.type}
    if "date" in types:
        return to_date(left), to_date(right)
    if "number" in types:
        return to_number(left), to_number(right)
    if None in types or len(types - {"any"}) > 1:
        raise terms.mismatch()
    return left, right
