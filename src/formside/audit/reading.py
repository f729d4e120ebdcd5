"""Reading the log is itself an entry, which is committed before anything is shown."""

from collections.abc import Mapping

from msgspec import structs

from formside.audit import index, staff
from formside.audit.search import Filter
from formside.audit.staff import Actor
from formside.db import Database


async def begin(db: Database, actor: Actor, action: str, wanted: Filter, more: Mapping[str, str] = {}) -> Filter:
    """Bring the index up to date, and record the search. Gives the filter, which now ends before that record."""
    sequence = await db.write(staff.accessed, actor, action, details=wanted.described | dict(more))
    await catch_up(db, actor.workspace)
    return structs.replace(wanted, before=sequence)


async def catch_up(db: Database, workspace: str) -> None:
    while await db.write(index.advance, workspace):  # in short transactions, between which chats can write
        pass
