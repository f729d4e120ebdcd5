"""Gives a search the vector of its question.

A search runs in a read transaction, which must not wait for a model, and only there is it known what is asked of which
collection. So `get_vectors` ends the read when it lacks a vector, and `QuestionEmbedder.run` embeds the question and
starts the read again. Outside `run`, and while a model cannot be had, a search goes by words alone.
"""

import asyncio
import hashlib
import logging
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple, TypeVar

from sqlalchemy import Connection

from formside import lazy_import
from formside.search import words
from formside.search.embedder import NOTHING_PRIVATE, Embedder, EmbedderSource, EmbeddingFailed, Privacy, Spread, Vector

T = TypeVar("T")

MAX_LENGTH = 1000  # characters, from the end of a message, where its question tends to be
PAUSE_SECONDS = 15  # for which a model that has failed is not asked again
REMEMBERED = 256  # questions, since the designer asks the same one whenever it draws its screen

# Some models find all texts rather alike. A question's likeness to these is taken as its zero.
_UNRELATED = (
    "The violinist tuned her strings before the second movement.",
    "Basalt forms when lava cools quickly.",
    "Penguins huddle together through the polar winter.",
    "Fold the egg whites gently into the batter.",
    "The bishop moved two squares and took the knight.",
)

logger = logging.getLogger(__name__)


class QuestionVector(NamedTuple):
    model: str
    vector: Vector
    baseline: float  # its cosine with texts that have nothing to do with it
    spread: Spread  # its embedder's

    def rescale(self, cosine: float) -> float:
        """Turn a cosine into a similarity that is 0 for an unrelated text, whichever the model."""
        return (cosine - self.baseline) / max(1 - self.baseline, 0.01)


class VectorsNeeded(Exception):
    """Ends a read, for `QuestionEmbedder.run` to start it again. Whatever is in between must let it pass."""

    def __init__(self, embedder: Embedder, texts: Sequence[str]) -> None:
        self.embedder = embedder
        self.texts = texts


@dataclass
class _Run:
    embedders: EmbedderSource
    workspace: str
    privacy: Privacy
    vectors: dict[tuple[str, str], QuestionVector | None] = field(default_factory=dict)  # by model and question


_current_run: ContextVar[_Run | None] = ContextVar("question_run", default=None)


def choose_embedder(connection: Connection, language: str | None, only_provider: str | None = None) -> Embedder | None:
    run = _current_run.get()
    return run.embedders.choose(connection, run.workspace, language, only_provider) if run else None


def set_privacy(privacy: Privacy) -> None:
    """Say what to mask in this run's questions, where that is known only once the read has begun."""
    if run := _current_run.get():
        run.privacy = privacy


def get_vectors(embedder: Embedder, texts: Sequence[str]) -> list[QuestionVector | None]:
    """Give the questions' vectors, with None for one that cannot be had. The embedder is from `choose_embedder`."""
    run = _current_run.get()
    assert run
    if missing := [text for text in texts if text.strip() and (embedder.id, text) not in run.vectors]:
        raise VectorsNeeded(embedder, missing)
    return [run.vectors.get((embedder.id, text)) for text in texts]


class QuestionEmbedder:
    def __init__(self, embedders: EmbedderSource) -> None:
        self.embedders = embedders
        self._recent: dict[bytes, Vector] = {}  # by a hash, the least recently used first
        self._paused_until: dict[str, float] = {}  # by model

    async def run(self, workspace: str, search: Callable[[], Awaitable[T]], privacy: Privacy = NOTHING_PRIVATE) -> T:
        """Run something that may search by meaning. It can be started several times, so it must search first."""
        token = _current_run.set(run := _Run(self.embedders, workspace, privacy))
        try:
            while True:
                try:
                    return await search()
                except VectorsNeeded as needed:
                    embedded = await self._embed(run, needed.embedder, needed.texts)
                    run.vectors |= {(needed.embedder.id, text): embedded.get(text) for text in needed.texts}
        finally:
            _current_run.reset(token)

    async def _embed(self, run: _Run, embedder: Embedder, texts: Sequence[str]) -> dict[str, QuestionVector]:
        if self._paused_until.get(embedder.id, 0) > time.monotonic():
            return {}
        keys = {
            text: hashlib.sha256(repr((run.workspace, embedder.id, run.privacy, text)).encode()).digest()
            for text in texts
        } | {text: f"{embedder.id} {text}".encode() for text in _UNRELATED}
        vectors = {text: self._recent[key] for text, key in keys.items() if key in self._recent}
        if missing := [text for text in keys if text not in vectors]:
            try:
                async with asyncio.timeout(0 if embedder.is_preparing else embedder.question_seconds):
                    made = await embedder.embed([words.take_end(text, MAX_LENGTH) for text in missing], run.privacy)
            except (EmbeddingFailed, TimeoutError) as error:
                logger.warning("Searching by words alone. %s: %s", embedder.title, str(error) or "It is not ready.")
                self._paused_until[embedder.id] = time.monotonic() + PAUSE_SECONDS
                return {}
            vectors |= zip(missing, made, strict=True)
        if len(set(map(len, vectors.values()))) > 1:  # the provider now means another model by this name
            self._recent.clear()
            return {}
        self._remember({keys[text]: vector for text, vector in vectors.items()})
        similarity = await lazy_import.import_in_thread("formside.search.similarity")
        unrelated = [vectors[text] for text in _UNRELATED]
        baselines = {text: median(similarity.compare(vectors[text], unrelated)) for text in texts}
        return {text: QuestionVector(embedder.id, vectors[text], baselines[text], embedder.spread) for text in texts}

    def _remember(self, vectors: Mapping[bytes, Vector]) -> None:
        older = [item for item in self._recent.items() if item[0] not in vectors]
        self._recent = dict([*older[-REMEMBERED:], *vectors.items()])
