"""What a collection holds: its records, and the values, passages and vectors that are made from them for searching."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    Table,
    Text,
    UniqueConstraint,
    select,
)

from formside.db import Json, Timestamp, metadata, owner_column
from formside.documents import store as documents

# What `records.indexed_with` can be, besides the id of the model that has embedded all the record's passages.
WORDS_ONLY = ""
CUT_WITHOUT_HEADINGS = "1.0.0"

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
    Column("indexed_with", Text, nullable=False, server_default=CUT_WITHOUT_HEADINGS),
    UniqueConstraint("collection_id", "key"),
    Index(None, "collection_id", "indexed_with"),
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
    Column("context", Text, nullable=False, server_default=""),  # the headings and column names above it
    Index(None, "collection_id", "lot"),
)

embeddings = Table(
    "embeddings",
    metadata,
    Column("passage_id", Integer, ForeignKey("passages.id", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    Column("collection_id", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("batch", BigInteger, nullable=False),  # higher for those that were stored later
    Column("signs", LargeBinary, nullable=False),
    Column("vector", LargeBinary, nullable=False),
    Index(None, "collection_id", "model", "batch"),
)

# Of the documents in chats, where they are too long to be sent whole.
document_embeddings = Table(
    "document_embeddings",
    metadata,
    owner_column("document_id", "documents.id", primary_key=True),
    Column("model", Text, primary_key=True),
    Column("digest", Text, primary_key=True),  # of the passage
    Column("vector", LargeBinary, nullable=False),
)


def drop_files(connection: Connection, *of_records: ColumnElement[bool]) -> None:
    documents.remove(connection, select(records.c.document_id).where(records.c.owns_document, *of_records))
