"""Backup and restore: all of an installation's data in one file, which either database can take.

The file is a ZIP archive of a manifest, each table's rows and the stored files. The manifest names the schema's
version, so a later release builds that schema, fills it, and migrates it as it would any database.
"""

import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo, is_zipfile

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, Table, inspect, select
from sqlalchemy.exc import DBAPIError

from formside.db import Database, dump, files, migrate, now
from formside.ops import atomic_write, installation
from formside.problems import NotFound, Problem
from formside.settings import Settings

MANIFEST = "formside-backup.json"
FORMAT = 2  # in format 1, files were in their rows


class TableManifest(Struct, frozen=True):
    """A table's entry in the manifest. Its batches are the members NAME/0, NAME/1 and so on."""

    columns: list[str]
    batches: int


class ManifestHeader(Struct, frozen=True, rename="camel"):
    """What the manifest has in every format."""

    format: int
    release: str


class Manifest(ManifestHeader, frozen=True):
    time: datetime
    revisions: tuple[str, ...]
    key_fingerprint: str | None
    tables: dict[str, TableManifest]


def write(settings: Settings, file: Path) -> None:
    """Back up the database as it is at one moment. It is only read: a server can go on, and nothing is migrated."""
    installation.require_data(settings)
    with _explain_errors(f"Nothing was written to {file}"), closing(Database(settings.database_url)) as db:
        if file.exists() and not _is_replaceable(file):
            raise Problem(f"{file} exists and is not a backup, so it was not replaced.")
        with db.reading() as connection, atomic_write.open_atomically(file) as output:
            schema = migrate.current_revisions(connection)
            fingerprint = connection.scalar(select(installation.secret_key_fingerprints))
            with ZipFile(output, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                tables = {
                    str(table.name): _dump_table(connection, table, archive)
                    for table in dump.reflect_tables(connection)
                }
                if files.stored_files.name in tables:
                    _dump_files(connection, archive)
                manifest = Manifest(FORMAT, version("formside"), now(), schema, fingerprint, tables)
                archive.writestr(MANIFEST, msgspec.json.encode(manifest))


def restore(settings: Settings, file: Path) -> Manifest:
    """Restore a backup into an empty database, in one transaction."""
    with (
        _explain_errors("Nothing was restored"),
        ZipFile(file) as archive,
        closing(Database(settings.database_url)) as db,
    ):
        manifest = _parse_manifest(_read_member(archive, MANIFEST))
        installation.create_data_files(settings, db)
        with db.writing() as connection:
            migrate.begin_schema_change(connection)
            db.acquire_startup_lock(connection)
            if inspect(connection).get_table_names():
                raise Problem(
                    f"The database {db.url} is not empty, and a restore never overwrites data. "
                    "Set FORMSIDE_DATA to a new folder, or FORMSIDE_DATABASE_URL to a new database."
                )
            migrate.upgrade(connection, manifest.revisions)
            _load_tables(connection, manifest, archive)
            if files.stored_files.name in manifest.tables:
                _load_files(connection, archive)
            migrate.upgrade(connection)
    return manifest


def _parse_manifest(content: bytes) -> Manifest:
    header = msgspec.json.decode(content, type=ManifestHeader)
    if header.format > FORMAT:
        raise Problem(
            f"The backup is in format {header.format}, from Formside {header.release}. "
            f"This release reads formats up to {FORMAT}: upgrade it."
        )
    return msgspec.json.decode(content, type=Manifest)


def _dump_table(connection: Connection, table: Table, archive: ZipFile) -> TableManifest:
    count = 0
    for batch in dump.dump_batches(connection, table):
        archive.writestr(f"{table.name}/{count}", batch)
        count += 1
    return TableManifest(dump.stored_columns(table), count)


def _load_tables(connection: Connection, manifest: Manifest, archive: ZipFile) -> None:
    for table in dump.reflect_tables(connection):
        stored = manifest.tables.get(table.name)
        if not stored or set(stored.columns) != set(dump.stored_columns(table)):
            raise BadZipFile(f"its table {table.name} is not the one that its schema has")
        for number in range(stored.batches):
            dump.load_batch(connection, table, stored.columns, _read_member(archive, f"{table.name}/{number}"))
        dump.finish_load(connection, table)


def _dump_files(connection: Connection, archive: ZipFile) -> None:
    """Add each file as it is. PDFs and images are compressed already."""
    for file_id in sorted(files.list_ids(connection)):
        try:
            file = files.get(connection, file_id)
        except NotFound:
            folder = files.get_folder(connection.engine.url)
            raise Problem(f"No backup was made, since the stored file {folder / file_id} is missing.") from None
        with archive.open(ZipInfo(f"files/{file_id}"), "w") as member:
            member.writelines(files.read_chunks(connection, file))


def _load_files(connection: Connection, archive: ZipFile) -> None:
    for file_id in files.list_ids(connection):
        with _open_member(archive, f"files/{file_id}") as member:
            files.write_content(connection, file_id, member)


def _read_member(archive: ZipFile, name: str) -> bytes:
    with _open_member(archive, name) as member:
        return member.read()


def _open_member(archive: ZipFile, name: str) -> IO[bytes]:
    try:
        return archive.open(name)
    except KeyError:
        raise BadZipFile(f"it has no {name}") from None


def _is_replaceable(file: Path) -> bool:
    """Say whether a file is empty or a backup, so that a mistyped path cannot overwrite the database or the key."""
    if not file.is_file():
        return False
    if not is_zipfile(file):
        return file.stat().st_size == 0
    with ZipFile(file) as archive:
        return MANIFEST in archive.namelist()


@contextmanager
def _explain_errors(outcome: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Problem(f"{outcome}: {error.strerror}.") from None
    except DBAPIError as error:
        raise Problem(f"{outcome}. The database says: {str(error.orig).splitlines()[0]}") from None
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, msgspec.DecodeError) as error:
        raise Problem(f"{outcome}. The file is damaged, or is not a backup that this release reads: {error}.") from None
