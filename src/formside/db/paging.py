"""Lists in pages. A cursor is the sort key of the last item, so a page costs the same wherever it starts."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from sqlalchemy import Column, Connection, Integer, Row, Select

from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.serialization import JsonStruct

T = TypeVar("T")

PAGE_SIZE = 100
PAGE_BYTES = 4_000_000

_ROWS_A_FETCH = 5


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
    weight: Column[int] | None = None,
) -> ResultPage[T]:
    """Give the page after `cursor`.

    Where rows can be large, `weight` is the column that has their bytes. A page then ends early once it has
    `PAGE_BYTES`, and the rows after it are not loaded.
    """
    if cursor:
        last = parse_numeric_cursor(cursor) if isinstance(by.type, Integer) else cursor
        query = query.where(by < last if descending else by > last)
    query = query.order_by(by.desc() if descending else by).limit(size + 1)
    if weight is not None:
        query = query.execution_options(stream_results=True, max_row_buffer=_ROWS_A_FETCH)
    rows: list[Row[*tuple[Any, ...]]] = []
    total_bytes, next_cursor = 0, None
    with connection.execute(query) as result:
        for row in result:
            if len(rows) == size or total_bytes >= PAGE_BYTES:
                next_cursor = str(rows[-1]._mapping[by])
                break
            rows.append(row)
            total_bytes += 0 if weight is None else row._mapping[weight]
    return ResultPage(items=[item(row) for row in rows], next=next_cursor)


def parse_numeric_cursor(cursor: str) -> int:
    if not cursor.isdecimal() or len(cursor) > 18:
        raise Invalid(FieldError("cursor", _("This is not a cursor from an earlier page.")))
    return int(cursor)
