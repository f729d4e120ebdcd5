"""What goes to a model and what comes back, apart from any vendor's wire format."""

from typing import Literal, TypeAlias

from msgspec import Struct

from formside.audit.log import Usage


class Message(Struct, frozen=True):
    role: Literal["system", "user", "assistant"]
    content: str


class Request(Struct, frozen=True):
    messages: tuple[Message, ...]
    model: str | None = None
    seed: int | None = None
    max_tokens: int | None = None


class Delta(Struct, frozen=True):
    part: Literal["text", "reasoning"]
    text: str


class ModelName(Struct, frozen=True):
    """The model that is really answering."""

    name: str


class Finish(Struct, frozen=True):
    reason: str


Signal: TypeAlias = Delta | ModelName | Usage | Finish


class ProviderError(Exception):
    """A failed call. The detail is fit for an end user: it holds no key and no address."""

    def __init__(self, code: str, detail: str, *, retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.retry_after = retry_after  # None where asking again cannot help
