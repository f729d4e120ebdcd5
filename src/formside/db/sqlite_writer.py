"""Commits SQLite's waiting writes together, so that they share one wait for the disk.

Each change has a savepoint, so one that fails takes nothing from the others. No caller hears before the commit.
"""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import Connection

T = TypeVar("T")

GROUP_SECONDS = 0.02  # a transaction that has run for this long takes no further change


class SqliteWriter:
    def __init__(self, begin: Callable[[], AbstractContextManager[Connection]], thread: Executor) -> None:
        self._begin = begin
        self._thread = thread
        self._waiting: deque[tuple[Callable[[Connection], Any], Future[Any]]] = deque()

    def submit(self, change: Callable[[Connection], T]) -> Future[T]:
        """Queue a change. Changes run in the order of their arrival."""
        self._waiting.append((change, future := Future[T]()))
        self._thread.submit(self._commit_waiting)
        return future

    def _commit_waiting(self) -> None:
        if not self._waiting:  # an earlier transaction has taken it
            return
        first, future = self._waiting.popleft()
        if not future.set_running_or_notify_cancel():
            return
        group = [future]
        try:
            with self._begin() as connection:
                deadline = time.monotonic() + GROUP_SECONDS
                replies = [partial(future.set_result, first(connection))]  # alone so far, so it needs no savepoint
                while self._waiting and time.monotonic() < deadline:
                    change, future = self._waiting.popleft()
                    if future.set_running_or_notify_cancel():
                        group.append(future)
                        replies.append(_run_in_savepoint(connection, change, future))
        except BaseException as error:
            replies = [partial(each.set_exception, error) for each in group]
        for reply in replies:
            reply()


def _run_in_savepoint(connection: Connection, change: Callable[[Connection], T], future: Future[T]) -> "partial[None]":
    """Run a change, and give the call that will tell its future how it went."""
    connection.exec_driver_sql("SAVEPOINT change")
    try:
        reply = partial(future.set_result, change(connection))
    except Exception as error:
        if not connection.connection.in_transaction:  # on a full disk, SQLite rolls everything back by itself
            raise
        connection.exec_driver_sql("ROLLBACK TO change")
        reply = partial(future.set_exception, error)
    connection.exec_driver_sql("RELEASE change")
    return reply
