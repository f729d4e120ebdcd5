"""Compares a question by meaning with the passages of a document that is too long for a model's window.

The vectors are kept, and deleted with the document, so only its first question waits for them.
"""

import asyncio
import hashlib
import logging
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from formside.db import Database, insert_missing
from formside.search import passages, questions, words
from formside.search.embedder import Embedder, EmbedderSource, EmbeddingFailed, Privacy
from formside.search.tables import document_embeddings

BATCH = 16
WAIT_SECONDS = 30  # for each question. What is left by then is found by its words, and embedded for the next one

logger = logging.getLogger(__name__)


class LongDocument(NamedTuple):
    id: str
    pages: Sequence[str]
    provider: str  # that of its chat. No other is sent any of it

    @property
    def language(self) -> str | None:
        return "en" if words.is_english(" ".join(page[:2000] for page in self.pages[:50])) else None


async def embed(
    db: Database,
    embedders: EmbedderSource,
    workspace: str,
    documents: Sequence[LongDocument],
    *,
    privacy: Privacy,
    on_wait: Callable[[], None],
) -> None:
    """Embed those of the documents' passages that have no vector yet, as far as the time and the model allow."""
    try:
        async with asyncio.timeout(WAIT_SECONDS):
            for document in documents:
                embedder = await db.read(embedders.choose, workspace, document.language, document.provider)
                if embedder and (missing := await db.compute(_list_missing, document, embedder)):
                    on_wait()
                    await _embed_passages(db, embedder, document, missing, privacy)
    except (EmbeddingFailed, TimeoutError) as error:
        logger.warning("A long document is not fully embedded. %s", str(error) or "The time ran out.")


def compare(connection: Connection, document: LongDocument, question: str) -> dict[str, float]:
    """Give the similarity to a question of each passage that has a vector, by its whole text."""
    if not (embedder := questions.choose_embedder(connection, document.language, document.provider)):
        return {}
    own = select(document_embeddings).filter_by(document_id=document.id, model=embedder.id)
    if not (rows := connection.execute(own).all()) or not (asked := questions.get_vectors(embedder, [question])[0]):
        return {}
    from formside.search import similarity

    texts = _list_texts(document)
    vectors = {texts[row.digest]: row.vector for row in rows if row.digest in texts}
    vectors = {text: vector for text, vector in vectors.items() if len(vector) == len(asked.vector)}
    return dict(zip(vectors, map(asked.rescale, similarity.compare(asked.vector, [*vectors.values()])), strict=True))


def _list_texts(document: LongDocument) -> dict[str, str]:
    """Give the whole text of each passage, by its digest."""
    texts = (each.whole for each in passages.split(document.pages))
    return {hashlib.sha256(text.encode()).hexdigest()[:24]: text for text in texts}


def _list_missing(connection: Connection, document: LongDocument, embedder: Embedder) -> list[tuple[str, str]]:
    stored = select(document_embeddings.c.digest).filter_by(document_id=document.id, model=embedder.id)
    done = set(connection.scalars(stored))
    return [(digest, text) for digest, text in _list_texts(document).items() if digest not in done]


async def _embed_passages(
    db: Database,
    embedder: Embedder,
    document: LongDocument,
    missing: Sequence[tuple[str, str]],
    privacy: Privacy,
) -> None:
    for start in range(0, len(missing), BATCH):
        digests, texts = zip(*missing[start : start + BATCH], strict=True)
        rows = [
            {"document_id": document.id, "model": embedder.id, "digest": digest, "vector": vector}
            for digest, vector in zip(digests, await embedder.embed(texts, privacy), strict=True)
        ]
        await db.write(insert_missing, document_embeddings, rows)
