"""Tells other servers what a commit changed, through PostgreSQL's NOTIFY.

A notification is only a hint to read again. It can be lost, so whoever listens also reads on a timer.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from sqlalchemy import Connection, bindparam, func, select

from formside.db.database import SIGNALLED_CHANNELS, Database
from formside.db.schema import new_id

RECONNECT_SECONDS = 1
_CHANNEL = "formside"
_IDS_PER_NOTIFY = 300  # PostgreSQL allows 8,000 bytes
_THIS_SERVER = new_id()
_NOTIFY = select(func.pg_notify(bindparam("channel"), bindparam("payload")))


def send(connection: Connection, ids: Sequence[str]) -> None:
    """Queue a NOTIFY with these ids for the other servers. It is sent on commit."""
    for first in range(0, len(ids), _IDS_PER_NOTIFY):
        _notify(connection, _CHANNEL, ids[first : first + _IDS_PER_NOTIFY])


async def listen(db: Database, on_ids: Callable[[list[str]], None], channel: str = _CHANNEL) -> None:
    """Pass on the ids that other servers `send`, until cancelled. On SQLite, it returns at once."""
    if db.is_sqlite:
        return
    import psycopg

    address = db.url.set(drivername="postgresql").render_as_string(hide_password=False)
    while True:
        with suppress(psycopg.OperationalError):
            async with await psycopg.AsyncConnection.connect(address, autocommit=True) as connection:
                await connection.execute(f"LISTEN {channel}")
                on_ids([])  # something may have changed while nobody was listening
                async for notification in connection.notifies():
                    sender, *ids = notification.payload.split()
                    if sender != _THIS_SERVER:
                        on_ids(ids)
        await asyncio.sleep(RECONNECT_SECONDS)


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
        await asyncio.Future()  # on SQLite, there is only this process to hear from
    finally:
        db.watchers[channel].remove(from_thread)


def _notify(connection: Connection, channel: str, ids: Sequence[str]) -> None:
    if connection.dialect.name == "postgresql":
        connection.execute(_NOTIFY, {"channel": channel, "payload": " ".join([_THIS_SERVER, *ids])})
