"""The typed fields of records: filtering by them, and counting them. A field's type is that of its values."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from decimal import Context, Decimal
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, false, func, select

from formside.i18n import _, format_number
from formside.problems import FieldError, Invalid
from formside.search.tables import record_values as table
from formside.search.words import fold
from formside.serialization import JsonStruct

FieldType = Literal["string", "number", "boolean", "date"]

MAX_LENGTH = 2000
MAX_ITEMS = 100
_COMPARED = 200  # characters, so that a value fits in an index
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
        items = _items(given)
        if len(items) > MAX_ITEMS or not all(_is_value(item) for item in items):
            message = _(
                "Use a text of up to %(length)s characters, a number, true or false, or a list of up to %(items)d.",
                length=format_number(MAX_LENGTH),
                items=MAX_ITEMS,
            )
            yield FieldError(f"fields.{name}", message)


def to_field_values(given: object) -> list[FieldValue]:
    """What a field holds, each value once."""
    return list({value.folded: value for value in map(_value, _items(given)) if value.folded}.values())


def list_field_types(connection: Connection, collection_id: str) -> dict[str, FieldType]:
    """A field whose values differ in type counts as text."""
    query = select(table.c.name, table.c.type).filter_by(collection_id=collection_id).distinct()
    found: dict[str, FieldType] = {}
    for name, type in sorted(connection.execute(query)):
        found[name] = "string" if name in found else type
    return found


def build_conditions(
    record_id: ColumnElement[Any], collection_id: str, filters: Mapping[str, object]
) -> list[ColumnElement[bool]]:
    """Each filter is a value, a list of which any may match, or a range as `{"from": ..., "to": ...}`.

    Case and accents make no difference. An empty filter matches no record: it must never widen a search.
    """
    own = table.alias()
    found: list[ColumnElement[bool]] = []
    for name, wanted in filters.items():
        query = select(own.c.record_id).where(own.c.collection_id == collection_id, own.c.name == name)
        if isinstance(wanted, Mapping):
            query = query.where(*_within(own.c.rank, name, wanted))
        else:
            query = query.where(own.c.folded.in_([value.folded for value in to_field_values(wanted)]))
        found.append(record_id.in_(query))
    return found


def count_values(
    connection: Connection, collection_id: str, among: Select[int] | None, *where: ColumnElement[bool], limit: int
) -> list[ValueCount]:
    """Each field's commonest values among these records, or among all. Fields come in order of name."""
    records = func.count().label("records")
    place = func.row_number().over(partition_by=table.c.name, order_by=(records.desc(), table.c.folded)).label("place")
    counted = (
        select(table.c.name, func.min(table.c.text).label("text"), records, place)
        .where(_of(collection_id, among), *where)
        .group_by(table.c.name, table.c.folded)
        .subquery()
    )
    query = select(counted).where(counted.c.place <= limit).order_by(counted.c.name, counted.c.place)
    return [ValueCount(row.name, row.text, row.records) for row in connection.execute(query)]


def compute_statistics(
    connection: Connection, type: FieldType, collection_id: str, among: Select[int] | None, *where: ColumnElement[bool]
) -> dict[str, object]:
    """Of numbers or dates. They are added as decimals, so that amounts of money come out exact."""
    if type not in ("number", "date"):
        return {}
    texts = connection.scalars(select(table.c.text).where(_of(collection_id, among), *where)).all()
    if type == "date" or not texts:
        return {"least": min(texts, default=None), "most": max(texts, default=None)}
    numbers = [Decimal(text) for text in texts]
    mean = Context(prec=12).divide(total := sum(numbers, Decimal()), len(numbers))
    return {"least": min(numbers), "most": max(numbers), "sum": total, "mean": mean}


def _of(collection_id: str, among: Select[int] | None) -> ColumnElement[bool]:
    return table.c.collection_id == collection_id if among is None else table.c.record_id.in_(among)


def _within(rank: ColumnElement[Any], name: str, ends: Mapping[object, object]) -> Iterator[ColumnElement[bool]]:
    if not ends:
        yield false()
    for end, given in ends.items():
        limit = _value(given).rank
        if limit is None and isinstance(given, str):
            with suppress(ArithmeticError, ValueError):
                limit = float(Decimal(given))
        if end not in ("from", "to") or limit is None:
            raise Invalid(FieldError(f"filters.{name}", _("A range has “from” or “to”, each a number or a date.")))
        yield rank >= limit if end == "from" else rank <= limit


def _items(given: object) -> list[object]:
    return [item for item in (given if isinstance(given, list | tuple) else [given]) if item is not None]


def _is_value(item: object) -> bool:
    if isinstance(item, int | Decimal):
        return abs(Decimal(item).adjusted()) < 100
    return isinstance(item, str) and len(item) <= MAX_LENGTH


def _value(item: object) -> FieldValue:
    if isinstance(item, bool):
        return FieldValue("boolean", str(item).lower(), str(item).lower(), None)
    if isinstance(item, int | float | Decimal) and _is_value(number := Decimal(str(item))):
        text = f"{number:f}".rstrip("0").removesuffix(".") if "." in f"{number:f}" else f"{number:f}"
        return FieldValue("number", text, text, float(number))
    text = str(item).strip()
    with suppress(ValueError):
        if _DAY.fullmatch(text):
            return FieldValue("date", text, fold(text)[:_COMPARED], date.fromisoformat(text[:10]).toordinal())
    return FieldValue("string", text, fold(text)[:_COMPARED], None)
