"""The job that embeds a collection's passages, a few at a time, and how much of that is left.

A record's `indexed_with` names the model that has embedded all its passages. So a record is pending when it is new,
when the workspace has come to use another model, and when it was cut into passages before they carried their headings.
"""

import time
from collections.abc import Mapping, Sequence
from datetime import timedelta

from msgspec import structs
from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, union, update

from formside.db import Database
from formside.i18n import N_
from formside.jobs.queue import Job
from formside.jobs.worker import JobError, JobWorker
from formside.problems import Conflict, NotFound
from formside.search import collections, field_values, indexing, nearest, records, tables
from formside.search.collections import Collection
from formside.search.embedder import Embedder, EmbedderSource, EmbeddingFailed, EmbeddingOverBudget, Vector
from formside.search.indexing import PreparedRecord
from formside.search.passages import add_context
from formside.search.tables import CUT_WITHOUT_HEADINGS, WORDS_ONLY, embeddings, passages

BATCH = 32  # passages, after which other collections have a turn
RECUT_PASSAGES = 250
BUDGET_PAUSE = timedelta(minutes=1)  # not until midnight, since the budget may be raised

_records = tables.records


class CollectionEmbedder:
    def __init__(self, db: Database, embedders: EmbedderSource, job_worker: JobWorker) -> None:
        self._db = db
        self._embedders = embedders
        job_worker.register(indexing.EMBED_COLLECTION, self._embed_batch)

    async def catch_up(self) -> None:
        """Start the job of each collection that has work left, as after an upgrade or a change of settings."""

        def list_unfinished(connection: Connection) -> list[str]:
            return [
                row.id
                for row in connection.execute(select(collections.collections)).all()
                if _list_pending(connection, row.stored, self._choose(connection, row.workspace, row.stored))
            ]

        for collection_id in await self._db.read(list_unfinished):
            await self._db.write(indexing.enqueue_embedding, collection_id)

    def _choose(self, connection: Connection, workspace: str, collection: Collection) -> Embedder | None:
        return self._embedders.choose(connection, workspace, collection.language)

    async def _embed_batch(self, job: Job) -> timedelta | None:
        def load(connection: Connection) -> tuple[Collection, Embedder | None, list[int]] | None:
            if not (row := connection.execute(select(collections.collections).filter_by(id=job.key)).first()):
                return None
            embedder = self._choose(connection, row.workspace, row.stored)
            pending = _list_pending(connection, row.stored, embedder)
            return (row.stored, embedder, pending) if pending else None

        if not (work := await self._db.read(load)):
            return None
        collection, embedder, pending = work
        try:
            if recut := await self._db.compute(_prepare_old_records, collection):
                await self._db.write(_replace_passages, collection, recut)
            elif embedder:
                texts = await self._db.read(_list_missing_texts, embedder.id, pending)
                vectors = dict(zip(texts.values(), await embedder.embed(list(texts.values())), strict=True))
                await self._db.write(_store_vectors, collection, embedder.id, pending, vectors)
        except EmbeddingOverBudget:
            return BUDGET_PAUSE
        except EmbeddingFailed:
            raise JobError(N_("The embedding model is not available. The collection’s page says why.")) from None
        except (Conflict, NotFound):
            pass  # the collection was changed or deleted meanwhile, as the next run will see
        return timedelta()


def count_pending(connection: Connection, collection: Collection, embedder: Embedder | None) -> int:
    """Count the records that are not fully indexed: those that are being read, or that wait for this job."""
    own = select(_records.c.id).filter_by(collection_id=collection.id)
    both = union(own.filter_by(state="reading"), own.where(_is_pending(embedder)))
    return connection.scalar(select(func.count()).select_from(both.subquery())) or 0


def with_pending(
    connection: Connection, embedders: EmbedderSource, workspace: str, collection: Collection
) -> Collection:
    embedder = embedders.choose(connection, workspace, collection.language)
    return structs.replace(collection, pending=count_pending(connection, collection, embedder))


def _is_pending(embedder: Embedder | None) -> ColumnElement[bool]:
    if not embedder:
        return _records.c.indexed_with == CUT_WITHOUT_HEADINGS
    return (_records.c.indexed_with < embedder.id) | (_records.c.indexed_with > embedder.id)  # `!=` uses no index


