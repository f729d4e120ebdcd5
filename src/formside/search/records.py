"""Records: a text or a document, with typed fields."""

import hashlib
import random
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import UNSET, Meta, UnsetType, structs
from sqlalchemy import ColumnElement, Connection, Row, delete, func, insert, select, update

from formside import shapes
from formside.accounts.users import User
from formside.audit import staff
from formside.db import Page, locked, now, page_of
from formside.documents import store as documents
from formside.documents.store import Document
from formside.i18n import _
from formside.problems import Conflict, Fault, Invalid, NotFound, refuse
from formside.search import collections, values, words
from formside.search.collections import Collection
from formside.search.passages import split
from formside.search.tables import drop_files, passages, record_values, records
from formside.shapes import Key, Line, Shape

MAX_TEXT = 2_000_000
PAGE_BREAK = "\f"

State = Literal["ready", "reading", "failed"]


class Record(Shape, frozen=True):
    title: Line = ""
    text: Annotated[str, Meta(max_length=MAX_TEXT)] = ""
    fields: Annotated[dict[Annotated[str, Meta(min_length=1, max_length=100)], Any], Meta(max_length=100)] = {}
    document: str | None = None  # its text takes the place of `text`, with a form feed between pages
    # In replies; ignored in a request, so that a reply can be sent back.
    id: str | UnsetType = UNSET
    updated: datetime | UnsetType = UNSET
    state: State | UnsetType = UNSET
    failure: str | UnsetType = UNSET

    def faults(self) -> Iterator[Fault]:
        if not (self.title.strip() or self.text.strip() or self.document):
            yield Fault("title", _("A record needs a title, a text or a document."))
        yield from values.faults(self.fields)


class Passage(NamedTuple):
    id: int
    page: int | None
    text: str


class Size(NamedTuple):
    records: int
    documents: int
    passages: int
    updated: datetime | None


class Prepared(NamedTuple):
    """A record's rows. Making them is the slow part of saving, so an import does it outside its transactions."""

    key: str
    record: Record
    values: list[dict[str, Any]]
    passages: list[dict[str, Any]]


def key_for(name: str, content: str = "") -> str:
    """An id that a person can recognise, and that is the same whenever the name and content are."""
    if not content and re.fullmatch(shapes.KEY_PATTERN, name):
        return name
    readable = "-".join(re.findall(r"[a-z0-9]+", words.folded(name[:200])))[:40].rstrip("-")
    return f"{readable}-{hashlib.sha256((name + content).encode()).hexdigest()[:12]}".lstrip("-")


def prepare(collection: Collection, key: str, record: Record) -> Prepared:
    title = record.title.strip() or record.text.strip().partition("\n")[0][:80]
    held = [(name, value) for name, given in record.fields.items() for value in values.of(given)]
    cut = [(each.page, each.text) for each in split(record.text.split(PAGE_BREAK))]
    is_paged = bool(record.document) or PAGE_BREAK in record.text
    # The title counts twice in each passage. The fields count once, in the first, which even a record without text has.
    about = [f"{title} {title} " + " ".join(value.text for _name, value in held), f"{title} {title}"]
    lots = random.Random(key)
    rows = [
        {
            "lot": lots.random(),
            "page": page if is_paged else None,
            "text": text,
            "terms": " ".join(collection.terms(words.stems(f"{text} {about[position > 0]}", collection.language))),
        }
        for position, (page, text) in enumerate(cut or [(1, "")])
    ]
    held_rows = [{"name": name, **value._asdict()} for name, value in held]
    return Prepared(key, structs.replace(record, title=title), held_rows, rows)


def store(connection: Connection, collection: Collection, batch: Sequence[Prepared], *, owned: bool = False) -> None:
    """Add records, or replace those with the same ids. `owned` says that their documents are to go when they do."""
    _lock(connection, collection)
    replaced = records.c.collection_id == collection.id, records.c.key.in_([each.key for each in batch])
    kept = [each.record.document for each in batch if each.record.document]
    drop_files(connection, *replaced, records.c.document_id.not_in(kept))
    connection.execute(delete(records).where(*replaced))
    rows = [
        {
            "collection_id": collection.id,
            "key": key,
            "title": record.title,
            "folded_title": words.folded(record.title),
            "updated": now(),
            "state": record.state or "ready",
            "document_id": record.document,
            "owns_document": owned,
            "fields": record.fields,
            "text": record.text,
        }
        for key, record, *_rows in batch
    ]
    ids: dict[str, int] = dict(connection.execute(insert(records).returning(records.c.key, records.c.id), rows).all())
    for table, part in ((record_values, "values"), (passages, "passages")):
        owned_rows = [
            {"record_id": ids[each.key], "collection_id": collection.id, **row}
            for each in batch
            for row in getattr(each, part)
        ]
        if owned_rows:
            connection.execute(insert(table), owned_rows)


