"""The named functions. Each is one Python function, whose annotations give its type in the language.

A function is not called when an argument is empty, and gives the empty value, unless that parameter accepts None.
Lists reach it without their empty items.
"""

import calendar
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, get_args, get_origin

from formside import safe_regex
from formside.expressions.values import MAX_TEXT, QUOTIENT, ExpressionError, ListOf, Type, Value, as_text, from_json
from formside.i18n import N_, _

MAX_PATTERN = 500

T = TypeVar("T")  # in a signature: one type throughout, whichever it is
F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class FunctionParameter:
    name: str
    type: Type
    generic: bool
    accepts_empty: bool
    optional: bool


@dataclass(frozen=True)
class Function:
    name: str
    summary: str
    parameters: tuple[FunctionParameter, ...]
    result: FunctionParameter
    compute: Callable[..., Value]

    @property
    def usage(self) -> str:
        return f"{self.name}({', '.join(parameter.name for parameter in self.parameters)})"


FUNCTIONS: dict[str, Function] = {}

_TYPES: dict[object, Type] = {str: "string", Decimal: "number", bool: "boolean", date: "date", object: "any", T: "any"}


def _build_parameter(name: str, annotation: Any, optional: bool = False) -> FunctionParameter:
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    item = get_args(members[0])[0] if get_origin(members[0]) is list else None
    kind = ListOf(_TYPES[item]) if item else _TYPES[members[0]]
    return FunctionParameter(name, kind, T in (item, members[0]), NoneType in members, optional)


def function(name: str, summary: str) -> Callable[[F], F]:
    def register(compute: F) -> F:
        signature = inspect.signature(compute)
        parameters = tuple(
            _build_parameter(each.name, each.annotation, each.default is not each.empty)
            for each in signature.parameters.values()
        )
        FUNCTIONS[name] = Function(
            name, summary, parameters, _build_parameter("", signature.return_annotation), compute
        )
        return compute

    return register


def to_integer(number: Decimal) -> int:
    if number != number.to_integral_value():
        raise ExpressionError(_("%(number)s is not a whole number.", number=as_text(number)))
    return int(number)


def require_pattern(pattern: str) -> None:
    if len(pattern) > MAX_PATTERN:
        raise ExpressionError(_("A pattern can have up to %(limit)d characters.", limit=MAX_PATTERN))
    if reason := safe_regex.validate_pattern(pattern):
        raise ExpressionError(reason)


@function("if", N_("One value if the condition is true, and otherwise another"))
def _if(condition: bool | None, then: T | None, otherwise: T | None = None) -> T | None:
    return then if condition else otherwise


@function("coalesce", N_("The value, or the fallback if it is empty"))
def _coalesce(value: T | None, fallback: T | None) -> T | None:
    return fallback if value is None else value


@function("empty", N_("Whether a value is empty"))
def _empty(value: object | None) -> bool:
    return value is None


@function("text", N_("Any value as text"))
def _text(value: object) -> str:
    return as_text(value)  # type: ignore[arg-type]


@function("upper", N_("Text in capitals"))
def _upper(text: str) -> str:
    return text.upper()


@function("lower", N_("Text in small letters"))
def _lower(text: str) -> str:
    return text.lower()


@function("trim", N_("Text without the spaces around it"))
def _trim(text: str) -> str:
    return text.strip()


@function("length", N_("The number of characters"))
def _length(text: str | None) -> Decimal:
    return Decimal(len(text or ""))


@function("left", N_("The first characters"))
def _left(text: str, count: Decimal) -> str:
    return text[: max(to_integer(count), 0)]


@function("right", N_("The last characters"))
def _right(text: str, count: Decimal) -> str:
    return text[max(len(text) - to_integer(count), 0) :]


