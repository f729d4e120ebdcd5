"""The functions and methods that a translated script can call: JavaScript's own, and those of Lodash and Moment."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import TypeAlias

from formside.forms.importers import checks, coercion, references, terms
from formside.forms.importers.coercion import to_condition, to_date, to_number
from formside.forms.importers.formio import operators, option_types
from formside.forms.importers.formio.operators import DAY, NOW, cast_to_number
from formside.forms.importers.references import ROWS
from formside.forms.importers.sketch import Sketch
from formside.forms.importers.terms import ZERO, Term, UnknownName, call, constant

_KNOWN_GLOBALS = {"_", "Math", "Number", "String", "Boolean", "Date", "moment", "parseFloat", "parseInt", "isNaN"}
_KNOWN_GLOBALS |= {"Array", "Object"}
_TEXT_METHODS = {"toLowerCase": "lower", "toUpperCase": "upper", "trim": "trim"}
_DATE_TESTS = {"isBefore": "<", "isAfter": ">", "isSameOrBefore": "<=", "isSameOrAfter": ">="}
_TOTAL = Term("total", "number", "total")  # stands for what `reduce` has added up so far


@dataclass(frozen=True)
class ScriptFunction:
    """A function that the script defines."""

    apply: Callable[..., Term]
    try_out: Callable[[Term], Term] | None = None  # the same, for a result that only the report needs


@dataclass(frozen=True)
class ScriptObject:
    """An object such as `{kind: "car"}`, which Lodash takes for a test of a row."""

    members: dict[str, Term]


@dataclass(frozen=True)
class Regex:
    pattern: str  # for the whole text


@dataclass(frozen=True)
class GlobalName:
    """A name that the script does not define."""

    name: str

    @property
    def is_known(self) -> bool:
        return self.name in _KNOWN_GLOBALS


Operand: TypeAlias = Term | ScriptFunction | ScriptObject | Regex | GlobalName


def require_term(operand: Operand) -> Term:
    if not isinstance(operand, Term):
        raise terms.mismatch()
    return operand


def read_property(whole: Operand, key: str, reader: Sketch) -> Term:
    if whole == GlobalName("submission") and key == "data":
        return references.read_object(reader.form)
    if isinstance(whole, GlobalName):
        raise UnknownName(f"{whole.name}.{key}")
    return operators.read_property(require_term(whole), key, reader)


def call_method(target: Operand, name: str, arguments: list[Operand], reader: Sketch) -> Term:
    """Translate `target.name(arguments)`, or without a name `target(arguments)`."""
    match target, name, arguments:
        case ScriptFunction(apply), "", _:
            return apply(*map(require_term, arguments))
        case Regex(pattern), "test", [Term() as text]:
            return checks.matches(text, pattern)
        case GlobalName("_"), "get", [Term() as whole, Term(value=str(path)), *fallback]:
            value = operators.read_path(whole, path, reader)
            is_needed = fallback and not (value.is_list and fallback[0] == terms.list_of([]))
            return terms.coalesce(value, require_term(fallback[0])) if is_needed else value
        case GlobalName("_"), "isEmpty" | "isNil", [Term() as value] if value.type == "string" or value.is_list:
            return terms.is_empty(value)
        case GlobalName("_"), "isEqual", [Term() as left, Term() as right]:
            return operators.apply_operator("===", left, right)
        case GlobalName("_"), _, [Term() as first, *rest]:
            return call_method(first, name, rest, reader)
        case GlobalName(owner), _, _:
            return _call_global(f"{owner}.{name}" if name else owner, list(map(require_term, arguments)))
        case Term() as rows, _, [each_row, *rest] if rows.type == ROWS:
            return _call_on_rows(rows, name, _to_function(each_row, reader), rest, reader)
        case Term() as ticks, "some", [] | [ScriptFunction()] if _is_ticks(ticks):
            passes = _to_function(arguments[0], reader).apply if arguments else to_condition
            return _has_tick(ticks, *(to_condition(passes(each)) for each in (terms.TRUE, terms.FALSE)))
        case Term(operator="ticks") as ticks, "includes", [Term(value=bool(wanted))]:
            return _has_tick(ticks, constant(wanted), constant(not wanted))
        case Term() as chosen, "some", [ScriptFunction() as test] if chosen.is_list and coercion.get_options(chosen):
            return _has_passing_option(chosen, test)
        case Term() as numbers, "reduce", [ScriptFunction(apply), Term() as start] if numbers.is_list:
            item = Term("item", "number", "item")
            if _find_addend(apply(_TOTAL, item)) in (item, terms.or_zero(item)):
                return terms.calculate("+", call("sum", "number", numbers), start)
        case Term() as value, _, _:
            return _call_on_value(value, name, list(map(require_term, arguments)))
    raise terms.unsupported(f".{name}()")


def _has_passing_option(chosen: Term, test: ScriptFunction) -> Term:
    options = coercion.get_options(chosen) or {}
    passes = {stored: to_condition(test.apply(constant(raw))) for stored, raw in options.items()}
    is_found = terms.any_of(
        terms.all_of([coercion.contains(chosen, constant(raw)), passes[stored]]) for stored, raw in options.items()
    )
    option_types.warn_if_test_depends_on_type(chosen, test.try_out or test.apply, passes)
    return is_found


def _call_global(name: str, arguments: list[Term]) -> Term:
    match name, arguments:
        case "Number", [value]:
            return cast_to_number(value)
        case "parseFloat" | "Number.parseFloat", [value]:
            return to_number(value)
        case "parseInt" | "Number.parseInt" | "Math.trunc", [value, *base] if base in ([], [constant(10)]):
            number = to_number(value)
            is_negative = coercion.compare("<", number, ZERO)
            return terms.choose(is_negative, call("ceil", "number", number), call("floor", "number", number))
        case "isNaN", [value]:
            return terms.is_empty(cast_to_number(value))
        case "Array.isArray", [value] if value.is_list and not _is_ticks(value):
            return terms.TRUE
        case "Object.values", [value] if _is_ticks(value):
            return Term(value.code, None, "ticks", (value,))
        case "Math.pow", [value, Term(value=power)] if power in (2, 3, 4):
            return terms.raise_to(cast_to_number(value), int(str(power)))
        case "String", [value]:
            return coercion.to_text(value)
        case "Boolean", [value]:
            return to_condition(value)
        case "Math.round", [value]:
            return terms.round_half_up(cast_to_number(value))
        case "Math.floor" | "Math.ceil" | "Math.abs", [value]:
            return call(name.removeprefix("Math."), "number", cast_to_number(value))
        case "Math.min" | "Math.max", [_, *_]:
            numbers = list(map(cast_to_number, arguments))
            extreme = call(name.removeprefix("Math."), "number", terms.list_of(numbers))
            return terms.choose(terms.all_of(map(terms.is_filled, numbers)), extreme)
        case "Date" | "moment", []:
            return NOW
        case "Date" | "moment", [value]:
            return to_date(value)
    raise terms.unsupported(f"{name}()")


def _call_on_value(value: Term, name: str, arguments: list[Term]) -> Term:
    match name, arguments:
        case "includes", [item]:
            return operators.includes(value, item)
        case "indexOf", [item]:
            return operators.search(name, operators.includes(value, item))
        case "startsWith" | "endsWith", [part]:
            return call(name, "boolean", value.require("string"), coercion.to_text(part))
        case _, [] if name in _TEXT_METHODS:
            return call(_TEXT_METHODS[name], "string", value.require("string"))
        case "toString", []:
            return coercion.to_text(value)
        case "toFixed", [] | [_]:
            return coercion.to_text(call("round", "number", value.require("number"), *arguments))
        case "round", [] | [_]:
            return terms.round_half_up(value.require("number"), *arguments)
        case "sum", []:
            return references.sum_or_empty(value)
        case "getFullYear" | "year", []:
            return call("year", "number", value.require("date"))
        case "getTime" | "valueOf", [] if value != NOW:
            days = call("daysBetween", "number", constant(date(1970, 1, 1)), value.require("date"))
            return terms.calculate("*", days, DAY)
        case _, [other] if name in _DATE_TESTS:
            return operators.apply_operator(_DATE_TESTS[name], value.require("date"), to_date(other))
        case "diff", [other, Term(value="years" | "year")] if value == NOW:
            return call("age", "number", to_date(other))
        case "diff", [other, Term(value="days" | "day")] if other != NOW:
            return call("daysBetween", "number", to_date(other), value.require("date"))
    raise terms.unsupported(f".{name}()")


def _call_on_rows(rows: Term, name: str, function: ScriptFunction, rest: list[Operand], reader: Sketch) -> Term:
    row = references.read_row(rows, reader)
    match name, rest:
        case "some", []:
            return references.in_some_row(to_condition(function.apply(row)), rows)
        case "find" | "filter", []:
            return operators.search(name, references.in_some_row(to_condition(function.apply(row)), rows))
        case "every", []:
            return terms.negate(references.in_some_row(terms.negate(to_condition(function.apply(row))), rows))
        case "map", []:
            return references.list_column(function.apply(row), rows)
        case "sumBy", []:
            return references.sum_rows_or_empty(function.apply(row), rows)
        case "reduce", [Term() as start] if addend := _find_addend(function.apply(_TOTAL, row)):
            total = references.sum_rows(addend, rows)
            return total if start == ZERO else terms.calculate("+", total, start)
    raise terms.unsupported(f".{name}()")


def _to_function(operand: Operand, reader: Sketch) -> ScriptFunction:
    """Expand Lodash's shorthands: a key's name reads that key, and an object tests that a row has its values."""
    if isinstance(operand, ScriptFunction):
        return operand
    if isinstance(operand, ScriptObject):
        return ScriptFunction(
            lambda row: terms.all_of(
                operators.apply_operator("===", operators.read_property(row, key, reader), value)
                for key, value in operand.members.items()
            )
        )
    if isinstance(operand, Term) and isinstance(path := operand.value, str):
        return ScriptFunction(lambda row: operators.read_path(row, path, reader))
    raise terms.mismatch()


def _is_ticks(term: Term) -> bool:
    """Whether it is select boxes, whose value has true or false for each option, or the list of those values."""
    return term.operator == "ticks" or bool(term.control and term.is_list and "values" in term.control.source)


def _has_tick(ticks: Term, if_ticked: Term, if_not: Term) -> Term:
    """Test whether any box passes a test, which is given by its outcome for a ticked box and for another."""
    if (if_ticked, if_not) != (terms.TRUE, terms.FALSE):
        raise terms.unsupported(ticks.code)
    return terms.is_filled(ticks.operands[0] if ticks.operator == "ticks" else ticks)


def _find_addend(step: Term) -> Term | None:
    """Find what a step of `reduce` adds to the total, if that is all it does."""
    if step.operator == "+" and _TOTAL in step.operands:
        return next((each for each in step.operands if each != _TOTAL), None)
    return None
