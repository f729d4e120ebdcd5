"""Tells other servers what a commit changed, through PostgreSQL's NOTIFY.

A notification is only a hint to read again. It can be lost, so whoever listens also reads on a timer.
"""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from secrets import token_hex
from typing import TYPE_CHECKING

from sqlalchemy import Connection, bindparam, func, select

from formside.db.database import SIGNALLED_CHANNELS, Database
from formside.db.schema import new_id, split_into_batches

if TYPE_CHECKING:
    from psycopg import AsyncConnection

RECONNECT_SECONDS = 1
PROBE_SECONDS = 3
_CHANNEL = "formside"
_IDS_PER_NOTIFY = 300  # PostgreSQL allows 8,000 bytes
_THIS_SERVER = new_id()
_NOTIFY = select(func.pg_notify(bindparam("channel"), bindparam("payload")))

logger = logging.getLogger(__name__)


def send(connection: Connection, ids: Sequence[str]) -> None:
    """Queue a NOTIFY with these ids for the other servers. It is sent on commit."""
    for batch in split_into_batches(ids, _IDS_PER_NOTIFY):
        _notify(connection, _CHANNEL, batch)


async def listen(db: Database, on_ids: Callable[[list[str]], None], channel: str = _CHANNEL) -> None:
    """Pass on the ids that other servers `send`, until cancelled. It returns if none can arrive."""
    if db.is_sqlite:
        return
    import psycopg

    while True:
        with suppress(psycopg.OperationalError):
            if not await can_listen(db):
                logger.info("The database's pooler passes on no notifications, so %s relies on its timer", channel)
                return
            async with await _connect(db) as connection:
                await connection.execute(f"LISTEN {channel}")
                on_ids([])  # something may have changed while nobody was listening
                async for notification in connection.notifies():
                    sender, *ids = notification.payload.split()
                    if sender != _THIS_SERVER:
                        on_ids(ids)
        await asyncio.sleep(RECONNECT_SECONDS)


async def can_listen(db: Database) -> bool:
    """Whether notifications arrive, which they do not through a pooler in transaction mode.

    A LISTEN there stays with a session that others go on to use, so this tries a channel that is never used again.
    """
    async with await _connect(db) as listener:
        session = await listener.execute("SELECT pg_backend_pid()")
        if await session.fetchone() == (listener.info.backend_pid,):  # a pooler makes up the second
            return True
        channel = f"probe_{token_hex(8)}"
        await listener.execute(f"LISTEN {channel}")
        async with await _connect(db) as sender:
            await sender.execute(f"NOTIFY {channel}")
        return bool([each async for each in listener.notifies(timeout=PROBE_SECONDS, stop_after=1)])


def signal(connection: Connection, channel: str) -> None:
    """Wake whoever is watching a channel once this transaction commits, in this process and on other servers."""
    if channel not in (signalled := connection.info[SIGNALLED_CHANNELS]):
        signalled.add(channel)
        _notify(connection, channel, [])


async def watch(db: Database, channel: str, wake: Callable[[], None]) -> None:
    """Call `wake` on the event loop after each `signal`, until cancelled."""
    db.watchers[channel].append(from_thread := partial(asyncio.get_running_loop().call_soon_threadsafe, wake))
    try:
        await listen(db, lambda _ids: wake(), channel)
        await asyncio.Future()  # there is only this process to hear from
    finally:
        db.watchers[channel].remove(from_thread)


async def _connect(db: Database) -> "AsyncConnection":
    from psycopg import AsyncConnection

    address = db.url.set(drivername="postgresql").render_as_string(hide_password=False)
    return await AsyncConnection.connect(address, autocommit=True, prepare_threshold=None)


def _notify(connection: Connection, channel: str, ids: Sequence[str]) -> None:
    if connection.dialect.name == "postgresql":
        connection.execute(_NOTIFY, {"channel": channel, "payload": " ".join([_THIS_SERVER, *ids])})
