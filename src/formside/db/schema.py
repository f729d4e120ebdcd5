"""The column types, columns and statements that all features' tables share."""

import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import (
    Column,
    Connection,
    DateTime,
    Dialect,
    Executable,
    ForeignKey,
    MetaData,
    Select,
    Table,
    Text,
    TypeDecorator,
    event,
)
from sqlalchemy.dialects import postgresql, sqlite

from formside import serialization

T = TypeVar("T")
Q = TypeVar("Q", bound=Select[*tuple[Any, ...]])

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def new_id() -> str:
    return secrets.token_hex(12)


def new_sortable_id() -> str:
    """Make an id that begins with the time, so that it also orders a table's pages."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(5)}"


def now() -> datetime:
    return datetime.now(UTC)


class Timestamp(TypeDecorator[datetime]):
    """A moment in UTC, whichever database holds it."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Json(TypeDecorator[Any]):
    """A typed value, stored as JSON text so that its decimals and key order come back as they were."""

    impl = Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape

    def process_bind_param(self, value: object, dialect: Dialect) -> str | None:
        return None if value is None else serialization.encode(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else serialization.load(value, self.shape)


def owner_column(name: str, owner: str, **options: Any) -> Column[str]:
    """Define a column that names the row's owner. The row is deleted with it."""
    return Column(name, Text, ForeignKey(owner, ondelete="CASCADE"), **{"nullable": False, **options})


def workspace_column(**options: Any) -> Column[str]:
    return owner_column("workspace", "workspaces.key", **options)


def for_update(query: Q) -> Q:
    """Hold the rows against other writers until the transaction ends. On SQLite, a write already holds everything.

    To rule out a deadlock, lock in this order: workspace, user, form, conversations by id, and the audit log's head.
    """
    return query.with_for_update(key_share=True)  # FOR NO KEY UPDATE, which lets rows that refer to these be added


@contextmanager
def binary_results(connection: Connection) -> Iterator[None]:
    """Have PostgreSQL send these queries' bytes as they are. As hexadecimal text, large ones take far more CPU."""

    def ask_for_binary(_connection: Connection, cursor: Any, *_details: object) -> None:
        if connection.dialect.name == "postgresql":
            cursor.format = 1  # psycopg's Format.BINARY, which is not imported on SQLite

    event.listen(connection, "before_cursor_execute", ask_for_binary)
    try:
        yield
    finally:
        event.remove(connection, "before_cursor_execute", ask_for_binary)


def split_into_batches(keys: Sequence[T], size: int = 500) -> Iterator[Sequence[T]]:
    """Split keys into lists that are short enough for one statement."""
    return (keys[start : start + size] for start in range(0, len(keys), size))


def dialect_insert(dialect: str, table: Table) -> sqlite.Insert | postgresql.Insert:
    """Begin an INSERT that can take an ON CONFLICT clause."""
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


def upsert(connection: Connection, table: Table, **row: object) -> None:
    """Insert a row, or replace the one that has its primary key."""
    connection.execute(_build_upsert(connection.dialect.name, table, tuple(row)), row)


@cache
def _build_upsert(dialect: str, table: Table, columns: tuple[str, ...]) -> Executable:
    insert = dialect_insert(dialect, table)
    given = {name: insert.excluded[name] for name in columns}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=given)


def insert_missing(connection: Connection, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
    """Insert those of the rows whose primary key is not there yet."""
    if rows:
        connection.execute(_build_insert_missing(connection.dialect.name, table), rows)


@cache
def _build_insert_missing(dialect: str, table: Table) -> Executable:
    return dialect_insert(dialect, table).on_conflict_do_nothing()
