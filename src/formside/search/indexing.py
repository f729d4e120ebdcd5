"""Saving records. Making their passages is the slow part, so that is done first, outside the write transaction."""

import random
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec import structs
from sqlalchemy import Connection, delete, insert, select, update

from formside import serialization
from formside.accounts.users import User
from formside.audit import admin_log
from formside.db import now
from formside.documents import store as documents
from formside.documents.store import Document
from formside.i18n import N_, _, format_number
from formside.jobs import queue
from formside.jobs.queue import JobKind
from formside.problems import FieldError, Invalid, NotFound, raise_if_errors
from formside.search import collections, field_values, records, tables, words
from formside.search.collections import Collection
from formside.search.passages import PagePassage, split
from formside.search.records import MAX_TEXT, Record
from formside.serialization import Key

PAGE_BREAK = "\f"

# A job mostly waits for its document to be read, so more run at once than are read at once.
INDEX_DOCUMENT = JobKind("search.index", N_("Adding a document to a collection"), concurrency=16)
EMBED_COLLECTION = JobKind("search.embed", N_("Preparing a collection for search by meaning"), concurrency=2)

_record_table = tables.records


class PreparedRecord(NamedTuple):
    key: str
    record: Record
    values: list[dict[str, Any]]
    passages: list[dict[str, Any]]


def prepare(collection: Collection, key: str, record: Record) -> PreparedRecord:
    title = record.title.strip() or record.text.strip().partition("\n")[0][:80]
    values = [(name, value) for name, given in record.fields.items() for value in field_values.to_field_values(given)]
    is_paged = bool(record.document) or PAGE_BREAK in record.text
    # The title counts twice in each passage. The fields count once, in the first, which even a record without text has.
    added = [f"{title} {title} {field_values.describe(record.fields)}", f"{title} {title}"]
    sampler = random.Random(key)
    rows = [
        {
            "lot": sampler.random(),
            "page": passage.page if is_paged else None,
            "text": passage.text,
            "context": passage.context,
            "terms": " ".join(
                collection.terms(
                    words.stem_words(f"{passage.whole} {added[passage.position > 0]}", collection.language)
                )
            ),
        }
        for passage in split(record.text.split(PAGE_BREAK)) or [PagePassage(0, 1, "")]
    ]
    value_rows = [{"name": name, **value._asdict()} for name, value in values]
    return PreparedRecord(key, structs.replace(record, title=title), value_rows, rows)


def validate_record(connection: Connection, user: User, collection: Collection, key: str, record: Record) -> Record:
    """Check a record, and return it as it is to be stored. One with a new document is `reading` until `mark_ready`."""
    serialization.parse(key, Key, "id")
    raise_if_errors(record.validate())
    if not record.document:
        return structs.replace(record, state="ready")
    before = records.find(connection, collection, key)
    kept = before if before and before.document == record.document else None
    document = _require_document(connection, record.document, None if kept else user)
    title = record.title or document.name or key
    if record.text and not kept:
        raise Invalid(FieldError("text", _("Give either a text or a document.")))
    if kept and kept.state == "ready":
        return structs.replace(record, title=title, text=kept.text, state="ready")
    return structs.replace(record, title=title, text="", state="reading")


def check_etag(connection: Connection, collection: Collection, key: str, if_match: str) -> Record | None:
    """Return the stored record, or raise `Stale` if it does not have this ETag."""
    serialization.require_etag_match(if_match, stored := records.find(connection, collection, key))
    return stored


def save(
    connection: Connection,
    user: User,
    collection: Collection,
    prepared: PreparedRecord,
    if_match: str | None,
    matched: Record | None,
    *,
    owned: bool,
) -> Record:
    """Store a record, with the job that indexes its document.

    `matched` is what `check_etag` returned. `owned` says that the document was uploaded for this record alone, and is
    to be deleted with it.
    """
    collections.lock(connection, collection)
    before = records.find(connection, collection, prepared.key)
    if not matched or before != matched:  # so a long text is hashed here only if it has just been changed
        serialization.require_etag_match(if_match, before)
    if document := prepared.record.document:
        _require_document(connection, document)  # it may have been deleted since it was checked
        if owned:
            documents.clear_owner(connection, document)
        if prepared.record.state == "reading":
            documents.enqueue_job(connection, INDEX_DOCUMENT, document)
    store(connection, collection, [prepared], owned=owned or _owns_document(connection, collection, prepared))
    admin_log.record_admin_action(
        connection, user, "record.changed" if before else "record.added", collection.key, prepared.key
    )
    return records.get(connection, collection, prepared.key)


