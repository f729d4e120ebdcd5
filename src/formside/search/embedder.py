"""What turns texts into vectors that are alike when the texts mean the same. `providers/embedders.py` makes them.

embedder = await db.read(embedders.choose, workspace, "de")
label, *names = await embedder.embed(["Rechnungsnummer", "Invoice number", "Due date"])
similarities = similarity.compare(label, names)
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NewType, Protocol

from sqlalchemy import Connection

Vector = NewType("Vector", bytes)  # a signed byte for each dimension


class Spread(NamedTuple):
    """How alike a model finds a question and passages that are unrelated to it."""

    deviation: float  # the standard deviation of their similarity
    shortness_effect: float = 0  # the power by which it grows as a passage is shorter than the others

    def discount(self, similarity: float, relative_length: float) -> float:
        """Give the similarity that would be as unlikely by chance for a passage of the usual length."""
        return max(similarity, 0) * math.pow(min(relative_length, 1), self.shortness_effect)


USUAL_SPREAD = Spread(0.07)


class Privacy(NamedTuple):
    """What a chat knows of the personal data in its texts."""

    values: Mapping[str, str]  # each with its kind. They are masked, with all that is found, wherever masking is on
    is_masked: bool  # whether the chat turns it on, even for a provider that does not


NOTHING_PRIVATE = Privacy({}, is_masked=False)


class EmbeddingFailed(Exception):
    """The model cannot be had, or did not answer. The text says why, for administrators."""


class EmbeddingOverBudget(EmbeddingFailed):
    """The workspace may use no more of its provider's tokens today."""


class Embedder(Protocol):
    question_seconds: int  # for which a search waits for it
    spread: Spread

    @property
    def id(self) -> str:
        """The same for as long as its vectors can be compared with those that it made before."""

    @property
    def title(self) -> str: ...

    @property
    def is_preparing(self) -> bool:
        """Whether a call would first have to wait for a download."""

    def describe_delay(self) -> str | None:
        """Say why it cannot embed just now, such as that it is being downloaded, if that is known."""

    async def embed(self, texts: Sequence[str], privacy: Privacy = NOTHING_PRIVATE) -> list[Vector]:
        """Give each text's vector, or raise `EmbeddingFailed`. Of a long text, it reads only the beginning."""


class EmbedderSource(Protocol):
    def choose(
        self, connection: Connection, workspace: str, language: str | None, only_provider: str | None = None
    ) -> Embedder | None:
        """Choose a workspace's embedder for texts in a language, or in any. None means that it has none.

        With `only_provider`, the texts go to no other provider than that.
        """


def to_vector(numbers: Sequence[float]) -> Vector:
    """Round an embedding to a quarter of its size. Only its direction matters, and that is kept."""
    scale = 127 / (max(map(abs, numbers)) or 1)
    return Vector(bytes(round(number * scale) & 0xFF for number in numbers))
