"""Records each reading of the audit log as an entry, which is committed before anything is shown."""

from collections.abc import Mapping

from msgspec import structs

from formside.audit import admin_log, index
from formside.audit.admin_log import Actor
from formside.audit.search import AuditFilter
from formside.db import Database


async def record_search(
    db: Database, actor: Actor, action: str, audit_filter: AuditFilter, details: Mapping[str, str] = {}
) -> AuditFilter:
    """Record a search, and bring the index up to date.

    Returns the filter, narrowed to the entries before that record.
    """
    sequence = await db.write(
        admin_log.record_access, actor, action, details=audit_filter.audit_details | dict(details)
    )
    await update_index(db, actor.workspace)
    return structs.replace(audit_filter, before=sequence)


async def update_index(db: Database, workspace: str) -> None:
    has_more = True
    while has_more:  # in short transactions, between which chats can write
        words_by_text = await db.read(index.split_next_batch, workspace)
        has_more = await db.write(index.index_next_batch, workspace, words_by_text=words_by_text)
