"""Optimistic concurrency: compute from a read, then write briefly, and start again if what was read has changed."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from contextlib import nullcontext, suppress
from typing import TypeVar
from weakref import WeakValueDictionary

from formside.i18n import _
from formside.problems import Unavailable

T = TypeVar("T")

MAX_ATTEMPTS = 10

_queues: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()


class Outdated(Exception):
    """Raised in a write transaction, to roll it back, when what it was computed from has changed."""


async def retry_if_outdated(attempt: Callable[[], Awaitable[T]], *, queue: Hashable = None) -> T:
    """Run `attempt`, which reads and then writes, until it no longer raises `Outdated`.

    Calls that name the same `queue` take turns within this process, so that they do not keep outdating one another.
    """
    async with _queues.setdefault(queue, asyncio.Lock()) if queue else nullcontext():
        for _number in range(MAX_ATTEMPTS):
            with suppress(Outdated):
                return await attempt()
    detail = _("Other requests kept changing this at the same time. Nothing was saved. Try again.")
    raise Unavailable(detail, retry_after=1, code="busy")
