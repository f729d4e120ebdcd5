"""Sends committed events to the clients that follow a conversation.

Events that are handed over in memory, or fetched on another server's NOTIFY, are only a short cut. The database is the
truth: a follower reads it whenever it sees a gap, and every few seconds, which is also when it checks that its user may
still read. A follower that comes as a run begins needs no read, since the run's first events are kept for it.
"""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterable, Sequence
from contextlib import suppress

from sqlalchemy import Connection

from formside.accounts.users import User
from formside.chat import conversations
from formside.chat.events import Event, snapshot_event
from formside.db import Database
from formside.problems import Unavailable

RECHECK_SECONDS = 2
_RECHECK_STEP = 0.2
MAX_BACKLOG = 200  # events; a client that is further behind gets a snapshot
MAX_KEPT = 10  # events of a run that has just begun

# Gives the user behind a stream, if they may still read.
Authorise = Callable[[Connection], User | None]


class _Follower:
    def __init__(self, cursor: int, kept: Sequence[Event]) -> None:
        self.cursor = cursor
        self.backlog = deque(kept, maxlen=MAX_BACKLOG)
        self.woken = asyncio.Event()
        self.must_read = not (kept and kept[0].sequence == cursor + 1)

    def recheck(self) -> None:
        self.must_read = True
        self.woken.set()

    def schedule_recheck(self) -> asyncio.TimerHandle:
        """Set the time of the next check. It is rounded down, so that many followers' checks share a read."""
        loop = asyncio.get_running_loop()
        due = loop.time() + RECHECK_SECONDS
        return loop.call_at(due - due % _RECHECK_STEP, self.recheck)


class EventDelivery:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._followers: dict[str, set[_Follower]] = {}
        self._kept: dict[str, list[Event]] = {}  # by conversation
        self._is_closed = False
        self._notified: set[str] = set()
        self._has_notifications = asyncio.Event()

    def begin_run(self, conversation_id: str, events: list[Event]) -> None:
        """Publish a run's first events, and keep them for the client that has sent its message."""
        self._kept[conversation_id] = []
        self.publish(conversation_id, events)

    def publish(self, conversation_id: str, events: list[Event]) -> None:
        if (kept := self._kept.get(conversation_id)) is not None:
            kept += events
            if len(kept) > MAX_KEPT or any(event.is_last for event in events):
                del self._kept[conversation_id]
        for follower in self._followers.get(conversation_id, ()):
            follower.backlog.extend(events)
            follower.woken.set()

    def recheck(self, conversation_id: str) -> None:
        self._kept.pop(conversation_id, None)
        for follower in self._followers.get(conversation_id, ()):
            follower.recheck()

    def on_notify(self, conversation_ids: Iterable[str]) -> None:
        """Note that another server has stored events of these conversations."""
        self._notified |= self._followers.keys() & conversation_ids
        if self._notified:
            self._has_notifications.set()

    async def fetch_notified(self) -> None:
        while await self._has_notifications.wait():
            self._has_notifications.clear()
            followed, self._notified = self._notified & self._followers.keys(), set()
            cursors = {id: max(follower.cursor for follower in self._followers[id]) for id in followed}
            with suppress(Unavailable):
                for conversation_id, events in (await self._db.read(conversations.load_new_events, cursors)).items():
                    self.publish(conversation_id, events)

    def close(self) -> None:
        """End every stream, once it has sent what is stored."""
        self._is_closed = True
        for conversation_id in self._followers:
            self.recheck(conversation_id)

    async def follow(self, conversation_id: str, cursor: int, authorise: Authorise) -> AsyncGenerator[list[Event]]:
        """Yield batches of the events after `cursor`, with no gap and no repeat. An empty batch is a heartbeat."""
        follower = _Follower(cursor, self._kept.pop(conversation_id, ()))
        self._followers.setdefault(conversation_id, set()).add(follower)
        timer = follower.schedule_recheck()
        try:
            while True:
                follower.woken.clear()
                is_far_behind = len(follower.backlog) == MAX_BACKLOG
                batch: list[Event] | None = [event for event in follower.backlog if event.sequence > follower.cursor]
                follower.backlog.clear()
                if follower.must_read or is_far_behind or (batch and not _is_contiguous(batch, follower.cursor)):
                    follower.must_read, batch = False, []
                    with suppress(Unavailable):  # the stream outlasts a restart of the database
                        batch = await self._db.read_batched(
                            _catch_up, conversation_id, follower.cursor, authorise, is_far_behind
                        )
                    if batch is None:
                        return
                    timer.cancel()
                    timer = follower.schedule_recheck()
                    if len(batch) == conversations.REPLAY_PAGE:
                        follower.recheck()
                follower.cursor = batch[-1].sequence if batch else follower.cursor
                yield batch or []
                if self._is_closed and not follower.must_read:
                    return
                await follower.woken.wait()
        finally:
            timer.cancel()
            self._followers[conversation_id].remove(follower)
            if not self._followers[conversation_id]:
                del self._followers[conversation_id]


def _is_contiguous(batch: list[Event], cursor: int) -> bool:
    return all(event.sequence == expected for expected, event in enumerate(batch, cursor + 1))


def _catch_up(
    connection: Connection, conversation_id: str, cursor: int, authorise: Authorise, is_far_behind: bool
) -> list[Event] | None:
    user = authorise(connection)
    if not (conversation := user and conversations.find(connection, user, conversation_id)):
        return None
    if is_far_behind or cursor > conversation.sequence:
        return [snapshot_event(conversations.load_snapshot(connection, conversation), cursor)]
    return conversations.load_events(connection, conversation, cursor) if cursor < conversation.sequence else []
