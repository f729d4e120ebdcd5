"""Transactions for async code: a query is a plain function of a connection, and runs whole on a worker thread."""

import asyncio
import contextvars
import logging
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Concatenate, ParamSpec, TypeVar, cast

from sqlalchemy import Connection, Table, create_engine, event, func, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError

from formside.db import batching, migrate, pgvector, read_cache, sqlite_traces
from formside.db.sqlite_writer import SqliteWriter
from formside.i18n import _
from formside.problems import NotFound, Problem, Unavailable

P = ParamSpec("P")
T = TypeVar("T")

THREADS = 8
COMPUTE_THREADS = 4
READ_BATCH_SIZE = 16
WRITE_ATTEMPTS = 4
START_LOCK = 0x466F726D
SIGNALLED_CHANNELS = "signalled_channels"  # in `Connection.info`, for `notify.signal`
_DEADLOCK = "40P01"
_FOREIGN_KEY_VIOLATIONS = ("23503", "SQLITE_CONSTRAINT_FOREIGNKEY")
_PRAGMAS = (
    "busy_timeout = 30000",
    "journal_mode = WAL",
    "synchronous = FULL",
    "foreign_keys = ON",
    "secure_delete = ON",
)

logger = logging.getLogger(__name__)


class Database:
    def __init__(self, url: str) -> None:
        try:
            self.url = make_url(url)
        except (ArgumentError, ValueError):
            raise Problem("FORMSIDE_DATABASE_URL is not a database URL.") from None
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            self._engine = create_engine(
                self.url.set(drivername="sqlite"),
                pool_size=THREADS + COMPUTE_THREADS + 1,
                pool_use_lifo=True,  # the connection that was used last has the statements and pages in its caches
            )
            event.listen(self._engine, "connect", _prepare_sqlite)
        elif self.url.get_backend_name() in ("postgres", "postgresql"):
            url_with_driver = self.url.set(drivername="postgresql+psycopg")
            self._engine = create_engine(
                url_with_driver,
                pool_size=2 * THREADS + COMPUTE_THREADS,
                pool_pre_ping=True,
                connect_args={"prepare_threshold": None},  # a pooler may give each transaction another session
            )
        else:
            raise Problem("FORMSIDE_DATABASE_URL must begin with sqlite: or postgresql:.")
        self._engine.hide_parameters = True  # errors are logged, and parameters hold what people typed
        self._readers = ThreadPoolExecutor(THREADS, "db-read")
        self._computers = ThreadPoolExecutor(COMPUTE_THREADS, "db-compute")
        # SQLite takes one writer at a time: queueing here spares its sleep-and-retry.
        self._writers = ThreadPoolExecutor(1 if self.is_sqlite else THREADS, "db-write")
        self._sqlite_writer = SqliteWriter(self.writing, self._writers)
        self._read_batcher: batching.Batcher[Callable[[Connection], object], object] = batching.Batcher(
            lambda queries: self.read(batching.run_queries, queries), READ_BATCH_SIZE
        )
        self.watchers: defaultdict[str, list[Callable[[], object]]] = defaultdict(list)  # by channel: see `notify`

    async def read(self, query: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await _run_in_thread(self._readers, lambda: self._run_query(query, *args, **kwargs))

    async def read_batched(
        self, query: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a short read that many requests make at once. Those that wait together share a transaction."""
        return cast("T", await self._read_batcher.submit(batching.bind_context(query, *args, **kwargs)))

    async def compute(self, query: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a read that can take long, such as evaluating a form. It has other threads, so no `read` waits."""
        return await _run_in_thread(self._computers, lambda: self._run_query(query, *args, **kwargs))

    def _run_query(self, query: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        with self.reading() as connection:
            return query(connection, *args, **kwargs)

    async def write(self, change: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a change, which is committed whole or not at all. It may run again, so it must do nothing else.

        After a deadlock, or a deletion of a row that it refers to, it then sees what the winner did, and can refuse in
        its own words. If it still refers to the deleted row, this raises `NotFound`.
        """
        context, attempts = contextvars.copy_context(), 0
        with _explain_outage():
            while True:
                attempts += 1
                future = self._submit(lambda connection: context.run(change, connection, *args, **kwargs))
                try:
                    return await asyncio.wrap_future(future)
                except DBAPIError as error:
                    _raise_unless_retryable(error, is_last=attempts == WRITE_ATTEMPTS)

    def _submit(self, change: Callable[[Connection], T]) -> Future[T]:
        def commit_alone() -> T:
            with self.writing() as connection:
                return change(connection)

        return self._sqlite_writer.submit(change) if self.is_sqlite else self._writers.submit(commit_alone)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Open a transaction whose queries all see the same moment."""
        with self._engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            with read_cache.keep_results(connection):
                yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Open a transaction that commits at its end. On SQLite, it holds up all other writers, so keep it short."""
        signalled: set[str] = set()
        with self._engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            connection.info[SIGNALLED_CHANNELS] = signalled
            yield connection
        for channel in signalled:
            for wake in list(self.watchers[channel]):
                wake()

    async def truncate_wal(self) -> bool:
        """Empty SQLite's write-ahead log. Returns False if a read that began before the last write prevents it."""

        def run() -> bool:
            with self._engine.connect() as connection:
                return sqlite_traces.truncate_wal(connection)

        return await _run_in_thread(self._writers, run)

    async def scrub(self) -> bool:
        """Take what has been deleted out of SQLite's files. Returns False if a long read prevents it."""
        for index in await self.read(sqlite_traces.list_full_text_indexes):
            await self.write(sqlite_traces.begin_merge, index)
            while await self.write(sqlite_traces.continue_merge, index):
                pass
        return await _run_in_thread(
            self._computers,
            lambda: sqlite_traces.zero_gaps(self._engine, lambda work: self._writers.submit(work).result()),
        )

    def shrink(self) -> None:
        """Rewrite SQLite's file if it is mostly unused, and the disk has room for that."""
        with suppress(OperationalError), self._engine.connect() as connection:
            sqlite_traces.shrink(connection)

    async def vacuum_analyze(self, *tables: Table) -> None:
        """Refresh PostgreSQL's statistics after a bulk load, or it would plan for the tables as they were."""

        def run() -> None:
            with self._engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
                connection.exec_driver_sql(f"VACUUM ANALYZE {', '.join(table.name for table in tables)}")

        if not self.is_sqlite:
            await _run_in_thread(self._writers, run)

    def acquire_startup_lock(self, connection: Connection) -> None:
        """Wait for other servers that are starting. On SQLite, the write transaction is the lock."""
        if not self.is_sqlite:
            connection.execute(select(func.pg_advisory_xact_lock(START_LOCK)))

    def migrate(self) -> None:
        with self.writing() as connection:
            migrate.begin_schema_change(connection)
            self.acquire_startup_lock(connection)
            migrate.begin_new_database(connection)
            migrate.upgrade(connection)
            pgvector.create_index(connection)

    def close(self) -> None:
        self._writers.shutdown()
        self._readers.shutdown()
        self._computers.shutdown()
        self._engine.dispose()


def _raise_unless_retryable(error: DBAPIError, *, is_last: bool) -> None:
    code = getattr(error.orig, "sqlstate", None) or getattr(error.orig, "sqlite_errorname", None)
    if is_last and code in _FOREIGN_KEY_VIOLATIONS:
        raise NotFound(_("Something that this needs has just been deleted. Nothing was saved.")) from error
    if is_last or code not in (_DEADLOCK, *_FOREIGN_KEY_VIOLATIONS):
        raise error


async def _run_in_thread(threads: ThreadPoolExecutor, work: Callable[[], T]) -> T:
    with _explain_outage():
        return await asyncio.get_running_loop().run_in_executor(threads, contextvars.copy_context().run, work)


@contextmanager
def _explain_outage() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_ERROR:  # its name for a mistaken query
            raise
        logger.error("The database is unavailable: %s", error.orig)
        detail = _("The server’s database is full or cannot be reached. Try again shortly.")
        raise Unavailable(detail, retry_after=5, code="database_unavailable") from error


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `reading` and `writing` begin the transactions
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    connection.create_function("lower", 1, _lower, deterministic=True)  # SQLite's own knows only ASCII


def _lower(text: str | None) -> str | None:
    return text and text.lower()
