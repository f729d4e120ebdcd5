"""What a collection holds: its records, and their values and passages, which are made from them for searching."""

from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Double,
    ForeignKey,
    Index,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    select,
)

from formside.db import Json, Timestamp, metadata, owner_column
from formside.documents import store as documents

records = Table(
    "records",
    metadata,
    Column("id", Integer, primary_key=True),
    owner_column("collection_id", "collections.id"),
    Column("key", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("folded_title", Text, nullable=False),
    Column("updated", Timestamp, nullable=False),
    Column("state", Text, nullable=False),
    Column("failure", Text),
    Column("document_id", Text, ForeignKey("documents.id", ondelete="SET NULL"), index=True),
    Column("owns_document", Boolean, nullable=False),  # it was uploaded for this record alone
    Column("fields", Json(dict[str, Any]), nullable=False),
    Column("text", Text, nullable=False),
    UniqueConstraint("collection_id", "key"),
    Index(None, "collection_id", "updated"),
    Index(None, "state", "collection_id"),
)

record_values = Table(
    "record_values",
    metadata,
    Column("record_id", Integer, ForeignKey("records.id", ondelete="CASCADE"), nullable=False),
    Column("collection_id", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("text", Text, nullable=False),
    Column("folded", Text, nullable=False),
    Column("rank", Double),  # what orders a number or a date
    Index(None, "record_id", "name", "folded"),
    Index(None, "collection_id", "name", "type"),
    Index(None, "collection_id", "name", "folded", "record_id"),
)

passages = Table(
    "passages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("record_id", Integer, ForeignKey("records.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("collection_id", Text, nullable=False),
    Column("lot", Double, nullable=False),  # drawn from 0 to 1, so that the lowest are a fair sample
    Column("page", Integer),  # of a document, from 1
    Column("text", Text, nullable=False),
    Column("terms", Text, nullable=False),  # under a full-text index
    Index(None, "collection_id", "lot"),
)


def drop_files(connection: Connection, *of_records: ColumnElement[bool]) -> None:
    documents.remove(connection, select(records.c.document_id).where(records.c.owns_document, *of_records))
