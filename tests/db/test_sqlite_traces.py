"""No trace of a deleted row stays in SQLite's files, and the other rows stay whole."""

import asyncio
import random
import re
from contextlib import closing

import pytest

from formside.db import Database, sqlite_traces, word_index
from support.disk import read_folder


class Notes:
    """A table whose pages keep splitting, with an index and a full-text index. Each row has a marker of its own."""

    def __init__(self, folder):
        self.folder, self.db = folder, Database(f"sqlite:///{folder}/notes.db")
        self.chance, self.markers = random.Random(1), {}
        with self.db.writing() as connection:
            connection.exec_driver_sql("CREATE TABLE notes (id INTEGER PRIMARY KEY, marker TEXT UNIQUE, words TEXT)")
            for statement in word_index.creation(connection, "notes"):
                connection.exec_driver_sql(statement)

    def add(self, connection, count):
        for _ in range(count):
            id = self.chance.getrandbits(40)
            self.markers[id] = marker = f"{self.chance.getrandbits(24):06x}zq{id:010x}"
            words = [marker, *(f"w{self.chance.randrange(5000)}" for _ in range(self.chance.choice([1, 20, 100, 900])))]
            connection.exec_driver_sql("INSERT INTO notes VALUES (?, ?, ?)", (id, marker, " ".join(words)))

    def delete_a_third(self, connection):
        ids = self.chance.sample(sorted(self.markers), len(self.markers) // 3)
        connection.exec_driver_sql("DELETE FROM notes WHERE id = ?", [(id,) for id in ids])
        for id in ids:
            del self.markers[id]

    def find_traces(self):
        return {int(id, 16) for id in re.findall(rb"zq([0-9a-f]{10})", read_folder(self.folder))} - set(self.markers)

    def assert_whole(self):
        with self.db.writing() as connection:
            assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
            connection.exec_driver_sql("INSERT INTO notes_fulltext(notes_fulltext, rank) VALUES ('integrity-check', 1)")
            assert dict(connection.exec_driver_sql("SELECT id, marker FROM notes").all()) == self.markers

    def close(self):
        self.db.close()


@pytest.fixture
def notes(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_traces, "MERGE_PAGES", 4)
    with closing(Notes(tmp_path)) as opened:
        with opened.db.writing() as connection:
            opened.add(connection, 900)
        with opened.db.writing() as connection:
            opened.delete_a_third(connection)
        yield opened


def test_page_splits_leave_copies_that_only_zeroing_the_gaps_removes(notes, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sqlite_traces, "_zero_pages", lambda *_arguments: None)
        assert asyncio.run(notes.db.scrub())
    assert notes.find_traces()
    assert asyncio.run(notes.db.scrub())
    assert notes.find_traces() == set()
    notes.assert_whole()


def test_writers_go_on_during_a_scrub_and_bring_no_trace_back(notes, monkeypatch):
    zero_pages = sqlite_traces._zero_pages

    def write_meanwhile(database, page_size, numbers):
        if isinstance(numbers, range):  # the pass over the whole file
            asyncio.run(notes.db.write(notes.add, 50))
        zero_pages(database, page_size, numbers)

    monkeypatch.setattr(sqlite_traces, "_zero_pages", write_meanwhile)
    for _ in range(6):
        assert asyncio.run(notes.db.scrub())
        asyncio.run(notes.db.write(notes.add, 150))
        assert notes.find_traces() == set()
        asyncio.run(notes.db.write(notes.delete_a_third))
    notes.assert_whole()


def test_a_long_read_puts_the_scrub_off_and_keeps_its_view(notes):
    with notes.db.reading() as connection:
        before = connection.exec_driver_sql("SELECT count(*) FROM notes").scalar()
        asyncio.run(notes.db.write(notes.delete_a_third))
        assert not asyncio.run(notes.db.scrub())
        assert len(connection.exec_driver_sql("SELECT words FROM notes").all()) == before
    assert asyncio.run(notes.db.scrub())
    assert notes.find_traces() == set()


def test_many_scrubs_do_not_wear_a_full_text_index_out(notes, monkeypatch):
    monkeypatch.setattr(sqlite_traces, "MAX_STRUCTURE_BYTES", 60)
    for _ in range(30):
        asyncio.run(notes.db.write(notes.add, 1))
        asyncio.run(notes.db.scrub())
        with notes.db.reading() as connection:
            assert len(connection.exec_driver_sql("SELECT block FROM notes_fulltext_data WHERE id = 10").scalar()) < 80
    notes.assert_whole()


def test_a_database_with_pages_of_another_kind_is_rewritten_instead(notes):
    with notes.db.reading() as connection:
        for statement in ("COMMIT", "PRAGMA auto_vacuum = FULL", "VACUUM"):
            connection.exec_driver_sql(statement)
    asyncio.run(notes.db.write(notes.delete_a_third))
    assert asyncio.run(notes.db.scrub())
    assert notes.find_traces() == set()
    notes.assert_whole()
