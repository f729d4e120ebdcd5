"""Brings the data folder, the database and the secret key to a usable state."""

import secrets
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from sqlalchemy import Column, Connection, Table, Text, insert, select
from sqlalchemy.exc import DBAPIError

from formside.accounts import workspaces
from formside.db import Database, metadata
from formside.lifecycle import founding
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


def open_database(settings: Settings) -> Database:
    db = Database(settings.database_url)
    try:
        settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(settings.data / "start.lock"):  # two first starts cannot both switch SQLite to WAL
            db.migrate()
    except OSError as error:
        raise Problem(f"The data folder {settings.data} cannot be used: {error.strerror}.") from None
    except DBAPIError as error:
        raise Problem(f"The database {db.url} cannot be opened: {str(error.orig).splitlines()[0]}") from None
    return db


def open_vault(settings: Settings, db: Database) -> Vault:
    """A wrong key stops the start, before anything can be encrypted under it."""
    with db.writing() as connection:
        db.take_turns(connection)
        known = connection.scalar(select(secret_key_fingerprints))
        key = settings.secret_key or _stored_key(settings.key_file, create=known is None)
        if not key or known not in (None, Vault(key).fingerprint):
            raise Problem(
                "The secret key is not the one that this database was set up with. "
                f"Set FORMSIDE_SECRET_KEY to that key, or put it back in {settings.key_file}."
            )
        if known is None:
            _first_start(connection, Vault(key))
    return Vault(key)


def has_key(settings: Settings, fingerprint: str | None) -> bool:
    key = settings.secret_key or _stored_key(settings.key_file, create=False)
    return bool(key and Vault(key).fingerprint == fingerprint)


def _stored_key(path: Path, *, create: bool) -> str | None:
    if create and not path.exists():
        path.touch(mode=0o600)
        path.write_text(secrets.token_urlsafe(32) + "\n")
    return path.read_text().strip() if path.exists() else None


def _first_start(connection: Connection, vault: Vault) -> None:
    connection.execute(insert(secret_key_fingerprints).values(fingerprint=vault.fingerprint))
    founding.found(connection, workspaces.DEFAULT, "Formside")
