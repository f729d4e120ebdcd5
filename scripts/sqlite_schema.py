"""Prints the schema that the migrations give on SQLite. `make release` keeps it, for new databases to begin from."""

from tempfile import TemporaryDirectory

from sqlalchemy import create_engine

from formside.db import migrate

_STATEMENTS = """SELECT sql FROM sqlite_master
WHERE sql IS NOT NULL AND name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow' OR name LIKE 'sqlite%')
ORDER BY type != 'table', name"""


def main() -> None:
    with TemporaryDirectory() as folder, create_engine(f"sqlite:///{folder}/new.db").begin() as connection:
        migrate.upgrade(connection)
        statements = list(connection.exec_driver_sql(_STATEMENTS).scalars())
        [revision] = migrate.current_revisions(connection)
    print("-- What the migrations give on SQLite. scripts/sqlite_schema.py writes this file, so do not edit it.")
    statements.append(f"INSERT INTO alembic_version VALUES ('{revision}')")
    print("\n\n".join(f"{each.strip()};" for each in statements).replace(" \n", "\n"))


if __name__ == "__main__":
    main()
