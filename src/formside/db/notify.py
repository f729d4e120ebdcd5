"""Tells the other servers on PostgreSQL which rows to read again. A hint can be lost, so nothing may depend on one."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from sqlalchemy import Connection, bindparam, func, select

from formside.db.database import Database
from formside.db.schema import new_id

RECONNECT_SECONDS = 1
_CHANNEL = "formside"
_IDS_IN_ONE = 300  # PostgreSQL allows 8,000 bytes
_THIS_SERVER = new_id()
_NOTIFY = select(func.pg_notify(_CHANNEL, bindparam("payload")))


def send(connection: Connection, ids: Sequence[str]) -> None:
    """They leave when the transaction commits."""
    if connection.dialect.name == "postgresql":
        for first in range(0, len(ids), _IDS_IN_ONE):
            connection.execute(_NOTIFY, {"payload": " ".join([_THIS_SERVER, *ids[first : first + _IDS_IN_ONE]])})


async def listen(db: Database, hear: Callable[[list[str]], None]) -> None:
    if db.is_sqlite:
        return
    import psycopg

    address = db.url.set(drivername="postgresql").render_as_string(hide_password=False)
    while True:
        with suppress(psycopg.OperationalError):
            async with await psycopg.AsyncConnection.connect(address, autocommit=True) as connection:
                await connection.execute(f"LISTEN {_CHANNEL}")
                async for notification in connection.notifies():
                    sender, *ids = notification.payload.split()
                    if sender != _THIS_SERVER:
                        hear(ids)
        await asyncio.sleep(RECONNECT_SECONDS)
