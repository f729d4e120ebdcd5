"""Stored documents, and what was read from their pages."""

import re
from collections.abc import Collection
from itertools import starmap
from pathlib import Path
from typing import Any

from sqlalchemy import (
    Column,
    Connection,
    Float,
    ForeignKey,
    Integer,
    SelectBase,
    Table,
    Text,
    delete,
    func,
    insert,
    select,
    update,
)

from formside import serialization, storable
from formside.accounts.users import User
from formside.db import Json, Timestamp, files, metadata, new_id, now, owner_column, upsert, workspace_column
from formside.db.files import StoredFile
from formside.documents.file_type import FileType
from formside.documents.formats import unreadable_file_error
from formside.documents.reading.words import ReadPage, Word
from formside.i18n import _
from formside.jobs import queue
from formside.jobs.queue import JobKind
from formside.problems import NotFound
from formside.serialization import JsonStruct

# Unmistakable, so that an id can be found wherever a designer has put one.
ID_PATTERN = re.compile(r"doc_[0-9a-f]{24}")


class Document(JsonStruct, frozen=True):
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
    Column("failure", Text),  # why it cannot be read
    Column("size", Integer, nullable=False, server_default="0"),  # in bytes
)

pages = Table(
    "document_pages",
    metadata,
    owner_column("document_id", "documents.id", primary_key=True),
    Column("number", Integer, primary_key=True),  # from 0
    Column("turn", Float, nullable=False),
    Column("text", Text, nullable=False),
    Column("words", Json(list[Word]), nullable=False),
)

_SELECT_METADATA = select(documents.c.id, documents.c.type, documents.c.pages, documents.c.name)


def find_ids(value: object) -> set[str]:
    return set(ID_PATTERN.findall(serialization.encode(value)))


def shorten_name(name: str) -> str:
    """Cut a file's name to its last 200 printable characters, which keeps its suffix."""
    return "".join(filter(str.isprintable, name))[-200:]


def add(
    connection: Connection, workspace: str, owner: str | None, name: str, identified: FileType, content: Path | bytes
) -> Document:
    name = shorten_name(name)
    document = Document(id=f"doc_{new_id()}", type=identified.type, pages=identified.pages, name=name)
    row = {"id": document.id, "name": name, "workspace": workspace, "owner": owner, "created": now()}
    connection.execute(insert(documents).values(**row, **identified._asdict(), size=files.measure(content)))
    files.add(connection, document.id, content, document_id=document.id)
    return document


def get_metadata(connection: Connection, ids: Collection[str], *, owner: User | None = None) -> dict[str, Document]:
    """Describe those of these documents that exist, and that are the owner's if one is given."""
    if not ids:
        return {}
    query = _SELECT_METADATA.where(documents.c.id.in_(ids), *([documents.c.owner == owner.id] if owner else []))
    if owner and owner.reaches_back_to:
        query = query.where(documents.c.created >= owner.reaches_back_to)
    return {row.id: Document(**row._asdict()) for row in connection.execute(query)}


def count_bytes(connection: Connection, workspace: str, *, owners: SelectBase | Collection[str] | None = None) -> int:
    """Add up the sizes of a workspace's documents, or of those that these users uploaded."""
    query = select(func.sum(documents.c.size)).where(documents.c.workspace == workspace)
    return connection.scalar(query if owners is None else query.where(documents.c.owner.in_(owners))) or 0


def not_found_error() -> NotFound:
    return NotFound(_("There is no such document, or it is not yours."), code="document_not_found")


def get_file(connection: Connection, document: Document) -> StoredFile:
    return files.get(connection, document.id)


def get_content(connection: Connection, document: Document) -> bytes:
    """Load a document whole, to put it inside JSON. For anything else, stream `get_file`."""
    return b"".join(files.read_chunks(connection, get_file(connection, document)))


def get_workspace(connection: Connection, document: Document) -> str:
    return str(_get_column(connection, document, "workspace"))


def enqueue_job(connection: Connection, kind: JobKind, document_id: str) -> None:
    """Enqueue a job about a document. The job is deleted with the document."""
    query = select(documents.c.workspace, documents.c.owner).filter_by(id=document_id)
    if not (row := connection.execute(query.with_for_update(read=True, key_share=True)).first()):  # holds off a delete
        raise _deleted_error()
    queue.enqueue(connection, kind, document_id, workspace=row.workspace, document_id=document_id, user_id=row.owner)


def get_page_texts(connection: Connection, document: Document) -> list[str] | None:
    """Return each page's text, or None until all are read. Raises `Invalid` if the file is unreadable."""
    if failure := _get_column(connection, document, "failure"):
        raise unreadable_file_error(failure)
    read = connection.scalars(select(pages.c.text).filter_by(document_id=document.id).order_by(pages.c.number)).all()
    return list(read) if len(read) == document.pages else None


def get_pages(connection: Connection, document: Document) -> list[ReadPage]:
    """Return the pages that have been read, with the position of each word."""
    query = select(pages.c.text, pages.c.words, pages.c.turn).filter_by(document_id=document.id)
    return list(starmap(ReadPage, connection.execute(query.order_by(pages.c.number))))


def find_page_text(connection: Connection, document: Document, number: int) -> str | None:
    """Return a page's text, or None until it is read. `number` counts from 0."""
    text: str | None = connection.scalar(select(pages.c.text).filter_by(document_id=document.id, number=number))
    return text


def get_rotation(connection: Connection, document: Document, page: int) -> float:
    """Return the degrees by which reading turned a page upright, or 0 until it is read. `page` counts from 1."""
    query = select(pages.c.turn).filter_by(document_id=document.id, number=page - 1)
    return (connection.scalar(query) or 0) if 1 <= page <= document.pages else 0


def list_unread_pages(connection: Connection, document: Document) -> list[int]:
    """List the pages that are left to read, from 0. An unreadable document has none."""
    if connection.scalar(select(documents.c.failure).filter_by(id=document.id)):
        return []
    read = set(connection.scalars(select(pages.c.number).filter_by(document_id=document.id)))
    return [number for number in range(document.pages) if number not in read]


def add_page(connection: Connection, document: Document, number: int, page: ReadPage) -> None:
    _get_column(connection, document, "id")  # it may have been deleted while it was being read
    row = {"turn": page.turn, "text": storable.clean_text(page.text), "words": page.words}
    upsert(connection, pages, document_id=document.id, number=number, **row)


def mark_unreadable(connection: Connection, document: Document, cause: str) -> None:
    connection.execute(update(documents).filter_by(id=document.id).values(failure=cause))


def clear_owner(connection: Connection, document_id: str) -> None:
    connection.execute(update(documents).filter_by(id=document_id).values(owner=None))


def remove(connection: Connection, ids: SelectBase | Collection[str]) -> None:
    connection.execute(delete(documents).where(documents.c.id.in_(ids)))


def _get_column(connection: Connection, document: Document, name: str) -> Any:
    if row := connection.execute(select(documents.c[name]).filter_by(id=document.id)).first():
        return row[0]
    raise _deleted_error()


def _deleted_error() -> NotFound:
    return NotFound(_("The document has been deleted."), code="document_not_found")
