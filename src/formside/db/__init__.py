"""Storage on SQLite or PostgreSQL. Each feature keeps its own tables, and its queries as functions of a connection."""

from formside.db.database import Database
from formside.db.paging import ResultPage, paginate
from formside.db.read_cache import cache_in_read
from formside.db.schema import (
    Json,
    Timestamp,
    for_update,
    insert_missing,
    metadata,
    new_id,
    new_sortable_id,
    now,
    owner_column,
    split_into_batches,
    upsert,
    workspace_column,
)

__all__ = [
    "Database",
    "Json",
    "ResultPage",
    "Timestamp",
    "cache_in_read",
    "for_update",
    "insert_missing",
    "metadata",
    "new_id",
    "new_sortable_id",
    "now",
    "owner_column",
    "paginate",
    "split_into_batches",
    "upsert",
    "workspace_column",
]
