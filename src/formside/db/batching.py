"""Serves requests that wait at the same moment together, in the order of their arrival.

On SQLite, each statement hands the GIL to another thread. So a crowd whose requests each have a thread and a
transaction costs far more than the same requests do one after the other, and all of them finish late.
"""

import asyncio
import contextvars
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Concatenate, Generic, NamedTuple, ParamSpec, TypeVar

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

P = ParamSpec("P")
T = TypeVar("T")
Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_BATCHES = 4  # that are being served at once
BATCH_SECONDS = 0.015  # of CPU, after which a batch begins no further query
PATIENCE_SECONDS = 0.05  # for which a batch keeps the next one waiting


class _Request(NamedTuple, Generic[Item, Result]):
    item: Item
    context: contextvars.Context
    reply: asyncio.Future[Result]


class Batcher(Generic[Item, Result]):
    """Hands up to `size` waiting items to `serve`, which gives a result or an exception for each.

    It may stop early, and the rest then begin the next batch. If it raises, each item is served again alone, so that
    one bad item does not fail its neighbours. With a size of 1, no item waits for the one before it.
    """

    def __init__(self, serve: Callable[[list[Item]], Awaitable[Sequence[Result | Exception]]], size: int) -> None:
        self._serve = serve
        self._size = size
        self._waiting: deque[_Request[Item, Result]] = deque()
        self._batches: set[asyncio.Task[None]] = set()
        self._dispatcher: asyncio.Task[None] | None = None

    async def submit(self, item: Item) -> Result:
        reply: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append(_Request(item, contextvars.copy_context(), reply))
        self._start_dispatcher()
        return await reply

    def _start_dispatcher(self) -> None:
        if self._waiting and (not self._dispatcher or self._dispatcher.done()):
            self._dispatcher = asyncio.create_task(self._dispatch())

    async def _dispatch(self) -> None:
        while self._waiting:
            if len(self._batches) >= MAX_BATCHES:
                await asyncio.wait(self._batches, return_when=asyncio.FIRST_COMPLETED)
                continue
            taken = [self._waiting.popleft() for _ in range(min(self._size, len(self._waiting)))]
            if batch := [request for request in taken if not request.reply.cancelled()]:
                self._batches.add(serving := self._start_serving(batch))
                serving.add_done_callback(self._batches.remove)
                if self._size > 1:
                    await asyncio.wait([serving], timeout=PATIENCE_SECONDS)

    def _start_serving(self, batch: list[_Request[Item, Result]]) -> asyncio.Task[None]:
        # A request's context holds the language of its errors, and its id for the log.
        return asyncio.create_task(self._serve_batch(batch), context=batch[0].context)

    async def _serve_batch(self, batch: list[_Request[Item, Result]]) -> None:
        try:
            outcomes = await self._serve([request.item for request in batch])
        except Exception as error:
            if len(batch) > 1:
                await asyncio.wait([self._start_serving([request]) for request in batch])
                return
            outcomes = [error]
        for (_item, _context, reply), outcome in zip(batch, outcomes, strict=False):
            if reply.cancelled():
                continue
            if isinstance(outcome, Exception):
                reply.set_exception(outcome)
            else:
                reply.set_result(outcome)
        self._waiting.extendleft(reversed(batch[len(outcomes) :]))
        self._start_dispatcher()


def bind_context(
    query: Callable[Concatenate[Connection, P], T], /, *args: P.args, **kwargs: P.kwargs
) -> Callable[[Connection], T]:
    """Have a query run with these arguments and in its caller's context, whichever batch it is in."""
    context = contextvars.copy_context()
    return lambda connection: context.run(query, connection, *args, **kwargs)


def run_queries(connection: Connection, queries: Sequence[Callable[[Connection], T]]) -> list[T | Exception]:
    """Give the result or the exception of each query in turn, and stop early if they take long."""
    outcomes: list[T | Exception] = []
    deadline = time.thread_time() + BATCH_SECONDS
    for query in queries:
        try:
            outcomes.append(query(connection))
        except DBAPIError:  # the transaction is of no use to the others either
            raise
        except Exception as error:
            outcomes.append(error)
        if time.thread_time() > deadline:
            break
    return outcomes
