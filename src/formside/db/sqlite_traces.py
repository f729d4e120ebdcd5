"""Takes what has been deleted out of SQLite's own files, without rewriting them.

`secure_delete` overwrites a deleted row, but its text can stay in three places:

- A full-text index keeps its words until the index is merged.
- The write-ahead log keeps old pages until it is emptied.
- When a page is split, stale copies of its rows stay in the gap between its cell pointers and its cells.

No SQL clears those gaps short of VACUUM, which stops all writers while it copies the database. So they are zeroed in
the file itself. SQLite never reads a gap, and its place is fixed by the file format: sqlite.org/fileformat2.html.
"""

import os
import struct
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from sqlalchemy import Connection, Engine

MERGE_PAGES = 500  # in one transaction
MAX_STRUCTURE_BYTES = 3500

_FULL_TEXT_INDEXES = "SELECT name FROM sqlite_schema WHERE sql LIKE 'CREATE VIRTUAL TABLE % USING fts5(%'"
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}  # by a b-tree page's first byte
_MAX_PAGES = 1 << 24  # any other page begins with a page's number, whose first byte is 0 below this
_WAL_HEADER_BYTES = 32
_FRAME_HEADER_BYTES = 24


def list_full_text_indexes(connection: Connection) -> list[str]:
    return list(connection.exec_driver_sql(_FULL_TEXT_INDEXES).scalars())


def begin_merge(connection: Connection, index: str) -> None:
    """Begin to merge all that a full-text index holds now into one segment."""
    # In SQLite 3.40, each such merge adds levels of two bytes to the index's structure, and 2,000 make it unreadable.
    structure = connection.exec_driver_sql(f"SELECT block FROM {index}_data WHERE id = 10").scalar_one()
    if len(structure) > MAX_STRUCTURE_BYTES:
        connection.exec_driver_sql(f"INSERT INTO {index}({index}) VALUES ('rebuild')")
    _command_index(connection, index, "usermerge", 2)  # or a few new segments would make `continue_merge` stop early
    _command_index(connection, index, "merge", -MERGE_PAGES)


def continue_merge(connection: Connection, index: str) -> bool:
    """Merge some more, and return whether there was a full step's work."""
    before = connection.connection.total_changes
    _command_index(connection, index, "merge", MERGE_PAGES)
    return bool(connection.connection.total_changes - before >= MERGE_PAGES)


def truncate_wal(connection: Connection) -> bool:
    """Empty the write-ahead log. Returns False if a read that began before the last write is still going on."""
    usual = _get_pragma(connection, "busy_timeout")
    connection.exec_driver_sql("PRAGMA busy_timeout = 500")  # writers wait for as long as this does
    try:
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one().busy
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {usual}")


def zero_gaps(engine: Engine, run_as_writer: Callable[[Callable[[], bool]], bool]) -> bool:
    """Zero the gap of every page, and empty the log. Returns False if a long read prevents it.

    A read that begins while the log is empty stops SQLite from writing to the main file until it ends. The file is
    cleaned during such a read, while writers go on in the log. They wait only while their own pages are cleaned last.
    """
    with engine.connect() as connection:
        page_size, page_count = _get_pragma(connection, "page_size"), _get_pragma(connection, "page_count")
        database = Path(engine.url.database or "").resolve()
        wal = Path(f"{database}-wal")

        def freeze(begin: str) -> bool:
            if not truncate_wal(connection):
                return False
            connection.exec_driver_sql(begin)
            _get_pragma(connection, "schema_version")  # a transaction begins with its first read
            return wal.stat().st_size == 0  # another process may have written in between

        def clean_written_pages() -> bool:
            written = _list_pages_in_wal(wal, page_size)
            connection.rollback()
            if not freeze("BEGIN IMMEDIATE"):
                return False
            _zero_pages(database, page_size, written)
            _empty_page_caches(connection)
            return True

        def vacuum() -> bool:
            connection.exec_driver_sql("VACUUM")
            return truncate_wal(connection)

        if page_count >= _MAX_PAGES or _get_pragma(connection, "auto_vacuum"):  # a first byte could mislead
            return run_as_writer(vacuum)
        if not run_as_writer(lambda: freeze("BEGIN")):
            return False
        _zero_pages(database, page_size, range(1, database.stat().st_size // page_size + 1))
        return run_as_writer(clean_written_pages)


def shrink(connection: Connection) -> None:
    """Give the disk its room back if most of the file is unused. Writers wait meanwhile."""
    if _get_pragma(connection, "freelist_count") > _get_pragma(connection, "page_count") // 2:
        connection.exec_driver_sql("VACUUM")
        truncate_wal(connection)


def _zero_pages(database: Path, page_size: int, numbers: Iterable[int]) -> None:
    file = _open_permanently(database, database.stat().st_ino)
    for number in numbers:
        offset = (number - 1) * page_size
        page = os.pread(file, page_size, offset)
        if page and page[0] in _HEADER_BYTES:  # not page 1, which holds only the schema
            cell_count, cells_start = struct.unpack_from(">HH", page, 3)
            start = _HEADER_BYTES[page[0]] + 2 * cell_count
            gap = page[start : cells_start or page_size]
            if gap != (zeros := bytes(len(gap))):
                os.pwrite(file, zeros, offset + start)
    os.fsync(file)


@cache
def _open_permanently(database: Path, _inode: int) -> int:
    """Open the file and never close it, since closing any descriptor of a file drops the process's locks on it."""
    return os.open(database, os.O_RDWR)


def _list_pages_in_wal(wal: Path, page_size: int) -> set[int]:
    with wal.open("rb", buffering=0) as file:
        frames = range(_WAL_HEADER_BYTES, wal.stat().st_size, _FRAME_HEADER_BYTES + page_size)
        return {int.from_bytes(os.pread(file.fileno(), 4, frame)) for frame in frames} - {0}


def _empty_page_caches(connection: Connection) -> None:
    """Commit a write, which makes other connections forget their pages. They would write the old gaps back."""
    connection.exec_driver_sql(f"PRAGMA user_version = {_get_pragma(connection, 'user_version')}")
    connection.commit()
    connection.exec_driver_sql("PRAGMA shrink_memory")  # and this one


def _command_index(connection: Connection, index: str, command: str, argument: int) -> None:
    connection.exec_driver_sql(f"INSERT INTO {index}({index}, rank) VALUES (?, ?)", (command, argument))


def _get_pragma(connection: Connection, name: str) -> int:
    return int(connection.exec_driver_sql(f"PRAGMA {name}").scalar_one())
