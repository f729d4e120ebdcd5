"""Values, their types and their limits."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from decimal import Context, Decimal
from typing import Literal, TypeAlias, cast

from formside.i18n import N_, _, format_number

MAX_DIGITS = 30
MAX_TEXT = 200_000
QUOTIENT = Context(prec=28)  # division is the one operation that cannot be exact

Scalar: TypeAlias = Literal["string", "number", "boolean", "date"]


@dataclass(frozen=True)
class ListOf:
    item: "Type"


# "any" is the type of `null` and of the items of `[]`: it fits everywhere. A "row" belongs to a repeat, and
# "answers" are a grid's: a text for each question.
Type: TypeAlias = Scalar | Literal["any", "row", "answers"] | ListOf
Value: TypeAlias = str | Decimal | bool | date | list["Value"] | dict[str, "Value"] | None


class ExpressionError(Exception):
    """An expression cannot be read, typed or computed. The message says why."""


def is_assignable(given: Type, wanted: Type) -> bool:
    if isinstance(given, ListOf) and isinstance(wanted, ListOf):
        return is_assignable(given.item, wanted.item)
    return given == wanted or "any" in (given, wanted)


_DESCRIPTIONS: dict[Type, str] = {
    "string": N_("text"),
    "number": N_("a number"),
    "boolean": N_("true or false"),
    "date": N_("a date"),
    "row": N_("a row"),
    "answers": N_("a text for each question"),
    "any": N_("any value"),
    ListOf("string"): N_("a list of texts"),
    ListOf("number"): N_("a list of numbers"),
    ListOf("date"): N_("a list of dates"),
}


def describe_type(kind: Type) -> str:
    description = _DESCRIPTIONS.get(kind, N_("a list"))
    return _(description)


def check_limits(value: Value) -> Value:
    """Refuse a value that has outgrown the limits. Empty text and an empty list become None."""
    if isinstance(value, Decimal):
        is_in_range = value.is_finite() and abs(value.adjusted()) < (3 * MAX_DIGITS if value.is_zero() else MAX_DIGITS)
        if not is_in_range or len(value.as_tuple().digits) > 2 * MAX_DIGITS:
            raise ExpressionError(_("A number can have up to %(limit)d digits.", limit=MAX_DIGITS))
        return Decimal(0) if value.is_zero() and abs(value.adjusted()) > 10 else value
    if isinstance(value, str | list) and len(value) > MAX_TEXT:
        raise ExpressionError(_("This is over the limit of %(limit)s characters.", limit=format_number(MAX_TEXT)))
    return None if value in ("", []) else value


def from_json(raw: object, kind: Type) -> Value:
    """Convert a piece of JSON to a value of the type `kind`, or raise `ExpressionError`."""
    match kind, raw:
        case _, None | "":
            return None
        case ("string", str()) | ("boolean", bool()) | ("date", date()):
            return check_limits(cast("Value", raw))
        case "number", int() | float() | Decimal() if not isinstance(raw, bool):
            return check_limits(Decimal(str(raw)))
        case "date", str() if re.fullmatch(r"\d{4}-\d\d-\d\d", raw):
            with suppress(ValueError):
                return date.fromisoformat(raw)
        case "answers", dict():
            answers = {key: from_json(each, "string") for key, each in raw.items()}
            return {key: each for key, each in answers.items() if each} or None
        case ListOf(item), list() | tuple():
            return check_limits([from_json(each, item) for each in raw])
    expected = _("a date as YYYY-MM-DD") if kind == "date" else describe_type(kind)
    raise ExpressionError(_("Expected %(expected)s.", expected=expected))


def as_text(value: Value) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case Decimal():
            return format(value, "f")
        case list():
            return ", ".join(as_text(item) for item in value if item is not None)
        case dict():
            return "; ".join(f"{name}: {as_text(item)}" for name, item in value.items() if item is not None)
    return str(value)


def to_literal(value: Value) -> str:
    """Write the expression that gives this value."""
    match value:
        case None:
            return "null"
        case str():
            return '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
        case date():
            return f'date("{value}")'
        case list():
            return f"[{', '.join(map(to_literal, value))}]"
    return as_text(value)


def strip_zeros(number: str) -> str:
    """Take the trailing zeros off a written number's decimals: 2.50 becomes 2.5, and 2.00 becomes 2."""
    return number.rstrip("0").removesuffix(".") if "." in number else number
