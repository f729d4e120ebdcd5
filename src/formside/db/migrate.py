"""Migrates the schema with Alembic."""

from collections.abc import Iterable
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.util import CommandError
from sqlalchemy import Connection

from formside.problems import Problem

SCRIPTS = Path(__file__).with_name("migrations")


def current_revisions(connection: Connection) -> tuple[str, ...]:
    """Return the schema's revisions, of which there are none if the database is not Formside's."""
    return MigrationContext.configure(connection).get_current_heads()


def begin_schema_change(connection: Connection) -> None:
    """Switch off SQLite's foreign keys, as the first step of a transaction that changes the schema.

    SQLite alters a table by dropping it and building another, and foreign keys would delete the rows that refer to it.
    """
    if connection.dialect.name == "sqlite":
        connection.detach()  # so that it never goes back to the pool like this
        for statement in ("COMMIT", "PRAGMA foreign_keys = OFF", "BEGIN IMMEDIATE"):
            connection.exec_driver_sql(statement)


def upgrade(connection: Connection, targets: Iterable[str] = ("head",)) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    try:
        for target in targets:
            command.upgrade(config, target)
    except CommandError as error:
        raise Problem(f"The data was written by a newer Formside: upgrade this one. {error}") from None
