"""Lists in pages. A cursor is the sort key of the last item, so a page costs the same wherever it starts."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from sqlalchemy import Column, Connection, Integer, Row, Select

from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.serialization import JsonStruct

T = TypeVar("T")

PAGE_SIZE = 100


class ResultPage(JsonStruct, Generic[T], frozen=True):
    items: list[T]
    next: str | None


def paginate(
    connection: Connection,
    query: Select[*tuple[Any, ...]],
    item: Callable[[Row[*tuple[Any, ...]]], T],
    *,
    by: Column[Any],
    cursor: str | None,
    descending: bool = False,
    size: int = PAGE_SIZE,
) -> ResultPage[T]:
    if cursor:
        last = parse_numeric_cursor(cursor) if isinstance(by.type, Integer) else cursor
        query = query.where(by < last if descending else by > last)
    rows = connection.execute(query.order_by(by.desc() if descending else by).limit(size + 1)).all()
    next_cursor = str(rows[size - 1]._mapping[by]) if len(rows) > size else None
    return ResultPage(items=[item(row) for row in rows[:size]], next=next_cursor)


def parse_numeric_cursor(cursor: str) -> int:
    if not cursor.isdecimal() or len(cursor) > 18:
        raise Invalid(FieldError("cursor", _("This is not a cursor from an earlier page.")))
    return int(cursor)
