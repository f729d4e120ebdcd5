"""Migrates the schema with Alembic, which is imported only if there is something to migrate."""

from collections.abc import Iterable
from pathlib import Path

from sqlalchemy import Connection, inspect, text

from formside.problems import Problem

SCRIPTS = Path(__file__).with_name("migrations")
SQLITE_SCHEMA = SCRIPTS / "sqlite_schema.sql"


def current_revisions(connection: Connection) -> tuple[str, ...]:
    """Return the schema's revisions, of which there are none if the database is not Formside's."""
    if not inspect(connection).has_table("alembic_version"):
        return ()
    return tuple(connection.scalars(text("SELECT version_num FROM alembic_version")))


def is_up_to_date(connection: Connection) -> bool:
    """Whether the schema is at the last revision, whose number begins the name of the last script."""
    last_script = max(SCRIPTS.glob("versions/*.py"))
    return current_revisions(connection) == (last_script.stem.partition("_")[0],)


def begin_schema_change(connection: Connection) -> None:
    """Switch off SQLite's foreign keys, as the first step of a transaction that changes the schema.

    SQLite alters a table by dropping it and building another, and foreign keys would delete the rows that refer to it.
    """
    if connection.dialect.name == "sqlite":
        connection.detach()  # so that it never goes back to the pool like this
        for statement in ("COMMIT", "PRAGMA foreign_keys = OFF", "BEGIN IMMEDIATE"):
            connection.exec_driver_sql(statement)


def begin_new_database(connection: Connection) -> None:
    """Give a new SQLite database the last release's schema at once, in a tenth of the time that its migrations take."""
    if connection.dialect.name == "sqlite" and not inspect(connection).get_table_names():
        for statement in SQLITE_SCHEMA.read_text("utf-8").removesuffix(";\n").split(";\n\n"):
            connection.exec_driver_sql(statement)


def upgrade(connection: Connection, targets: Iterable[str] = ("head",)) -> None:
    if is_up_to_date(connection):
        return
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(SCRIPTS).replace("%", "%%"))
    try:
        for target in targets:
            command.upgrade(config, target)
    except CommandError as error:
        raise Problem(f"The data was written by a newer Formside: upgrade this one. {error}") from None
