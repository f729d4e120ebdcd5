"""Records: a text or a document, with typed fields. `indexing` stores them."""

import hashlib
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import UNSET, Meta, UnsetType
from sqlalchemy import ColumnElement, Connection, Row, delete, func, select

from formside import serialization
from formside.accounts.users import User
from formside.audit import admin_log
from formside.db import ResultPage, paginate
from formside.i18n import _
from formside.problems import FieldError, NotFound
from formside.search import collections, field_values, words
from formside.search.collections import Collection
from formside.search.tables import drop_files, passages, records
from formside.serialization import JsonStruct, ShortString

MAX_TEXT = 2_000_000

State = Literal["ready", "reading", "failed"]


class Record(JsonStruct, frozen=True):
    title: ShortString = ""
    text: Annotated[str, Meta(max_length=MAX_TEXT)] = ""
    fields: Annotated[dict[Annotated[str, Meta(min_length=1, max_length=100)], Any], Meta(max_length=100)] = {}
    document: str | None = None  # its text takes the place of `text`, with a form feed between pages
    # In replies; ignored in a request, so that a reply can be sent back.
    id: str | UnsetType = UNSET
    updated: datetime | UnsetType = UNSET
    state: State | UnsetType = UNSET
    failure: str | UnsetType = UNSET
    replaced: bool | UnsetType = UNSET  # whether an uploaded file took the place of another

    def validate(self) -> Iterator[FieldError]:
        if not (self.title.strip() or self.text.strip() or self.document):
            yield FieldError("title", _("A record needs a title, a text or a document."))
        yield from field_values.validate(self.fields)


class StoredPassage(NamedTuple):
    id: int
    page: int | None
    text: str


class CollectionSize(NamedTuple):
    records: int
    documents: int
    passages: int
    updated: datetime | None


def make_key(name: str, content: str = "") -> str:
    """Make an id that a person can recognise, and that is the same whenever the name and content are."""
    if not content and re.fullmatch(serialization.KEY_PATTERN, name):
        return name
    readable = "-".join(re.findall(r"[a-z0-9]+", words.fold(name[:200])))[:40].rstrip("-")
    return f"{readable}-{hashlib.sha256((name + content).encode()).hexdigest()[:12]}".lstrip("-")


def find(connection: Connection, collection: Collection, key: str) -> Record | None:
    row = connection.execute(select(records).filter_by(collection_id=collection.id, key=key)).first()
    return _from_row(row) if row else None


def get(connection: Connection, collection: Collection, key: str) -> Record:
    if found := find(connection, collection, key):
        return found
    raise NotFound(_("The collection has no record “%(id)s”.", id=key), code="record_not_found")


def list_titles(connection: Connection, collection: Collection) -> dict[str, str]:
    query = select(records.c.key, records.c.title).filter_by(collection_id=collection.id)
    return {row.key: row.title for row in connection.execute(query)}


def list_page(connection: Connection, collection: Collection, cursor: str | None) -> ResultPage[Record]:
    query = select(records).filter_by(collection_id=collection.id)
    return paginate(connection, query, _from_row, by=records.c.key, cursor=cursor)


def list_newest(
    connection: Connection, collection: Collection, *where: ColumnElement[bool], limit: int, offset: int = 0
) -> list[Record]:
    """List records, the newest first, with only the start of each text."""
    query = _SELECT_WITH_EXCERPT.where(records.c.collection_id == collection.id, *where)
    newest = query.order_by(records.c.updated.desc(), records.c.id.desc()).limit(limit).offset(offset)
    return [_from_row(row) for row in connection.execute(newest)]


def count(connection: Connection, collection: Collection, *where: ColumnElement[bool]) -> int:
    return connection.scalar(select(func.count()).where(records.c.collection_id == collection.id, *where)) or 0


def get_size(connection: Connection, collection: Collection) -> CollectionSize:
    own = select(func.count(), func.count(records.c.document_id), func.max(records.c.updated))
    record_count, with_document, updated = connection.execute(own.where(records.c.collection_id == collection.id)).one()
    passage_count = connection.scalar(select(func.count()).where(passages.c.collection_id == collection.id))
    return CollectionSize(record_count, with_document, passage_count or 0, updated)


def list_passages(connection: Connection, collection: Collection, key: str) -> list[StoredPassage]:
    query = select(passages.c.id, passages.c.page, passages.c.text).join_from(passages, records)
    own = query.where(records.c.collection_id == collection.id, records.c.key == key, passages.c.text != "")
    return [StoredPassage(*row) for row in connection.execute(own.order_by(passages.c.id))]


def remove(connection: Connection, user: User, collection_key: str, key: str) -> None:
    collection = collections.get(connection, user, collection_key)
    collections.lock(connection, collection)
    get(connection, collection, key)
    this = records.c.collection_id == collection.id, records.c.key == key
    drop_files(connection, *this)
    connection.execute(delete(records).where(*this))
    admin_log.record_admin_action(connection, user, "record.deleted", collection_key, key)


_SELECT_WITH_EXCERPT = select(
    *(column for column in records.c if column.name != "text"), func.substr(records.c.text, 1, 300).label("text")
)


def _from_row(row: Row[*tuple[Any, ...]]) -> Record:
    failure = row.failure or UNSET
    return Record(row.title, row.text, row.fields, row.document_id, row.key, row.updated, row.state, failure)
