"""The work of filling a collection that takes too long for one transaction: reading documents, and imports."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator, Mapping
from pathlib import PurePath

from formside import serialization
from formside.accounts.users import User
from formside.audit import admin_log
from formside.db import Database
from formside.documents import store as documents
from formside.documents.service import DocumentService
from formside.documents.store import Document
from formside.i18n import _
from formside.jobs.background import BackgroundTasks
from formside.problems import FieldError, Invalid, Problem
from formside.search import collections, imports, indexing, records, tables
from formside.search.collections import Collection
from formside.search.indexing import PreparedRecord
from formside.search.records import Record

BATCH = 250  # passages in a transaction: few enough that a chat's writes never wait long on SQLite
BULK = 500  # records
PATIENCE = 10  # seconds for which saving a record waits for its document

_TEXT_FILES = (".txt", ".md", ".markdown")

logger = logging.getLogger(__name__)


class Indexer:
    def __init__(self, db: Database, document_service: DocumentService) -> None:
        self._db = db
        self._document_service = document_service
        self._background = BackgroundTasks()

    async def resume(self) -> None:
        """Go on with the documents that a restart cut short."""
        for document in await self._db.read(indexing.list_pending_documents):
            self._start(document)

    async def save(self, user: User, collection_key: str, key: str, record: Record, if_match: str | None) -> Record:
        """A long document is still `reading` when this returns."""
        collection = await self._db.read(collections.get, user, collection_key)
        saved = await self._save(user, collection, key, record, if_match, owned=False)
        if saved.state != "reading" or not saved.document:
            return saved
        for document in (await self._db.read(documents.get_metadata, [saved.document])).values():
            await asyncio.wait([self._start(document)], timeout=PATIENCE)
        return await self._db.read(records.get, collection, key)

    async def add_file(self, user: User, collection_key: str, name: str, content: bytes) -> Record:
        """It replaces an earlier file of the same name, and keeps that one's fields."""
        collection = await self._db.read(collections.get, user, collection_key)
        name = documents.shorten_name(name)
        key = records.make_key(name)
        before = await self._db.read(records.find, collection, key) or Record(title=name)
        if PurePath(name).suffix.lower() in _TEXT_FILES:
            if not (text := imports.decode(content)).strip():
                raise Invalid(FieldError("file", _("The file is empty.")), code="empty_file")
            record = serialization.parse({"title": before.title, "text": text, "fields": before.fields}, Record)
            return await self._save(user, collection, key, record, None, owned=False)
        document = await self._document_service.add(user, name, content)
        record = Record(title=before.title, fields=before.fields, document=document.id)
        saved = await self._save(user, collection, key, record, None, owned=True)
        self._start(document)
        return saved

    async def add_records(self, user: User, collection: Collection, added: Mapping[str, Record]) -> AsyncIterator[int]:
        """Gives how many are stored so far."""
        await self._db.write(
            admin_log.record_admin_action, user, "collection.imported", collection.key, f"records: {len(added)}"
        )
        batches, done = _batches(collection, added), 0
        while batch := await asyncio.to_thread(lambda: next(batches, None)):
            await self._db.write(indexing.store, collection, batch)
            yield (done := done + len(batch))
        if done >= BULK:
            await self._db.vacuum_analyze(tables.records, tables.record_values, tables.passages)

    async def aclose(self) -> None:
        await self._background.aclose()

    async def _save(
        self, user: User, collection: Collection, key: str, record: Record, if_match: str | None, *, owned: bool
    ) -> Record:
        record = await self._db.read(indexing.validate_record, user, collection, key, record)
        prepared = await asyncio.to_thread(indexing.prepare, collection, key, record)
        return await self._db.write(indexing.save, user, collection, prepared, if_match, owned=owned)

    def _start(self, document: Document) -> asyncio.Task[None]:
        return self._background.start(self._index(document))

    async def _index(self, document: Document) -> None:
        try:
            pages = await self._document_service.read_text(document, lambda: None)
            for collection, waiting in await self._db.read(indexing.list_waiting_records, document.id):
                record = indexing.with_pages(waiting, pages)
                read = await asyncio.to_thread(indexing.prepare, collection, str(record.id), record)
                await self._db.write(indexing.mark_ready, collection, waiting, read)
        except Problem as problem:
            await self._db.write(indexing.mark_failed, document.id, problem.reason)
        except Exception:
            logger.exception("A document could not be added to its collection")


def _batches(collection: Collection, added: Mapping[str, Record]) -> Iterator[list[PreparedRecord]]:
    batch: list[PreparedRecord] = []
    held = 0
    for key, record in added.items():
        batch.append(prepared := indexing.prepare(collection, key, record))
        if (held := held + len(prepared.passages)) >= BATCH:
            yield batch
            batch, held = [], 0
    yield batch
