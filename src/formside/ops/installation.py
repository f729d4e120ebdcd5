"""Brings the data folder, the database and the secret key to a usable state."""

import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from sqlalchemy import Column, Connection, Table, Text, insert, make_url, select
from sqlalchemy.exc import DBAPIError

from formside.accounts import workspaces
from formside.db import Database, files, metadata, migrate
from formside.ops import atomic_write, bootstrap
from formside.problems import Problem
from formside.settings import Settings
from formside.vault import Vault

secret_key_fingerprints = Table("secret_key_fingerprints", metadata, Column("fingerprint", Text, primary_key=True))


class Installation(NamedTuple):
    settings: Settings
    db: Database
    vault: Vault


def open_installation(settings: Settings) -> Installation:
    db = open_database(settings)
    return Installation(settings, db, open_vault(settings, db))


def open_existing(settings: Settings, workspace: str) -> Installation:
    """Open an installation, but never create one: an empty one would answer a command as if all were well."""
    require_data(settings)
    installation = open_installation(settings)
    with installation.db.reading() as connection:
        if not workspaces.find(connection, workspace):
            raise Problem(f"There is no workspace {workspace}.")
    return installation


def has_data(settings: Settings) -> bool:
    with closing(Database(settings.database_url)) as db, _explain_open_errors(settings, db):
        if db.is_sqlite and not _sqlite_path(db).exists():
            return False
        with db.reading() as connection:
            return bool(migrate.current_revisions(connection))


def require_data(settings: Settings) -> None:
    if not has_data(settings):
        raise Problem(
            f"The database {make_url(settings.database_url)} has none of Formside’s data. "
            "Set FORMSIDE_DATA or FORMSIDE_DATABASE_URL as the server has them."
        )


def open_database(settings: Settings) -> Database:
    db = Database(settings.database_url)
    with _explain_open_errors(settings, db):
        if db.is_sqlite and not _sqlite_path(db).exists() and files.list_folder(db.url):
            raise Problem(  # a new database would take them for deleted ones, and remove them
                f"{files.get_folder(db.url)} holds uploaded files, but their database {_sqlite_path(db)} is missing. "
                "Put it back, or move the folder away to start afresh."
            )
        create_data_files(settings, db)
        with FileLock(settings.data / "start.lock"):  # two first starts cannot both switch SQLite to WAL
            db.migrate()
    return db


def create_data_files(settings: Settings, db: Database) -> None:
    """Create the data folder and SQLite's file, which only their owner can read, even in an existing folder."""
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    if db.is_sqlite and not _sqlite_path(db).exists():
        _sqlite_path(db).touch(mode=0o600)


def open_vault(settings: Settings, db: Database) -> Vault:
    """Load the secret key, or create it. A wrong key stops the start, before anything can be encrypted under it."""
    with db.writing() as connection:
        db.acquire_startup_lock(connection)
        known = connection.scalar(select(secret_key_fingerprints))
        key = settings.secret_key or _read_key_file(settings.key_file, create=known is None)
        if not key or known not in (None, Vault(key).fingerprint):
            raise Problem(
                "The secret key is not the one that this database was set up with. "
                f"Set FORMSIDE_SECRET_KEY to that key, or put it back in {settings.key_file}."
            )
        if known is None:
            _initialize_database(connection, Vault(key))
    return Vault(key)


def has_key(settings: Settings, fingerprint: str | None) -> bool:
    key = settings.secret_key or _read_key_file(settings.key_file, create=False)
    return bool(key and Vault(key).fingerprint == fingerprint)


def _read_key_file(path: Path, *, create: bool) -> str | None:
    try:
        if create and not path.exists():
            with atomic_write.open_atomically(path) as file:
                file.write(secrets.token_urlsafe(32).encode() + b"\n")
        return path.read_text(errors="replace").strip() if path.exists() else None
    except OSError as error:
        raise Problem(f"The secret key in {path} cannot be used: {error.strerror}.") from None


def _sqlite_path(db: Database) -> Path:
    return Path(db.url.database or "")


@contextmanager
def _explain_open_errors(settings: Settings, db: Database) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Problem(f"{error.filename or settings.data} cannot be used: {error.strerror}.") from None
    except DBAPIError as error:
        raise Problem(f"The database {db.url} cannot be opened: {str(error.orig).splitlines()[0]}") from None


def _initialize_database(connection: Connection, vault: Vault) -> None:
    connection.execute(insert(secret_key_fingerprints).values(fingerprint=vault.fingerprint))
    bootstrap.create_workspace(connection, workspaces.DEFAULT_WORKSPACE, "Formside")
