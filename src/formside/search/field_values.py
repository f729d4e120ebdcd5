"""The typed fields of records: filtering by them, and counting them. A field's type is that of its values."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from decimal import Context, Decimal
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, false, func, select

from formside.expressions.values import strip_zeros
from formside.i18n import _, format_number
from formside.problems import FieldError, Invalid
from formside.search.tables import record_values as table
from formside.search.words import fold
from formside.serialization import JsonStruct

FieldType = Literal["string", "number", "boolean", "date"]

MAX_LENGTH = 2000
MAX_ITEMS = 100
_COMPARED_LENGTH = 200  # characters, so that a value fits in an index
_DAY = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d\S*)?")


class FieldValue(NamedTuple):
    type: FieldType
    text: str
    folded: str
    rank: float | None


class ValueCount(JsonStruct, frozen=True):
    field: str
    value: str
    records: int


def validate(fields: Mapping[str, object]) -> Iterator[FieldError]:
    for name, given in fields.items():
        items = _as_list(given)
        if len(items) > MAX_ITEMS or not all(_is_storable(item) for item in items):
            message = _(
                "Use a text of up to %(length)s characters, a number, true or false, or a list of up to %(items)d.",
                length=format_number(MAX_LENGTH),
                items=MAX_ITEMS,
            )
            yield FieldError(f"fields.{name}", message)


def to_field_values(given: object) -> list[FieldValue]:
    """Convert what a field holds to its distinct, typed values."""
    return list({value.folded: value for value in map(_to_field_value, _as_list(given)) if value.folded}.values())


def describe(fields: Mapping[str, object]) -> str:
    """Write fields as lines of a name and its values, so that a table's row has its column names."""
    written = {name: ", ".join(value.text for value in to_field_values(given)) for name, given in fields.items()}
    return "\n".join(f"{name}: {text}" for name, text in written.items() if text)


def list_field_types(connection: Connection, collection_id: str) -> dict[str, FieldType]:
    """Return each field's type. A field whose values differ in type counts as text."""
    query = select(table.c.name, table.c.type).filter_by(collection_id=collection_id).distinct()
    found: dict[str, FieldType] = {}
    for name, type in sorted(connection.execute(query)):
        found[name] = "string" if name in found else type
    return found


def build_conditions(
    record_id: ColumnElement[Any], collection_id: str, filters: Mapping[str, object]
) -> list[ColumnElement[bool]]:
    """Turn filters on fields into SQL conditions on a record's id.

    Each filter is a value, a list of which any may match, or a range as `{"from": ..., "to": ...}`.
    Case and accents make no difference. An empty filter matches no record: it must never widen a search.
    """
    own = table.alias()
    found: list[ColumnElement[bool]] = []
    for name, wanted in filters.items():
        query = select(own.c.record_id).where(own.c.collection_id == collection_id, own.c.name == name)
        if isinstance(wanted, Mapping):
            query = query.where(*_build_range_conditions(own.c.rank, name, wanted))
        else:
            query = query.where(own.c.folded.in_([value.folded for value in to_field_values(wanted)]))
        found.append(record_id.in_(query))
    return found


def count_values(
    connection: Connection, collection_id: str, among: Select[int] | None, *where: ColumnElement[bool], limit: int
) -> list[ValueCount]:
    """Count each field's commonest values among these records, or among all. Fields come in order of name."""
    records = func.count().label("records")
    place = func.row_number().over(partition_by=table.c.name, order_by=(records.desc(), table.c.folded)).label("place")
    counted = (
        select(table.c.name, func.min(table.c.text).label("text"), records, place)
        .where(_in_scope(collection_id, among), *where)
        .group_by(table.c.name, table.c.folded)
        .subquery()
    )
    query = select(counted).where(counted.c.place <= limit).order_by(counted.c.name, counted.c.place)
    return [ValueCount(row.name, row.text, row.records) for row in connection.execute(query)]


def compute_statistics(
    connection: Connection, type: FieldType, collection_id: str, among: Select[int] | None, *where: ColumnElement[bool]
) -> dict[str, object]:
    """Summarize a field of numbers or dates. Numbers are added as decimals, so that amounts of money are exact."""
    if type not in ("number", "date"):
        return {}
    texts = connection.scalars(select(table.c.text).where(_in_scope(collection_id, among), *where)).all()
    if type == "date" or not texts:
        return {"least": min(texts, default=None), "most": max(texts, default=None)}
    numbers = [Decimal(text) for text in texts]
    mean = Context(prec=12).divide(total := sum(numbers, Decimal()), len(numbers))
    return {"least": min(numbers), "most": max(numbers), "sum": total, "mean": mean}


def _in_scope(collection_id: str, among: Select[int] | None) -> ColumnElement[bool]:
    return table.c.collection_id == collection_id if among is None else table.c.record_id.in_(among)


def _build_range_conditions(
    rank: ColumnElement[Any], name: str, ends: Mapping[object, object]
) -> Iterator[ColumnElement[bool]]:
    if not ends:
        yield false()
    for end, given in ends.items():
        limit = _to_field_value(given).rank
        if limit is None and isinstance(given, str):
            with suppress(ArithmeticError, ValueError):
                limit = float(Decimal(given))
        if end not in ("from", "to") or limit is None:
            raise Invalid(FieldError(f"filters.{name}", _("A range has “from” or “to”, each a number or a date.")))
        yield rank >= limit if end == "from" else rank <= limit


def _as_list(given: object) -> list[object]:
    return [item for item in (given if isinstance(given, list | tuple) else [given]) if item is not None]


def _is_storable(item: object) -> bool:
    if isinstance(item, int | Decimal):
        return abs(Decimal(item).adjusted()) < 100
    return isinstance(item, str) and len(item) <= MAX_LENGTH


def _to_field_value(item: object) -> FieldValue:
    if isinstance(item, bool):
        return FieldValue("boolean", str(item).lower(), str(item).lower(), None)
    if isinstance(item, int | float | Decimal) and _is_storable(number := Decimal(str(item))):
        text = strip_zeros(f"{number:f}")
        return FieldValue("number", text, text, float(number))
    text = str(item).strip()
    with suppress(ValueError):
        if _DAY.fullmatch(text):
            return FieldValue("date", text, fold(text)[:_COMPARED_LENGTH], date.fromisoformat(text[:10]).toordinal())
    return FieldValue("string", text, fold(text)[:_COMPARED_LENGTH], None)