def _list_pending(connection: Connection, collection: Collection, embedder: Embedder | None) -> list[int]:
    own = select(_records.c.id).filter_by(collection_id=collection.id)
    return list(connection.scalars(own.where(_is_pending(embedder)).limit(BATCH)))


def _prepare_old_records(connection: Connection, collection: Collection) -> list[PreparedRecord]:
    old = select(_records.c.key).filter_by(collection_id=collection.id, indexed_with=CUT_WITHOUT_HEADINGS)
    prepared: list[PreparedRecord] = []
    for key in connection.scalars(old.limit(RECUT_PASSAGES)).all():
        prepared.append(indexing.prepare(collection, key, records.get(connection, collection, key)))
        if sum(len(each.passages) for each in prepared) >= RECUT_PASSAGES:
            break
    return prepared


def _replace_passages(connection: Connection, collection: Collection, prepared: Sequence[PreparedRecord]) -> None:
    """Give records their new passages, apart from any that were saved or deleted since they were read."""
    collections.lock(connection, collection)
    for each in prepared:
        old = update(_records).filter_by(collection_id=collection.id, key=each.key, indexed_with=CUT_WITHOUT_HEADINGS)
        if record_id := connection.scalar(old.values(indexed_with=WORDS_ONLY).returning(_records.c.id)):
            connection.execute(delete(passages).filter_by(record_id=record_id))
            rows = [{"record_id": record_id, "collection_id": collection.id, **row} for row in each.passages]
            connection.execute(insert(passages), rows)


def _lacks_vector(model: str) -> ColumnElement[bool]:
    return ~select(embeddings).where(embeddings.c.passage_id == passages.c.id, embeddings.c.model == model).exists()


def _list_missing_texts(connection: Connection, model: str, record_ids: Sequence[int]) -> dict[int, str]:
    """Give what to embed, by passage, for the first of these records' passages that lack a vector."""
    columns = passages.c.id, passages.c.context, passages.c.text, _records.c.title, _records.c.fields
    missing = select(*columns).join(_records).where(passages.c.record_id.in_(record_ids), _lacks_vector(model))
    texts = {}
    for row in connection.execute(missing.order_by(passages.c.record_id, passages.c.id).limit(BATCH)):
        text = add_context(row.context, row.text) or field_values.describe(row.fields)
        adds_title = not text or (any(map(str.isalpha, row.title)) and not text.startswith(row.title))
        texts[row.id] = add_context(row.title if adds_title else "", text)
    return texts


def _store_vectors(
    connection: Connection, collection: Collection, model: str, record_ids: Sequence[int], by_text: Mapping[str, Vector]
) -> None:
    """Store vectors, and mark the records that now have them all.

    They go by text, since SQLite gives the id of a passage that was deleted meanwhile to another.
    """
    collections.lock(connection, collection)
    own = _records.c.id.in_(record_ids), _records.c.collection_id == collection.id
    record_ids = connection.scalars(select(_records.c.id).where(*own)).all()
    missing = _list_missing_texts(connection, model, record_ids)
    if vectors := {passage: by_text[text] for passage, text in missing.items() if text in by_text}:
        # By the clock, so that a batch's number is higher than those of deleted batches too.
        shared = {"collection_id": collection.id, "model": model}
        latest = connection.scalar(select(func.max(embeddings.c.batch)).filter_by(**shared)) or 0
        batch = max(latest + 1, time.time_ns() // 1000)
        connection.execute(delete(embeddings).where(embeddings.c.passage_id.in_(vectors)))
        rows = [
            {"passage_id": passage, "batch": batch, "signs": nearest.to_signs(vector), "vector": vector, **shared}
            for passage, vector in vectors.items()
        ]
        connection.execute(insert(embeddings), rows)
    is_unfinished = select(passages).where(passages.c.record_id == _records.c.id, _lacks_vector(model)).exists()
    for mark, condition in ((model, ~is_unfinished), (WORDS_ONLY, is_unfinished)):
        changed = update(_records).where(*own, condition, _records.c.indexed_with != mark)
        connection.execute(changed.values(indexed_with=mark))
