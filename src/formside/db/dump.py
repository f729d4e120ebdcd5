"""Dumps and loads every row of a database, in a form that either database takes.

The tables are read from the database and not from `metadata`, so this also works on the schema of an earlier release.
"""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, LargeBinary, MetaData, Table, func, insert, select
from sqlalchemy.exc import SAWarning

from formside.db import files
from formside.db.fulltext import is_modelled

BATCH_BYTES = 1_000_000
_FETCH_ROWS = 100
_NOT_DUMPED = ("alembic_version", files.chunks.name)


def reflect_tables(connection: Connection) -> list[Table]:
    """List the tables, each after those that it refers to.

    Full-text indexes are left out, since they fill themselves. So are the chunks of files, which only PostgreSQL uses.
    """
    found = MetaData()
    with warnings.catch_warnings(action="ignore", category=SAWarning):  # about indexes that it cannot describe
        found.reflect(connection, only=lambda name, _found: is_modelled(name) and name not in _NOT_DUMPED)
    return found.sorted_tables


def stored_columns(table: Table) -> list[str]:
    return [str(column.name) for column in table.c if not column.computed]


def dump_batches(connection: Connection, table: Table) -> Iterator[bytes]:
    """Yield the rows as MessagePack, in lists of about `BATCH_BYTES`."""
    has_files = any(isinstance(column.type, LargeBinary) for column in table.c)
    query = select(*(table.c[name] for name in stored_columns(table)))
    batch: list[msgspec.Raw] = []
    size = 0
    for row in connection.execute(query.execution_options(yield_per=1 if has_files else _FETCH_ROWS)):
        batch.append(msgspec.Raw(msgspec.msgpack.encode(tuple(row))))
        size += len(batch[-1])
        if size >= BATCH_BYTES:
            yield msgspec.msgpack.encode(batch)
            batch, size = [], 0
    if batch:
        yield msgspec.msgpack.encode(batch)


def load_batch(connection: Connection, table: Table, names: Sequence[str], batch: bytes) -> None:
    column_types: Any = tuple(table.c[name].type.python_type | None for name in names)
    rows = msgspec.msgpack.decode(batch, type=list[tuple[column_types]])
    connection.execute(insert(table), [dict(zip(names, row, strict=True)) for row in rows])


def finish_load(connection: Connection, table: Table) -> None:
    """Update PostgreSQL's id sequence and statistics after the last batch, since the rows came with their ids."""
    if connection.dialect.name == "sqlite":
        return
    name = connection.dialect.identifier_preparer.format_table(table)
    if (id_column := table.autoincrement_column) is not None:
        connection.execute(select(func.setval(func.pg_get_serial_sequence(name, id_column.name), func.max(id_column))))
    connection.exec_driver_sql(f"ANALYZE {name}")
