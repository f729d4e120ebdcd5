"""Reading the log is itself an entry, which is committed before anything is shown."""

from collections.abc import Mapping

from msgspec import structs

from formside.audit import admin_log, index
from formside.audit.admin_log import Actor
from formside.audit.search import AuditFilter
from formside.db import Database


async def record_search(
    db: Database, actor: Actor, action: str, wanted: AuditFilter, more: Mapping[str, str] = {}
) -> AuditFilter:
    """Bring the index up to date, and record the search. Gives the filter, which now ends before that record."""
    sequence = await db.write(admin_log.record_access, actor, action, details=wanted.audit_details | dict(more))
    await update_index(db, actor.workspace)
    return structs.replace(wanted, before=sequence)


async def update_index(db: Database, workspace: str) -> None:
    while await db.write(index.index_next_batch, workspace):  # in short transactions, between which chats can write
        pass
