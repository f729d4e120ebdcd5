"""Requests that wait at the same time are served together, and still succeed or fail one by one."""

import asyncio
from contextvars import ContextVar

import pytest

from formside.db import Database, batching, cache_in_read
from formside.db.batching import Batcher
from formside.problems import Conflict

caller = ContextVar("caller")


@pytest.fixture(autouse=True)
def without_time_limits(monkeypatch):
    monkeypatch.setattr(batching, "BATCH_SECONDS", 3600)
    monkeypatch.setattr(batching, "PATIENCE_SECONDS", 3600)


@pytest.fixture
def db(tmp_path):
    database = Database(f"sqlite:///{tmp_path}/notes.db")
    with database.writing() as connection:
        connection.exec_driver_sql("CREATE TABLE notes (text TEXT)")
    yield database
    database.close()


def call_together(call, items):
    async def call_as(item):
        caller.set(item)
        return await call(item)

    async def call_all():
        return await asyncio.gather(*map(call_as, items), return_exceptions=True)

    return asyncio.run(call_all())


def test_what_a_batch_leaves_is_served_before_what_came_later():
    batches = []

    async def serve_two(items):
        batches.append("".join(items))
        return [item.upper() for item in items[:2]]

    assert call_together(Batcher(serve_two, 3).submit, "abcde") == [*"ABCDE"]
    assert batches == ["abc", "cde", "e"]


def test_an_item_that_fails_its_batch_fails_alone_and_in_its_callers_context():
    async def serve(items):
        if "bad" in items:
            raise Conflict(f"Refused {caller.get()}.")
        return items

    first, refusal, last = call_together(Batcher(serve, 3).submit, ["first", "bad", "last"])
    assert (first, refusal.detail, last) == ("first", "Refused bad.", "last")


def test_a_slow_batch_does_not_hold_up_the_next(monkeypatch):
    monkeypatch.setattr(batching, "PATIENCE_SECONDS", 0.001)
    has_served_last = asyncio.Event()

    async def serve(items):
        if items == ["last"]:
            has_served_last.set()
        await has_served_last.wait()
        return items

    assert call_together(Batcher(serve, 2).submit, ["a", "b", "last"]) == ["a", "b", "last"]


def test_a_caller_who_gives_up_takes_nothing_from_the_others():
    served = []

    async def run():
        async def serve(items):
            served.extend(items)
            calls["being served"].cancel()
            calls["waiting"].cancel()
            return items

        batcher = Batcher(serve, 2)
        calls = {each: asyncio.create_task(batcher.submit(each)) for each in ("being served", "a", "waiting", "b")}
        return await calls["a"], await calls["b"]

    assert (asyncio.run(run()), served) == (("a", "b"), ["being served", "a", "b"])


def test_reads_that_wait_together_share_a_transaction_but_not_a_refusal_or_a_context(db):
    connections = set()

    def read(connection, item):
        connections.add(connection)
        if item == "bad":
            raise Conflict("Refused.")
        return caller.get()

    first, refusal, last = call_together(lambda item: db.read_batched(read, item), ["first", "bad", "last"])
    assert (first, type(refusal), last, len(connections)) == ("first", Conflict, "last", 1)


def test_a_result_is_kept_for_one_read_and_never_in_a_write(db):
    asked = []

    @cache_in_read
    def count(connection, text):
        asked.append(text)
        return connection.exec_driver_sql("SELECT count(*) FROM notes WHERE text = ?", (text,)).scalar()

    with db.reading() as connection:
        assert ([count(connection, text) for text in "aba"], asked) == ([0, 0, 0], ["a", "b"])
    with db.writing() as connection:
        assert count(connection, "a") == 0
        connection.exec_driver_sql("INSERT INTO notes VALUES ('a')")
        assert count(connection, "a") == 1
    with db.reading() as connection:
        assert count(connection, "a") == 1
