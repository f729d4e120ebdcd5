"""The functions of SurveyJS expressions that Formside can compute."""

from collections.abc import Callable, Sequence

from formside.forms.importers import coercion, references, terms
from formside.forms.importers.coercion import to_date, to_number
from formside.forms.importers.sketch import Sketch
from formside.forms.importers.terms import ZERO, Term, call, constant

_TODAY = call("today", "date")
_AGGREGATES = {"sum": "sum", "min": "min", "max": "max", "avg": "average", "count": "count"}
_PARTS_OF_A_DATE = {"year": "year", "currentYear": "year", "month": "month", "day": "day"}


def apply(name: str, arguments: list[Term]) -> Term:
    match name, arguments:
        case "iif", [condition, then, *otherwise] if len(otherwise) < 2:
            return terms.choose(coercion.to_condition(condition), then, *otherwise)
        case _, [_, *_] if name in _AGGREGATES:
            items = [item for each in arguments for item in (each.operands if each.operator == "list" else [each])]
            if name == "count" and len(items) == 1 and items[0].is_list:
                return call("count", "number", items[0])
            return _aggregate(name, terms.list_of(map(to_number, items)))
        case "round", [number, *decimals] if len(decimals) < 2:
            return terms.round_half_up(to_number(number), *decimals)
        case "today", []:
            return _TODAY
        case "today", [days]:
            return call("addDays", "date", _TODAY, terms.or_zero(to_number(days)))
        case "getDate", [day]:
            return to_date(day)
        case "age", [born]:
            return call("age", "number", to_date(born))
        case "diffDays", [start, end]:
            return terms.or_zero(call("abs", "number", call("daysBetween", "number", to_date(start), to_date(end))))
        case "dateAdd", [day, days] | [day, days, Term(value="days")]:
            added = call("addDays", "date", to_date(day), to_number(days))
            return terms.choose(coercion.to_condition(days), added)
        case "weekday", [] | [_]:
            return call("mod", "number", call("weekday", "number", _read_day(arguments)), constant(7))
        case "getYear", [day]:
            return call("year", "number", to_date(day))
        case _, [] | [_] if name in _PARTS_OF_A_DATE:
            return call(_PARTS_OF_A_DATE[name], "number", _read_day(arguments))
    raise terms.unsupported(f"{name}()")


def aggregate_rows(
    name: str, arguments: Sequence[Term], reader: Sketch, read_name: Callable[[str, Sketch, Term], Term]
) -> Term:
    """Translate a call such as `sumInArray({costs}, 'amount')`."""
    match arguments:
        case [rows, Term(value=str(column))] if (function := name.removesuffix("InArray")) in _AGGREGATES:
            cell = read_name(column, reader, references.read_row(rows, reader))
            return _aggregate(
                function, references.list_column(cell if function == "count" else cell.require("number"), rows)
            )
    raise terms.unsupported(f"{name}({', '.join(each.code for each in arguments)})")


def _read_day(arguments: list[Term]) -> Term:
    return terms.coalesce(to_date(arguments[0]), _TODAY) if arguments else _TODAY


def _aggregate(name: str, numbers: Term) -> Term:
    result = call(_AGGREGATES[name], "number", numbers)
    return terms.coalesce(result, ZERO) if name == "avg" else result
