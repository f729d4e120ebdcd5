"""Chooses and calls a workspace's embedding model: a provider's `embeddingModel`, or else a built-in one."""

import asyncio
import hashlib
from collections.abc import Sequence
from typing import Protocol

import httpx2
from sqlalchemy import Connection

from formside import outbound
from formside.i18n import _
from formside.providers import builtin, store
from formside.providers.errors import ProviderHTTPError
from formside.providers.gateway import BUILTIN_TIMEOUT, ProviderGateway
from formside.providers.masking.outgoing import TextMasker
from formside.providers.masking.placeholders import Placeholders
from formside.providers.messages import ProviderError
from formside.providers.protocols.embeddings import post_embeddings
from formside.providers.store import StoredProvider
from formside.search.embedder import (
    NOTHING_PRIVATE,
    USUAL_SPREAD,
    Embedder,
    EmbeddingFailed,
    EmbeddingOverBudget,
    Privacy,
    Spread,
    Vector,
    to_vector,
)

MAX_LENGTH = 1500  # characters of a text
# It finds unrelated texts alike more often than the English model does, and short ones most of all.
MULTILINGUAL_SPREAD = Spread(0.1, shortness_effect=0.25)


class TokenMeter(Protocol):
    """Counts the tokens that a provider takes for embeddings."""

    async def has_budget(self, workspace: str) -> bool: ...

    async def record(self, workspace: str, model: str, tokens: int) -> None: ...


class Embedders:
    def __init__(
        self, gateway: ProviderGateway, models: builtin.BuiltinModels, setting: str, meter: TokenMeter | None = None
    ) -> None:
        self._gateway = gateway
        self._meter = meter
        self._setting = setting
        self._english = _BuiltinEmbedder(models, builtin.ENGLISH_EMBEDDING_MODEL, USUAL_SPREAD)
        self._multilingual = _BuiltinEmbedder(models, builtin.MULTILINGUAL_EMBEDDING_MODEL, MULTILINGUAL_SPREAD)
        self._failures: dict[str, str] = {}  # why a provider's last call failed, by its embedder's id

    def choose(
        self, connection: Connection, workspace: str, language: str | None, only_provider: str | None = None
    ) -> Embedder | None:
        stored = store.find_for_embeddings(connection, workspace)
        if stored and only_provider in (None, stored.key):
            return _ProviderEmbedder(self._gateway, self._meter, workspace, stored, self._failures)
        if self._setting == "off":
            return None
        return self._english if (language, self._setting) == ("en", "auto") else self._multilingual

    async def aclose(self) -> None:
        await self._english.aclose()
        await self._multilingual.aclose()


class _ProviderEmbedder:
    question_seconds = 10
    spread = USUAL_SPREAD

    def __init__(
        self,
        gateway: ProviderGateway,
        meter: TokenMeter | None,
        workspace: str,
        stored: StoredProvider,
        failures: dict[str, str],
    ) -> None:
        self._gateway = gateway
        self._meter = meter
        self._workspace = workspace
        self._stored = stored
        self._failures = failures
        self.id = _make_id(workspace, stored.provider.urls["url"], str(stored.provider.embedding_model))
        self.title = f"{stored.provider.embedding_model} ({stored.title})"
        self.is_preparing = False

    def describe_delay(self) -> str | None:
        return self._failures.get(self.id)

    async def embed(self, texts: Sequence[str], privacy: Privacy = NOTHING_PRIVATE) -> list[Vector]:
        if not texts:
            return []
        if self._meter and not await self._meter.has_budget(self._workspace):
            self._failures[self.id] = reason = _("The workspace has used up today’s budget.")
            raise EmbeddingOverBudget(reason)
        if privacy.is_masked or self._stored.provider.mask_outgoing:
            texts = await asyncio.to_thread(_mask, texts, privacy)
        try:
            made = await self._gateway.embed(self._stored, [text[:MAX_LENGTH] for text in texts])
        except ProviderError as error:
            self._failures[self.id] = error.detail
            raise EmbeddingFailed(error.code) from None  # the detail can quote a text, and this is logged
        self._failures.pop(self.id, None)
        if self._meter:
            await self._meter.record(self._workspace, str(self._stored.provider.embedding_model), made.tokens)
        return [to_vector(each) for each in made.vectors]


class _BuiltinEmbedder:
    question_seconds = 30  # the first question starts its process

    def __init__(self, models: builtin.BuiltinModels, model: str, spread: Spread) -> None:
        self._models = models
        self.spread = spread
        self._client: httpx2.AsyncClient | None = None
        self.id = _make_id(model)
        self.title = model

    @property
    def is_preparing(self) -> bool:
        return self._models.progress(self.title).stage in ("absent", "downloading", "converting")

    def describe_delay(self) -> str | None:
        progress = self._models.progress(self.title)
        return None if progress.stage in ("stopped", "loading", "ready") else progress.describe()

    async def embed(self, texts: Sequence[str], privacy: Privacy = NOTHING_PRIVATE) -> list[Vector]:
        """Embed the texts one by one, which is no slower, and lets a question in between two passages."""
        try:
            served = await self._models.wait_until_ready(self.title)
            return [await self._embed_text(served, text[:MAX_LENGTH]) for text in texts]
        except builtin.ModelFailed as error:
            raise EmbeddingFailed(str(error)) from None
        except (ProviderHTTPError, ProviderError, httpx2.RequestError) as error:
            raise EmbeddingFailed(f"The model did not answer: {type(error).__name__}") from None

    async def aclose(self) -> None:
        if self._client:
            await self._client.aclose()

    async def _embed_text(self, served: builtin.ModelEndpoint, text: str) -> Vector:
        self._client = self._client or outbound.create_client(allow_private=True)
        headers = {"Authorization": f"Bearer {served.api_key}"}
        while True:
            try:
                made = await post_embeddings(self._client, served.url, headers, self.title, [text], BUILTIN_TIMEOUT)
            except ProviderHTTPError as error:
                if "too large" not in error.full_text:  # llama.cpp refuses more tokens than the model has places for
                    raise
                text = text[: len(text) * 2 // 3]
            else:
                return to_vector(made.vectors[0])


def _mask(texts: Sequence[str], privacy: Privacy) -> list[str]:
    masker = TextMasker(Placeholders(privacy.values), list(texts))
    return [masker.mask(text) for text in texts]


def _make_id(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