def save(
    connection: Connection,
    user: User,
    collection_key: str,
    key: str,
    record: Record,
    if_match: str | None = None,
    *,
    owned: bool = False,
) -> Record:
    """A record with a document is stored as `reading`, until `finish` gives it its text."""
    shapes.parse(key, Key, "id")
    refuse(record.faults())
    collection = collections.get(connection, user, collection_key)
    _lock(connection, collection)
    before = _row(connection, collection, key)
    shapes.require_match(if_match, before and _record(before))
    record = structs.replace(record, state="ready")
    if record.document:
        is_kept = before is not None and before.document_id == record.document
        found = documents.described(connection, [record.document], owner=None if is_kept else user)
        if not found:
            raise Invalid(Fault("document", _("There is no such document, or it is not yours.")))
        if record.text and not is_kept:
            raise Invalid(Fault("text", _("Give either a text or a document.")))
        title = record.title or found[record.document].name or key
        record = structs.replace(record, title=title, text="", state="reading")
        if before and is_kept:
            owned = before.owns_document
            if before.state == "ready":
                record = structs.replace(record, text=before.text, state="ready")
        elif owned:
            connection.execute(update(documents.documents).filter_by(id=record.document).values(owner=None))
    store(connection, collection, [prepare(collection, key, record)], owned=owned)
    staff.did(connection, user, "record.changed" if before else "record.added", collection_key, key)
    return get(connection, collection, key)


def unread(connection: Connection, *documents_only: str) -> list[Document]:
    """The documents that records are waiting for."""
    query = select(records.c.document_id).filter_by(state="reading")
    waiting = connection.scalars(query.where(records.c.document_id.in_(documents_only)) if documents_only else query)
    return list(documents.described(connection, list(waiting)).values())


def finish(connection: Connection, document: Document, pages: Sequence[str]) -> None:
    """Give a document's text to the records that are waiting for it."""
    text = PAGE_BREAK.join(page.replace(PAGE_BREAK, "\n") for page in pages)
    if not text.strip():
        return fail(connection, document, _("No text was found in this file."))
    if len(text) > MAX_TEXT:
        return fail(connection, document, _("This is over the limit of %(limit)s characters.", limit=f"{MAX_TEXT:,}"))
    waiting = records.c.document_id == document.id, records.c.state == "reading"
    holders = select(collections.collections.c.stored).where(
        collections.collections.c.id.in_(select(records.c.collection_id).where(*waiting))
    )
    for collection in connection.scalars(locked(holders.order_by(collections.collections.c.id))).all():
        for row in connection.execute(select(records).filter_by(collection_id=collection.id).where(*waiting)).all():
            read = structs.replace(_record(row), text=text, state="ready")
            store(connection, collection, [prepare(collection, row.key, read)], owned=row.owns_document)
    return None


def fail(connection: Connection, document: Document, cause: str) -> None:
    waiting = update(records).filter_by(document_id=document.id, state="reading")
    connection.execute(waiting.values(state="failed", failure=cause))


def find(connection: Connection, collection: Collection, key: str) -> Record | None:
    row = _row(connection, collection, key)
    return _record(row) if row else None


def get(connection: Connection, collection: Collection, key: str) -> Record:
    if found := find(connection, collection, key):
        return found
    raise NotFound(_("The collection has no record “%(id)s”.", id=key), code="record_not_found")


def page(connection: Connection, collection: Collection, cursor: str | None) -> Page[Record]:
    query = select(records).filter_by(collection_id=collection.id)
    return page_of(connection, query, _record, by=records.c.key, cursor=cursor)


def listed(
    connection: Connection, collection: Collection, *where: ColumnElement[bool], limit: int, offset: int = 0
) -> list[Record]:
    """The newest first, and with only the start of each text."""
    query = _BRIEFLY.where(records.c.collection_id == collection.id, *where)
    newest = query.order_by(records.c.updated.desc(), records.c.id.desc()).limit(limit).offset(offset)
    return [_record(row) for row in connection.execute(newest)]


def count(connection: Connection, collection: Collection, *where: ColumnElement[bool]) -> int:
    return connection.scalar(select(func.count()).where(records.c.collection_id == collection.id, *where)) or 0


def size(connection: Connection, collection: Collection) -> Size:
    own = select(func.count(), func.count(records.c.document_id), func.max(records.c.updated))
    held, with_document, updated = connection.execute(own.where(records.c.collection_id == collection.id)).one()
    cut = connection.scalar(select(func.count()).where(passages.c.collection_id == collection.id))
    return Size(held, with_document, cut or 0, updated)


def passages_of(connection: Connection, collection: Collection, key: str) -> list[Passage]:
    query = select(passages.c.id, passages.c.page, passages.c.text).join_from(passages, records)
    own = query.where(records.c.collection_id == collection.id, records.c.key == key, passages.c.text != "")
    return [Passage(*row) for row in connection.execute(own.order_by(passages.c.id))]


def remove(connection: Connection, user: User, collection_key: str, key: str) -> None:
    collection = collections.get(connection, user, collection_key)
    _lock(connection, collection)
    get(connection, collection, key)
    this = records.c.collection_id == collection.id, records.c.key == key
    drop_files(connection, *this)
    connection.execute(delete(records).where(*this))
    staff.did(connection, user, "record.deleted", collection_key, key)


_BRIEFLY = select(
    *(column for column in records.c if column.name != "text"), func.substr(records.c.text, 1, 300).label("text")
)


def _lock(connection: Connection, collection: Collection) -> None:
    stored = select(collections.collections.c.stored).filter_by(id=collection.id)
    if not (current := connection.scalar(locked(stored))):
        raise collections.missing()
    if current.language != collection.language:
        raise Conflict(_("The collection’s language was changed meanwhile. Try again."))


def _row(connection: Connection, collection: Collection, key: str) -> Row[*tuple[Any, ...]] | None:
    return connection.execute(select(records).filter_by(collection_id=collection.id, key=key)).first()


def _record(row: Row[*tuple[Any, ...]]) -> Record:
    failure = row.failure or UNSET
    return Record(row.title, row.text, row.fields, row.document_id, row.key, row.updated, row.state, failure)