def store(
    connection: Connection, collection: Collection, batch: Sequence[PreparedRecord], *, owned: bool = False
) -> None:
    """Add records, or replace those with the same ids."""
    collections.lock(connection, collection)
    replaced = _record_table.c.collection_id == collection.id, _record_table.c.key.in_([each.key for each in batch])
    kept = [each.record.document for each in batch if each.record.document]
    tables.drop_files(connection, *replaced, _record_table.c.document_id.not_in(kept))
    connection.execute(delete(_record_table).where(*replaced))
    rows = [
        {
            "collection_id": collection.id,
            "key": key,
            "title": record.title,
            "folded_title": words.fold(record.title),
            "updated": now(),
            "state": record.state or "ready",
            "document_id": record.document,
            "owns_document": owned,
            "fields": record.fields,
            "text": record.text,
            "indexed_with": tables.WORDS_ONLY,
        }
        for key, record, *_parts in batch
    ]
    ids: dict[str, int] = dict(
        connection.execute(insert(_record_table).returning(_record_table.c.key, _record_table.c.id), rows).all()
    )
    for table, part in ((tables.record_values, "values"), (tables.passages, "passages")):
        parts = [
            {"record_id": ids[each.key], "collection_id": collection.id, **row}
            for each in batch
            for row in getattr(each, part)
        ]
        if parts:
            connection.execute(insert(table), parts)
    enqueue_embedding(connection, collection.id)


def enqueue_embedding(connection: Connection, collection_id: str) -> None:
    owner = select(collections.collections.c.workspace).filter_by(id=collection_id)
    if workspace := connection.scalar(owner):
        queue.enqueue(connection, EMBED_COLLECTION, collection_id, workspace=workspace, collection_id=collection_id)


def list_waiting_records(connection: Connection, document_id: str) -> list[tuple[Collection, Record]]:
    with_collections = select(collections.collections.c.stored, _record_table.c.key).join_from(
        _record_table, collections.collections
    )
    found = connection.execute(
        with_collections.where(_record_table.c.document_id == document_id, _record_table.c.state == "reading")
    ).all()
    return [(collection, records.get(connection, collection, key)) for collection, key in found]


def with_pages(record: Record, pages: Sequence[str]) -> Record:
    text = PAGE_BREAK.join(page.replace(PAGE_BREAK, "\n") for page in pages)
    if not text.strip():
        raise Invalid(FieldError("file", _("No text was found in this file.")))
    if len(text) > MAX_TEXT:
        raise Invalid(
            FieldError("file", _("This is over the limit of %(limit)s characters.", limit=format_number(MAX_TEXT)))
        )
    return structs.replace(record, text=text, state="ready")


def mark_ready(connection: Connection, collection: Collection, waiting: Record, prepared: PreparedRecord) -> None:
    """Store a record with its document's text, unless the record was changed or deleted meanwhile."""
    with suppress(NotFound):
        collections.lock(connection, collection)
        if records.find(connection, collection, prepared.key) == waiting:
            store(connection, collection, [prepared], owned=_owns_document(connection, collection, prepared))


def mark_delayed(connection: Connection, document_id: str) -> None:
    """Say on the waiting records why they still wait."""
    cause = _("The server cannot read this file just now, and will try again. Administration, Jobs says why.")
    waiting = update(_record_table).filter_by(document_id=document_id, state="reading")
    connection.execute(waiting.values(failure=cause))


def mark_failed(connection: Connection, document_id: str, cause: str) -> None:
    waiting = update(_record_table).filter_by(document_id=document_id, state="reading")
    connection.execute(waiting.values(state="failed", failure=cause))


def _require_document(connection: Connection, document_id: str, owner: User | None = None) -> Document:
    if found := documents.get_metadata(connection, [document_id], owner=owner):
        return found[document_id]
    raise Invalid(FieldError("document", _("There is no such document, or it is not yours.")))


def _owns_document(connection: Connection, collection: Collection, prepared: PreparedRecord) -> bool:
    same = {"collection_id": collection.id, "key": prepared.key, "document_id": prepared.record.document}
    return bool(connection.scalar(select(_record_table.c.owns_document).filter_by(**same)))
