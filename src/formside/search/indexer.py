"""Fills collections: saves records, indexes their documents in a job, and stores imports in batches."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from datetime import timedelta
from pathlib import Path, PurePath

from msgspec import structs

from formside import serialization
from formside.accounts.users import User
from formside.audit import admin_log
from formside.db import Database
from formside.documents import formats
from formside.documents import store as documents
from formside.documents.service import DocumentService
from formside.documents.store import Document
from formside.i18n import N_, _
from formside.jobs.queue import Job
from formside.jobs.worker import JobError, JobWorker
from formside.problems import Problem, Unavailable
from formside.search import collections, imports, indexing, records, tables
from formside.search.collections import Collection
from formside.search.indexing import PreparedRecord
from formside.search.records import Record

BATCH_PASSAGES = 250  # passages in a transaction: few enough that a chat's writes never wait long on SQLite
VACUUM_AFTER_RECORDS = 500
SAVE_WAIT_SECONDS = 10  # for which saving a record waits for its document
TURN_SECONDS = 2  # for which a job waits for its document, before it lets the next one have its slot
MAX_TEXT_FILE_BYTES = 4 * records.MAX_TEXT  # a character takes up to four

_TEXT_FILES = (".txt", ".md", ".markdown")


class Indexer:
    def __init__(self, db: Database, document_service: DocumentService, job_worker: JobWorker) -> None:
        self._db = db
        self._document_service = document_service
        self._job_worker = job_worker
        job_worker.register(indexing.INDEX_DOCUMENT, self._index_document)

    async def save(self, user: User, collection_key: str, key: str, record: Record, if_match: str | None) -> Record:
        """Save a record, and wait briefly for its document. A long document is still `reading` when this returns."""
        collection = await self._db.read(collections.get, user, collection_key)
        saved = await self._save(user, collection, key, record, if_match, owned=False)
        return await self._wait_for_text(collection, key, saved)

    async def add_file(self, user: User, collection_key: str, name: str, path: Path) -> Record:
        """Add a file as a record. It replaces an earlier file of the same name, and keeps that one's fields.

        A document that would replace one is read first, however long that takes, and is refused if it has no text.
        """
        collection = await self._db.read(collections.get, user, collection_key)
        name = documents.shorten_name(name)
        key = records.make_key(name)
        if PurePath(name).suffix.lower() in _TEXT_FILES:
            record = await asyncio.to_thread(_read_text_file, path)
        else:
            document = await self._document_service.add(user, name, path)
            if await self._db.read(records.find, collection, key):
                await self._require_text(document)
            record = Record(document=document.id)
        before = await self._db.read(records.find, collection, key)
        record = structs.replace(record, title=before.title if before else name, fields=before.fields if before else {})
        saved = await self._save(user, collection, key, record, None, owned=bool(record.document))
        if not before:
            return structs.replace(saved, replaced=False)
        return structs.replace(await self._wait_for_text(collection, key, saved), replaced=True)

    async def add_records(self, user: User, collection: Collection, added: Mapping[str, Record]) -> AsyncIterator[int]:
        """Store an import in batches, yielding how many records are stored so far."""
        await self._db.write(
            admin_log.record_admin_action, user, "collection.imported", collection.key, f"records: {len(added)}"
        )
        batches, done = _prepare_batches(collection, added), 0
        while batch := await asyncio.to_thread(lambda: next(batches, None)):
            await self._db.write(indexing.store, collection, batch)
            yield (done := done + len(batch))
        if done >= VACUUM_AFTER_RECORDS:
            await self._db.vacuum_analyze(tables.records, tables.record_values, tables.passages)

    async def _save(
        self, user: User, collection: Collection, key: str, record: Record, if_match: str | None, *, owned: bool
    ) -> Record:
        record = await self._db.read(indexing.validate_record, user, collection, key, record)
        prepared = await asyncio.to_thread(indexing.prepare, collection, key, record)
        matched = await self._db.read(indexing.check_etag, collection, key, if_match) if if_match else None
        return await self._db.write(indexing.save, user, collection, prepared, if_match, matched, owned=owned)

    async def _wait_for_text(self, collection: Collection, key: str, saved: Record) -> Record:
        if saved.state != "reading" or not saved.document:
            return saved
        await self._job_worker.wait_briefly(indexing.INDEX_DOCUMENT.name, saved.document, SAVE_WAIT_SECONDS)
        return await self._db.read(records.get, collection, key)

    async def _require_text(self, document: Document) -> None:
        """Wait until a new document is read. If it cannot be a record's text, delete it and raise `Invalid`."""
        try:
            indexing.with_pages(Record(), await self._document_service.read_text(document, lambda: None))
        except Problem as problem:
            await self._db.write(documents.remove, [document.id])
            message = _("%(cause)s The earlier file is kept.", cause=problem.reason)
            raise formats.unreadable_file_error(message) from None

    async def _index_document(self, job: Job) -> timedelta | None:
        """Give a document's text to the records that are waiting for it. They fail only if the file is at fault."""
        if not (document := (await self._db.read(documents.get_metadata, [job.key])).get(job.key)):
            return None
        try:
            if (pages := await asyncio.wait_for(self._document_service.wait_for_text(document), TURN_SECONDS)) is None:
                await self._db.write(indexing.mark_delayed, document.id)
                raise JobError(N_("The document has not been read yet. A retry of this job reads it too."))
            for collection, waiting in await self._db.read(indexing.list_waiting_records, document.id):
                record = indexing.with_pages(waiting, pages)
                prepared = await asyncio.to_thread(indexing.prepare, collection, str(record.id), record)
                await self._db.write(indexing.mark_ready, collection, waiting, prepared)
        except TimeoutError:
            return timedelta()
        except Unavailable:
            raise
        except Problem as problem:
            await self._db.write(indexing.mark_failed, document.id, problem.reason)
        return None


def _read_text_file(path: Path) -> Record:
    formats.check_file_size(path, MAX_TEXT_FILE_BYTES)
    if not (text := imports.decode(path.read_bytes())).strip():
        raise formats.file_error("empty_file", _("The file is empty."))
    return serialization.parse({"text": text}, Record)


def _prepare_batches(collection: Collection, added: Mapping[str, Record]) -> Iterator[list[PreparedRecord]]:
    batch: list[PreparedRecord] = []
    passage_count = 0
    for key, record in added.items():
        batch.append(prepared := indexing.prepare(collection, key, record))
        if (passage_count := passage_count + len(prepared.passages)) >= BATCH_PASSAGES:
            yield batch
            batch, passage_count = [], 0
    yield batch
