"""What an address asks of a form's submissions: its filters, its order and its columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import NamedTuple

from formside.accounts.users import User
from formside.expressions import ExpressionError, from_json
from formside.forms.controls.base import ResultKind
from formside.forms.store import Form
from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.submissions.results.columns import ResultColumn, ResultColumns
from formside.submissions.results.packing import to_comparable
from formside.submissions.store import SubmissionFilter

Parameters = Mapping[str, Sequence[str]]

BY_TIME, BY_STATE = "submission.time", "submission.state"
NEWEST_FIRST = f"-{BY_TIME}"
MAX_VALUE_FILTERS = 10
TESTS = ("is", "has", "min", "max", "answered")
_TESTS_BY_KIND: dict[ResultKind, tuple[str, ...]] = {
    "options": ("is", "answered"),
    "number": ("is", "min", "max", "answered"),
    "date": ("is", "min", "max", "answered"),
    "text": ("is", "has", "answered"),
    "files": ("answered",),
}


class ValueFilter(NamedTuple):
    """Selects the submissions in which one value of a column passes all these tests."""

    column: ResultColumn
    one_of: frozenset[float | str]
    part: str  # of a text
    least: float | None
    most: float | None
    is_answered: bool | None

    @property
    def tests_values(self) -> bool:
        return bool(self.one_of or self.part) or (self.least, self.most) != (None, None)


class ResultQuery(NamedTuple):
    form: Form
    reader: User
    columns: ResultColumns
    wanted: SubmissionFilter
    value_filters: tuple[ValueFilter, ...]
    sort: str  # a column's key, `BY_TIME` or `BY_STATE`, after a minus sign if the order is descending
    chosen: tuple[ResultColumn, ...]  # none, unless the address names some

    @property
    def needs_values(self) -> bool:
        """Whether it asks for more than the table of submissions can give by itself."""
        return bool(self.value_filters) or self.sort != NEWEST_FIRST

    @property
    def is_scattered(self) -> bool:
        return self.needs_values or self.wanted.is_scattered

    @property
    def exported_columns(self) -> Sequence[ResultColumn]:
        return self.chosen or self.columns.outer


def is_value_test(parameter: str) -> bool:
    """Say whether a parameter's name is like `min.amount`."""
    test, dot, _key = parameter.partition(".")
    return bool(dot) and test in TESTS


def parse_query(
    form: Form, reader: User, columns: ResultColumns, wanted: SubmissionFilter, parameters: Parameters
) -> ResultQuery:
    """Raises `Invalid` for what it cannot apply, since a filter that was ignored would select too much."""
    given = {name: texts for name, each in parameters.items() if (texts := [text for text in each if text.strip()])}
    tests: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for name in filter(is_value_test, given):
        test, _dot, key = name.partition(".")
        column = _get_column(columns.by_key, key, name)
        if test not in _TESTS_BY_KIND[column.kind]:
            possible = ", ".join(_TESTS_BY_KIND[column.kind])
            raise Invalid(FieldError(name, _("This column can be filtered with: %(tests)s.", tests=possible)))
        tests[key][test] = given[name]
    if len(tests) > MAX_VALUE_FILTERS:
        raise Invalid(FieldError("", _("Filter by at most %(limit)d values.", limit=MAX_VALUE_FILTERS)))

    outer = {each.key: each for each in columns.outer}
    sort = given.get("sort", [NEWEST_FIRST])[-1]
    if sort.removeprefix("-") not in (BY_TIME, BY_STATE):
        _get_column(outer, sort.removeprefix("-"), "sort")
    chosen = tuple(_get_column(outer, key, "column") for key in dict.fromkeys(given.get("column", ())))
    value_filters = tuple(_parse_filter(columns.by_key[key], each) for key, each in tests.items())
    return ResultQuery(form, reader, columns, wanted, value_filters, sort, chosen)


def _get_column(columns: Mapping[str, ResultColumn], key: str, parameter: str) -> ResultColumn:
    if key not in columns:
        message = _("The form has no column “%(name)s”. It may have been renamed.", name=key[:100])
        raise Invalid(FieldError(parameter, message))
    return columns[key]


def _parse_filter(column: ResultColumn, tests: Mapping[str, list[str]]) -> ValueFilter:
    def read(test: str) -> list[float | str]:
        return [_parse_value(column, text, f"{test}.{column.key}") for text in tests.get(test, ())]

    answered = tests.get("answered", [None])[-1]
    if answered not in (None, "true", "false"):
        raise Invalid(FieldError(f"answered.{column.key}", _("Expected %(expected)s.", expected=_("true or false"))))
    return ValueFilter(
        column,
        one_of=frozenset(read("is")),
        part=str(read("has")[-1]) if "has" in tests else "",
        least=max(map(float, read("min")), default=None),
        most=min(map(float, read("max")), default=None),
        is_answered=None if answered is None else answered == "true",
    )


def _parse_value(column: ResultColumn, text: str, parameter: str) -> float | str:
    try:
        match column.kind:
            case "number":
                return to_comparable("number", from_json(Decimal(text), "number"))
            case "date":
                return to_comparable("date", from_json(text, "date"))
        return to_comparable(column.kind, text)
    except ArithmeticError:
        raise Invalid(FieldError(parameter, _("Enter a number, such as %(example)s.", example="1234.5"))) from None
    except ExpressionError as error:
        raise Invalid(FieldError(parameter, str(error))) from None
