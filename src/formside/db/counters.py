"""Tables of running totals, which several servers add to at once."""

from collections.abc import Iterable, Mapping
from functools import cache
from operator import itemgetter

from sqlalchemy import Connection, Executable, Table

from formside.db.schema import dialect_insert


def increment(connection: Connection, table: Table, rows: Iterable[Mapping[str, object]]) -> None:
    """Add each row's numbers to those under its primary key. Do it last: the rows stay locked, in one fixed order."""
    if ordered := sorted(rows, key=itemgetter(*table.primary_key.columns.keys())):
        connection.execute(_build_increment(connection.dialect.name, table), ordered)


@cache
def _build_increment(dialect: str, table: Table) -> Executable:
    insert = dialect_insert(dialect, table)
    sums = {column.name: column + insert.excluded[column.name] for column in table.c if not column.primary_key}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=sums)
