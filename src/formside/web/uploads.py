"""The file that a request carries. It goes to the disk as it arrives, whatever else the request holds."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO, NamedTuple

from multipart import MultipartError, MultipartSegment, PushMultipartParser

from formside.db import files
from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.web.dependencies import Request

MAX_PARTS = 1000


class ReceivedFile(NamedTuple):
    name: str
    path: Path


@asynccontextmanager
async def receive_file(request: Request, field: str = "file") -> AsyncIterator[ReceivedFile]:
    """Receive the file in a multipart field. It is at its path until the block ends."""
    async with receive_optional_file(request, field) as upload:
        if not upload:
            message = _(
                "Choose a file. A program sends it as the multipart field “%(field)s”, with a file name.", field=field
            )
            raise Invalid(FieldError(field, message))
        yield upload


@asynccontextmanager
async def receive_optional_file(request: Request, field: str) -> AsyncIterator[ReceivedFile | None]:
    with files.reserve_temporary_path(request.app.state.db) as path:
        with path.open("wb") as file:
            name = await _copy_field(request, field, file)
        yield ReceivedFile(name, path) if name else None


async def read_uploaded_file(request: Request) -> bytes:
    """Receive a file that has to be parsed whole."""
    async with receive_file(request) as upload:
        return await asyncio.to_thread(upload.path.read_bytes)


async def _copy_field(request: Request, field: str, file: IO[bytes]) -> str | None:
    """Copy the field's file, skip all other parts, and return the file's name."""
    media_type, options = request.content_type
    if media_type != "multipart/form-data":
        return None
    name, is_wanted = None, False
    try:
        with PushMultipartParser(options.get("boundary", ""), max_segment_count=MAX_PARTS) as parser:
            async for received in request.stream():
                for part in parser.parse(received):
                    if isinstance(part, MultipartSegment):
                        if is_wanted := part.name == field and bool(part.filename):
                            if name:
                                raise Invalid(FieldError(field, _("Send one file at a time.")))
                            name = part.filename
                    elif part and is_wanted:
                        await asyncio.to_thread(file.write, part)
    except MultipartError:
        raise Invalid(FieldError(field, _("The request is cut off, or is not valid multipart data."))) from None
    return name
