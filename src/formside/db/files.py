"""The bytes of uploaded files and tool files, which are moved a chunk at a time and never held whole.

On SQLite each is a file in a folder beside the database, so that storing or deleting one holds up no writer. On
PostgreSQL, whose servers share no disk, it is rows of `file_chunks`. On both, a file exists for as long as its row of
`stored_files`, which is deleted with its owner. A file in the folder that has no row is left for the scrub to remove.
"""

import errno
import logging
import os
import shutil
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple

from sqlalchemy import URL, Column, Connection, Integer, LargeBinary, Table, Text, insert, select

from formside import scratch
from formside.db.database import Database
from formside.db.schema import metadata, owner_column
from formside.i18n import _
from formside.problems import NotFound, Unavailable

CHUNK_BYTES = 256 * 1024  # part of the stored format

_INCOMING = "incoming"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

logger = logging.getLogger(__name__)


class StoredFile(NamedTuple):
    id: str
    size: int


stored_files = Table(
    "stored_files",
    metadata,
    Column("id", Text, primary_key=True),
    # One column for each kind of owner.
    owner_column("document_id", "documents.id", nullable=True, index=True),
    owner_column("tool_file_id", "tool_files.id", nullable=True, index=True),
    Column("size", Integer, nullable=False),
)

chunks = Table(
    "file_chunks",
    metadata,
    owner_column("file_id", "stored_files.id", primary_key=True),
    Column("number", Integer, primary_key=True),  # from 0
    Column("content", LargeBinary, nullable=False),
)


def add(connection: Connection, file_id: str, content: Path | bytes, **owner: str) -> None:
    """Store a file. A path must come from `reserve_temporary_path`, and the file may be moved away from it."""
    connection.execute(insert(stored_files).values(id=file_id, size=measure(content), **owner))
    with _explain_full_disk():
        if isinstance(content, Path) and connection.dialect.name == "sqlite":
            flush_to_disk(content)
            flush_to_disk(content.replace(_get_path(connection.engine.url, file_id)).parent)
        else:
            with content.open("rb") if isinstance(content, Path) else BytesIO(content) as source:
                write_content(connection, file_id, source)


def measure(content: Path | bytes) -> int:
    return content.stat().st_size if isinstance(content, Path) else len(content)


def write_content(connection: Connection, file_id: str, source: IO[bytes]) -> None:
    """Store the bytes of a file that has its row already."""
    if connection.dialect.name == "sqlite":
        create_folder(connection.engine.url)
        (path := _get_path(connection.engine.url, file_id)).touch(mode=0o600)
        with path.open("wb") as target:
            shutil.copyfileobj(source, target)
        flush_to_disk(path)
        flush_to_disk(path.parent)
    else:
        for number, content in enumerate(iter(partial(source.read, CHUNK_BYTES), b"")):
            connection.execute(insert(chunks), {"file_id": file_id, "number": number, "content": content})


def get(connection: Connection, file_id: str) -> StoredFile:
    if (size := connection.scalar(select(stored_files.c.size).filter_by(id=file_id))) is None:
        raise _deleted_error()
    if connection.dialect.name == "sqlite" and not _get_path(connection.engine.url, file_id).exists():
        raise NotFound(_("The file is missing from the server’s data folder."), code="file_missing")
    return StoredFile(file_id, size)


def read_chunks(connection: Connection, file: StoredFile) -> Iterator[bytes]:
    for start in range(0, file.size, CHUNK_BYTES):
        yield _read_chunk(connection, file.id, start)


async def stream(db: Database, file: StoredFile) -> AsyncIterator[bytes]:
    """Yield a file's chunks, with no transaction open between them. Raises `NotFound` if it is deleted meanwhile."""
    for start in range(0, file.size, CHUNK_BYTES):
        yield await db.read(_read_chunk, file.id, start)


@asynccontextmanager
async def open_as_path(db: Database, file: StoredFile) -> AsyncIterator[Path]:
    """Give a path at which another process can read a file."""
    if db.is_sqlite:
        yield _get_path(db.url, file.id)
        return
    with reserve_temporary_path(db) as path:
        await db.read(_copy_to_path, file, path)
        yield path


@contextmanager
def reserve_temporary_path(db: Database) -> Iterator[Path]:
    """Give the path of an empty file, which is removed afterwards. On SQLite it is on the stored files' disk."""
    with _explain_full_disk(), scratch.open_folder(create_folder(db.url) if db.is_sqlite else None) as folder:
        (path := folder / "file").touch(mode=0o600)
        yield path


def flush_to_disk(path: Path) -> None:
    """Wait until a file, or a folder's list of names, would survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


# SQLite's folder


def get_folder(url: URL) -> Path:
    database = Path(url.database or "")
    return database.with_name(f"{database.stem}-files")


def create_folder(url: URL) -> Path:
    """Create the folder, and return the one inside it for files that are still arriving."""
    get_folder(url).mkdir(mode=0o700, exist_ok=True)
    (incoming := get_folder(url) / _INCOMING).mkdir(exist_ok=True)
    return incoming


def list_folder(url: URL) -> set[str]:
    return {path.name for path in get_folder(url).glob("*") if path.is_file()}


def list_ids(connection: Connection) -> set[str]:
    return set(connection.scalars(select(stored_files.c.id)))


def remove_from_folder(url: URL, ids: Iterable[str]) -> None:
    for file_id in ids:
        _get_path(url, file_id).unlink(missing_ok=True)


def remove_incoming(url: URL) -> None:
    """Remove the uploads that a dead server was receiving."""
    shutil.rmtree(get_folder(url) / _INCOMING, ignore_errors=True)


def _get_path(url: URL, file_id: str) -> Path:
    return get_folder(url) / Path(file_id).name  # an id from a backup could be a path


def _copy_to_path(connection: Connection, file: StoredFile, path: Path) -> None:
    with path.open("wb") as copy:
        copy.writelines(read_chunks(connection, file))


def _read_chunk(connection: Connection, file_id: str, start: int) -> bytes:
    if connection.dialect.name == "sqlite":
        with _get_path(connection.engine.url, get(connection, file_id).id).open("rb") as file:
            file.seek(start)
            return file.read(CHUNK_BYTES)
    query = select(chunks.c.content).filter_by(file_id=file_id, number=start // CHUNK_BYTES)
    content: bytes | None = connection.scalar(query)
    if content is None:
        raise _deleted_error()
    return content


def _deleted_error() -> NotFound:
    return NotFound(_("The document has been deleted."), code="document_not_found")


@contextmanager
def _explain_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        logger.error("A file could not be written: %s", error.strerror)
        raise Unavailable(_("The server’s disk is full."), retry_after=5, code="disk_full") from error