@function("replace", N_("Text with every match replaced"))
def _replace(text: str, old: str, new: str | None) -> str:
    # Enough matches to pass the limit on text, which then refuses, but not so many as to fill the memory.
    growth = len(new or "") - len(old)
    return text.replace(old, new or "", MAX_TEXT // growth + 1 if growth > 0 else -1)


@function("startsWith", N_("Whether text begins with something"))
def _starts_with(text: str | None, start: str | None) -> bool:
    return (text or "").startswith(start or "")


@function("endsWith", N_("Whether text ends with something"))
def _ends_with(text: str | None, end: str | None) -> bool:
    return (text or "").endswith(end or "")


@function("matches", N_("Whether the whole text fits a regular expression"))
def _matches(text: str | None, pattern: str) -> bool:
    require_pattern(pattern)
    return bool(safe_regex.compile_pattern(pattern).fullmatch(text or ""))


@function("number", N_("The number that text such as 7.25 stands for"))
def _number(text: str) -> Decimal:
    try:
        return Decimal(text)
    except ArithmeticError:
        raise ExpressionError(_("“%(text)s” is not a number.", text=text[:40])) from None


@function("round", N_("A number rounded to some decimals, with halves going up"))
def _round(number: Decimal, decimals: Decimal = Decimal(0)) -> Decimal:
    return number.quantize(Decimal(1).scaleb(-to_integer(decimals)), ROUND_HALF_UP)


@function("floor", N_("The whole number at or below"))
def _floor(number: Decimal) -> Decimal:
    return number.to_integral_value(ROUND_FLOOR)


@function("ceil", N_("The whole number at or above"))
def _ceil(number: Decimal) -> Decimal:
    return number.to_integral_value(ROUND_CEILING)


@function("abs", N_("A number without its sign"))
def _abs(number: Decimal) -> Decimal:
    return abs(number)


@function("mod", N_("What is left over after dividing"))
def _mod(number: Decimal, divisor: Decimal) -> Decimal:
    if not divisor:
        raise ExpressionError(_("This divides by zero."))
    rest = number % divisor
    return rest + divisor if rest * divisor < 0 else rest + 0  # as in a spreadsheet; adding 0 turns -0 into 0


@function("today", N_("Today’s date in UTC"))
def _today() -> date:
    return datetime.now(UTC).date()


@function("date", N_("The date that text such as 2031-03-09 stands for"))
def _date(text: str) -> date:
    return from_json(text, "date")  # type: ignore[return-value]


@function("year", N_("The year of a date"))
def _year(day: date) -> Decimal:
    return Decimal(day.year)


@function("month", N_("The month of a date, from 1 to 12"))
def _month(day: date) -> Decimal:
    return Decimal(day.month)


@function("day", N_("The day of the month"))
def _day(day: date) -> Decimal:
    return Decimal(day.day)


@function("weekday", N_("The day of the week, from 1 for Monday to 7"))
def _weekday(day: date) -> Decimal:
    return Decimal(day.isoweekday())


@function("addDays", N_("A date some days later"))
def _add_days(day: date, days: Decimal) -> date:
    return day + timedelta(days=to_integer(days))


@function("addMonths", N_("A date some months later"))
def _add_months(day: date, months: Decimal) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + to_integer(months), 12)
    return date(year, month + 1, min(day.day, calendar.monthrange(year, month + 1)[1]))


@function("daysBetween", N_("The days from one date to another"))
def _days_between(start: date, end: date) -> Decimal:
    return Decimal((end - start).days)


@function("age", N_("The whole years from a date of birth to today, or to another day"))
def _age(born: date, day: date = date.min) -> Decimal:
    day = _today() if day is date.min else day
    return Decimal(day.year - born.year - ((day.month, day.day) < (born.month, born.day)))


@function("sum", N_("The total of a list of numbers"))
def _sum(numbers: list[Decimal] | None) -> Decimal:
    return sum(numbers or [], Decimal(0))


@function("average", N_("The mean of a list of numbers"))
def _average(numbers: list[Decimal]) -> Decimal:
    return QUOTIENT.divide(_sum(numbers), len(numbers))


@function("min", N_("The smallest item of a list"))
def _min(items: list[T]) -> T:
    return min(items)  # type: ignore[type-var]


@function("max", N_("The largest item of a list"))
def _max(items: list[T]) -> T:
    return max(items)  # type: ignore[type-var]


@function("count", N_("How many items of a list are not empty"))
def _count(items: list[object] | None) -> Decimal:
    return Decimal(len(items or []))


@function("first", N_("The first item of a list"))
def _first(items: list[T]) -> T:
    return items[0]


@function("last", N_("The last item of a list"))
def _last(items: list[T]) -> T:
    return items[-1]


@function("join", N_("The items of a list as one text"))
def _join(items: list[object], separator: str | None = ", ") -> str:
    return (separator or "").join(map(_text, items))
