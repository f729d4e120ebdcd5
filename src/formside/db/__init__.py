"""Storage on SQLite or PostgreSQL. Each feature keeps its own tables, and its queries as functions of a connection."""

from formside.db.database import Database
from formside.db.paging import Page, page_of
from formside.db.schema import (
    Json,
    Timestamp,
    add_missing,
    locked,
    metadata,
    new_id,
    now,
    owned_by,
    upsert,
    workspace_column,
)

__all__ = [
    "Database",
    "Json",
    "Page",
    "Timestamp",
    "add_missing",
    "locked",
    "metadata",
    "new_id",
    "now",
    "owned_by",
    "page_of",
    "upsert",
    "workspace_column",
]
