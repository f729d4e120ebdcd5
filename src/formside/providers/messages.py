"""What goes to a model and what comes back, apart from any vendor's wire format."""

import math
from base64 import b64encode
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from formside.audit.log import Usage
from formside.documents.formats import HEIC
from formside.documents.store import Document
from formside.tools.interface import Tool

BYTES_PER_TOKEN = 4

_SENDABLE = ("image/png", "image/jpeg", "image/gif", "image/webp")


class Picture(Struct, frozen=True):
    """A document's first page. It is drawn only when it is about to be sent."""

    document: Document
    type: str
    content: bytes = b""

    @classmethod
    def from_document(cls, document: Document, type: str | None = None) -> "Picture":
        stand_in = "image/jpeg" if document.type == HEIC else "image/png"
        return cls(document, type or (document.type if document.type in _SENDABLE else stand_in))

    @property
    def base64(self) -> str:
        return b64encode(self.content).decode()

    @property
    def data_url(self) -> str:
        return f"data:{self.type};base64,{self.base64}"


class ToolCall(Struct, frozen=True):
    id: str  # the provider's
    name: str
    arguments: str  # as the model wrote them
    echo: dict[str, Any] = {}  # the vendor's own fields, which it wants back unchanged


class ModelMessage(Struct, frozen=True, omit_defaults=True):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    pictures: tuple[Picture, ...] = ()
    calls: tuple[ToolCall, ...] = ()
    echo: dict[str, Any] = {}
    answers: str | None = None  # the id of the call, in a tool's message


class ModelRequest(Struct, frozen=True):
    messages: tuple[ModelMessage, ...]  # the system's first; the user's last is the prompt
    model: str | None = None
    seed: int | None = None
    max_tokens: int | None = None
    context: str = ""  # goes with the prompt, never with the instructions
    document: Document | None = None  # the chat's source
    tools: tuple[Tool, ...] = ()
    schema: dict[str, Any] | None = None  # the JSON Schema that the answer must follow

    @property
    def pictures(self) -> list[Picture]:
        return [picture for message in self.messages for picture in message.pictures]


class Delta(Struct, frozen=True):
    part: Literal["text", "reasoning"]
    text: str


class ModelName(Struct, frozen=True):
    """The model that is really answering."""

    name: str


class Finish(Struct, frozen=True):
    reason: str


class ToolCallStarted(Struct, frozen=True):
    """The model has named a tool. Its arguments are still coming."""

    name: str


class ToolCalls(Struct, frozen=True):
    """A reply's tool calls, in the order in which they began. They come only once the stream is complete."""

    calls: tuple[ToolCall, ...]
    echo: dict[str, Any]


class Caveat(Struct, frozen=True):
    """Something that the user should know about how the provider took the request."""

    code: str
    detail: str


StreamEvent: TypeAlias = Delta | ModelName | Usage | Finish | ToolCallStarted | ToolCalls | Caveat


class ProviderError(Exception):
    """A failed call. The detail is fit for an end user: it holds no key and no address."""

    def __init__(self, code: str, detail: str, *, retry_after: float | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.retry_after = retry_after  # None where asking again cannot help


def estimate_tokens(text: str) -> int:
    return math.ceil(len(text.encode()) / BYTES_PER_TOKEN)
