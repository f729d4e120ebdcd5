"""Stored documents. Each is its uploader's."""

from collections.abc import Collection

from sqlalchemy import (
    Column,
    Connection,
    ForeignKey,
    Integer,
    LargeBinary,
    SelectBase,
    Table,
    Text,
    delete,
    insert,
    select,
)

from formside.accounts.users import User
from formside.db import Timestamp, metadata, new_id, now, workspace_column
from formside.documents.intake import Identified
from formside.shapes import Shape


class Document(Shape, frozen=True):
    id: str
    type: str
    pages: int
    name: str


documents = Table(
    "documents",
    metadata,
    Column("id", Text, primary_key=True),
    workspace_column(),
    # A submitted file outlives its uploader's account.
    Column("owner", Text, ForeignKey("users.id", ondelete="SET NULL"), index=True),
    Column("name", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("pages", Integer, nullable=False),
    Column("created", Timestamp, nullable=False),
    Column("content", LargeBinary, nullable=False),
)

_DESCRIPTION = select(documents.c.id, documents.c.type, documents.c.pages, documents.c.name)


def add(connection: Connection, user: User, name: str, identified: Identified, content: bytes) -> Document:
    name = "".join(filter(str.isprintable, name))[-200:]
    document = Document(id=new_id(), type=identified.type, pages=identified.pages, name=name)
    row = {"id": document.id, "name": name, "workspace": user.workspace, "owner": user.id, "created": now()}
    connection.execute(insert(documents).values(**row, **identified._asdict(), content=content))
    return document


def described(connection: Connection, ids: Collection[str], *, owner: User | None = None) -> dict[str, Document]:
    """Those of these documents that exist, and that are the owner's if one is given."""
    if not ids:
        return {}
    query = _DESCRIPTION.where(documents.c.id.in_(ids), *([documents.c.owner == owner.id] if owner else []))
    return {row.id: Document(**row._asdict()) for row in connection.execute(query)}


def content(connection: Connection, document: Document) -> bytes:
    stored: bytes = connection.execute(select(documents.c.content).where(documents.c.id == document.id)).scalar_one()
    return stored


def remove(connection: Connection, ids: SelectBase) -> None:
    connection.execute(delete(documents).where(documents.c.id.in_(ids)))
