"""Translates JSON Logic. It differs from JavaScript in that a missing value is null, which counts as 0."""

from functools import reduce
from itertools import pairwise
from typing import Any

from formside.forms.importers import coercion, references, terms
from formside.forms.importers.coercion import to_condition, to_number
from formside.forms.importers.formio import operators
from formside.forms.importers.formio.operators import apply_operator
from formside.forms.importers.sketch import Sketch
from formside.forms.importers.terms import NULL, ORDERINGS, ZERO, Term, UnknownName, call, constant


def translate(logic: Any, reader: Sketch, row: Term | None = None) -> Term:
    """Translate a rule of `reader`. With `row`, its variables are that row's values."""
    if isinstance(logic, list):
        return terms.list_of(translate(each, reader, row) for each in logic)
    if not isinstance(logic, dict):
        return constant(logic)
    if len(logic) != 1:
        raise terms.mismatch()
    [(operator, given)] = logic.items()
    arguments = given if isinstance(given, list) else [given]
    match operator, arguments:
        case "var", [str(path), *fallback]:
            value = _read_variable(path, reader, row)
            return terms.coalesce(value, translate(fallback[0], reader, row)) if fallback else value
        case "some" | "none", [rows, test]:
            listed = translate(rows, reader, row)
            found = references.in_some_row(
                to_condition(translate(test, reader, references.read_row(listed, reader))), listed
            )
            return found if operator == "some" else terms.negate(found)
        case "map", [rows, cell]:
            listed = translate(rows, reader, row)
            return references.list_column(translate(cell, reader, references.read_row(listed, reader)), listed)
        case "reduce", [rows, {"+": [one, other]}, start] if {"var": "accumulator"} in (one, other):
            added = other if one == {"var": "accumulator"} else one
            return apply_operator("+", _sum(translate(rows, reader, row), added, reader), translate(start, reader, row))
    return _apply(operator, [translate(each, reader, row) for each in arguments], reader)


def _read_variable(path: str, reader: Sketch, row: Term | None) -> Term:
    if row:
        return operators.read_path(row, path, reader)
    name, _dot, rest = path.partition(".")
    if not (root := operators.read_root(name, reader)):
        raise UnknownName(path)
    return operators.read_path(root, rest, reader)


def _sum(items: Term, added: Any, reader: Sketch) -> Term:
    match added:
        case {"var": "current"}:
            return call("sum", "number", items)
        case {"var": str(path) | [str(path), 0]} if path.startswith("current."):
            cell = operators.read_path(references.read_row(items, reader), path.removeprefix("current."), reader)
            return references.sum_rows(cell, items)
    raise terms.unsupported("reduce")


def _apply(operator: str, operands: list[Term], reader: Sketch) -> Term:
    match operator, operands:
        case "and" | "or", [_, *_]:
            return reduce(
                lambda left, right: apply_operator("&&" if operator == "and" else "||", left, right), operands
            )
        case "!" | "!!", [operand]:
            return to_condition(operand) if operator == "!!" else terms.negate(to_condition(operand))
        case "if" | "?:", [condition, then, *rest]:
            return terms.choose(to_condition(condition), then, _apply("if", rest, reader))
        case "if", _:
            return operands[0] if operands else NULL
        case "==" | "===" | "!=" | "!==", [left, right]:
            return apply_operator(operator, left, right)
        case _, [_, _] | [_, _, _] if operator in ORDERINGS:
            return terms.all_of(apply_operator(operator, *map(_or_zero, pair)) for pair in pairwise(operands))
        case "+" | "*", [_, *_]:
            return reduce(lambda left, right: terms.calculate(operator, left, right), map(to_number, operands))
        case "-", [operand]:
            return apply_operator("-", ZERO, _or_zero(operand))
        case "-" | "/" | "%", [left, right]:
            return apply_operator(operator, _or_zero(left), _or_zero(right))
        case "min" | "max", [_, *_]:
            return call(operator, "number", terms.list_of(terms.or_zero(to_number(each)) for each in operands))
        case "cat", [_, *_]:
            return reduce(coercion.concatenate, operands)
        case "in", [item, whole]:
            return operators.includes(whole, item)
        case "_sumBy", [rows, Term(value=str(path))]:
            cell = operators.read_path(references.read_row(rows, reader), path, reader)
            return references.sum_rows_or_empty(cell, rows)
        case "_sum", [numbers]:
            return references.sum_or_empty(numbers)
    raise terms.unsupported(operator)


def _or_zero(term: Term) -> Term:
    return terms.or_zero(term) if term.type == "number" else term
