"""Saving records. Making their passages is the slow part, so that is done first, outside the write transaction."""

import random
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec import structs
from sqlalchemy import Connection, delete, insert, select, update

from formside import shapes
from formside.accounts.users import User
from formside.audit import staff
from formside.db import now
from formside.documents import store as documents
from formside.documents.store import Document
from formside.i18n import _, grouped
from formside.problems import Fault, Invalid, NotFound, refuse
from formside.search import collections, records, tables, values, words
from formside.search.collections import Collection
from formside.search.passages import split
from formside.search.records import MAX_TEXT, Record
from formside.shapes import Key

PAGE_BREAK = "\f"

_rows = tables.records


class Prepared(NamedTuple):
    key: str
    record: Record
    values: list[dict[str, Any]]
    passages: list[dict[str, Any]]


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


def checked(connection: Connection, user: User, collection: Collection, key: str, record: Record) -> Record:
    """What a user sent, as it is to be stored. One with a new document is `reading`, until `finish`."""
    shapes.parse(key, Key, "id")
    refuse(record.faults())
    if not record.document:
        return structs.replace(record, state="ready")
    before = records.find(connection, collection, key)
    kept = before if before and before.document == record.document else None
    document = _document(connection, record.document, None if kept else user)
    title = record.title or document.name or key
    if record.text and not kept:
        raise Invalid(Fault("text", _("Give either a text or a document.")))
    if kept and kept.state == "ready":
        return structs.replace(record, title=title, text=kept.text, state="ready")
    return structs.replace(record, title=title, text="", state="reading")


def save(
    connection: Connection, user: User, collection: Collection, prepared: Prepared, if_match: str | None, *, owned: bool
) -> Record:
    """`owned` says that its document was uploaded for it alone, and is to go when it does."""
    collections.lock(connection, collection)
    before = records.find(connection, collection, prepared.key)
    shapes.require_match(if_match, before)
    if document := prepared.record.document:
        _document(connection, document)  # it may have been deleted since it was checked
        if owned:
            documents.disown(connection, document)
    store(connection, collection, [prepared], owned=owned or _owns_document(connection, collection, prepared))
    staff.did(connection, user, "record.changed" if before else "record.added", collection.key, prepared.key)
    return records.get(connection, collection, prepared.key)


def store(connection: Connection, collection: Collection, batch: Sequence[Prepared], *, owned: bool = False) -> None:
    """Add records, or replace those with the same ids."""
    collections.lock(connection, collection)
    replaced = _rows.c.collection_id == collection.id, _rows.c.key.in_([each.key for each in batch])
    kept = [each.record.document for each in batch if each.record.document]
    tables.drop_files(connection, *replaced, _rows.c.document_id.not_in(kept))
    connection.execute(delete(_rows).where(*replaced))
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
        for key, record, *_parts in batch
    ]
    ids: dict[str, int] = dict(connection.execute(insert(_rows).returning(_rows.c.key, _rows.c.id), rows).all())
    for table, part in ((tables.record_values, "values"), (tables.passages, "passages")):
        parts = [
            {"record_id": ids[each.key], "collection_id": collection.id, **row}
            for each in batch
            for row in getattr(each, part)
        ]
        if parts:
            connection.execute(insert(table), parts)


def unread(connection: Connection) -> list[Document]:
    """The documents that records are waiting for."""
    waiting = connection.scalars(select(_rows.c.document_id).filter_by(state="reading")).all()
    return list(documents.described(connection, waiting).values())


def waiting_for(connection: Connection, document_id: str) -> list[tuple[Collection, Record]]:
    holders = select(collections.collections.c.stored, _rows.c.key).join_from(_rows, collections.collections)
    found = connection.execute(holders.where(_rows.c.document_id == document_id, _rows.c.state == "reading")).all()
    return [(collection, records.get(connection, collection, key)) for collection, key in found]


def with_pages(record: Record, pages: Sequence[str]) -> Record:
    text = PAGE_BREAK.join(page.replace(PAGE_BREAK, "\n") for page in pages)
    if not text.strip():
        raise Invalid(Fault("file", _("No text was found in this file.")))
    if len(text) > MAX_TEXT:
        raise Invalid(Fault("file", _("This is over the limit of %(limit)s characters.", limit=grouped(MAX_TEXT))))
    return structs.replace(record, text=text, state="ready")


def finish(connection: Connection, collection: Collection, waiting: Record, read: Prepared) -> None:
    """Unless the record was changed or deleted while its document was being read."""
    with suppress(NotFound):
        collections.lock(connection, collection)
        if records.find(connection, collection, read.key) == waiting:
            store(connection, collection, [read], owned=_owns_document(connection, collection, read))


def fail(connection: Connection, document_id: str, cause: str) -> None:
    waiting = update(_rows).filter_by(document_id=document_id, state="reading")
    connection.execute(waiting.values(state="failed", failure=cause))


def _document(connection: Connection, document_id: str, owner: User | None = None) -> Document:
    if found := documents.described(connection, [document_id], owner=owner):
        return found[document_id]
    raise Invalid(Fault("document", _("There is no such document, or it is not yours.")))


def _owns_document(connection: Connection, collection: Collection, prepared: Prepared) -> bool:
    same = {"collection_id": collection.id, "key": prepared.key, "document_id": prepared.record.document}
    return bool(connection.scalar(select(_rows.c.owns_document).filter_by(**same)))
