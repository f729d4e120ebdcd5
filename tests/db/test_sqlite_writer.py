"""Writes that wait at the same time share a commit, and still succeed or fail one by one."""

import asyncio
import threading
from contextvars import ContextVar

import pytest
from sqlalchemy import event

from formside.db import Database, sqlite_writer
from formside.problems import Conflict, NotFound, Unavailable

caller = ContextVar("caller")


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_writer, "GROUP_SECONDS", 3600)
    database = Database(f"sqlite:///{tmp_path}/notes.db")
    with database.writing() as connection:
        connection.exec_driver_sql("CREATE TABLE notes (text TEXT PRIMARY KEY, answers TEXT REFERENCES notes)")
    yield database
    database.close()


def add(connection, text, answers=None):
    connection.exec_driver_sql("INSERT INTO notes VALUES (?, ?)", (text, answers))
    return caller.get()


def add_and_refuse(connection, text):
    add(connection, text)
    raise Conflict("Refused.")


def list_notes(db):
    with db.reading() as connection:
        return connection.exec_driver_sql("SELECT text FROM notes ORDER BY rowid").scalars().all()


def write_together(db, *changes, cancelled=None):
    """Queues changes behind one that holds the writer. Gives the type of each error, or else each caller's number."""

    async def write(number, change):
        caller.set(number)
        return await db.write(*change)

    async def main():
        gate = threading.Event()
        holding = asyncio.create_task(db.write(lambda _connection: gate.wait(60)))
        writes = [asyncio.create_task(write(*each)) for each in enumerate(changes)]
        await asyncio.sleep(0)
        if cancelled is not None:
            writes[cancelled].cancel()
            await asyncio.wait([writes[cancelled]])
        gate.set()
        return (await asyncio.gather(holding, *writes, return_exceptions=True))[1:]

    return [type(each) if isinstance(each, BaseException) else each for each in asyncio.run(main())]


def test_waiting_writes_share_one_commit_and_one_that_fails_leaves_no_trace(db):
    event.listen(db._engine, "commit", (commits := []).append)
    changes = (add, "a"), (add_and_refuse, "b"), (add, "c", "b"), (add, "d"), (add, "e", "a")
    assert write_together(db, *changes, cancelled=3) == [0, Conflict, NotFound, asyncio.CancelledError, 4]
    assert (list_notes(db), len(commits)) == (["a", "e"], 1)


def test_a_full_disk_is_reported_to_every_write_that_it_undid(db):
    def fill_disk(connection):
        connection.exec_driver_sql("PRAGMA max_page_count = 10")
        add(connection, "b" * 100_000)

    assert write_together(db, (add, "a"), (fill_disk,), (add, "c")) == [Unavailable, Unavailable, 2]
    assert list_notes(db) == ["c"]


def test_no_write_is_reported_as_done_if_the_commit_fails(db):
    def refuse_once(_connection):
        if not refused:
            refused.append(True)
            raise Conflict("No commit.")

    refused = []
    event.listen(db._engine, "commit", refuse_once)
    assert write_together(db, (add, "a"), (add, "b")) == [Conflict, Conflict]
    assert list_notes(db) == []
