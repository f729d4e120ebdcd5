"""The kinds of reply: JSON with exact decimals and an ETag, a stream of events, and a file."""

from collections.abc import AsyncIterator
from typing import Any, Literal, TypeVar
from urllib.parse import quote

from litestar import Response
from litestar.response import Stream

from formside import serialization
from formside.db import Database, files
from formside.db.files import StoredFile
from formside.documents import formats
from formside.documents.store import Document
from formside.web.dependencies import Request

T = TypeVar("T")

EVENT_STREAM = "text/event-stream"


class JsonResponse(Response[T]):
    def __init__(self, content: T, **options: Any) -> None:
        super().__init__(content, **options)
        if content is not None:
            self.headers["ETag"] = serialization.etag(content)

    def render(self, content: Any, media_type: str, *_arguments: Any, **_options: Any) -> bytes:
        return b"" if content is None else serialization.encode(content).encode()


def event_response(frames: AsyncIterator[str]) -> Stream:
    return Stream(frames, status_code=200, media_type=EVENT_STREAM, headers={"X-Accel-Buffering": "no"})


def file_response(db: Database, file: StoredFile, media_type: str, headers: dict[str, str]) -> Stream:
    """Send a stored file, no faster than the client takes it."""
    # As a header, since a route's own media type wins over a stream's.
    headers = headers | {"Content-Type": media_type, "Content-Length": str(file.size)}
    return Stream(files.stream(db, file), headers=headers)


def document_response(db: Database, document: Document, file: StoredFile, *, inline: bool) -> Stream:
    """Send a document. Only a PDF or a picture may be shown: any other is bytes to save, which no browser runs."""
    is_shown = formats.has_own_pages(document.type)
    headers = content_disposition("inline" if inline and is_shown else "attachment", document.name)
    type = document.type if is_shown else "application/octet-stream"
    return file_response(db, file, type, headers | {"ETag": f'"{document.id}"'})


def wants_events(request: Request) -> bool:
    return EVENT_STREAM in request.headers.get("accept", "")


def content_disposition(kind: Literal["inline", "attachment"], name: str) -> dict[str, str]:
    """Build the `Content-Disposition` header for a file whose name a user chose, and so needs escaping."""
    return {"Content-Disposition": f"{kind}; filename*=UTF-8''{quote(name, safe='')}"}


def attachment_header(name: str) -> dict[str, str]:
    """Build the header that makes a browser save a reply. `name` must be made of a key, which needs no escaping."""
    return {"Content-Disposition": f'attachment; filename="{name}"'}
