"""Writes a ZIP file as a stream of chunks, so that memory does not grow with what it holds."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterable
from datetime import datetime
from io import RawIOBase
from typing import Any, NamedTuple, Self
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from formside.db import Database, files, now
from formside.problems import NotFound

_UNSAFE_IN_NAMES = re.compile(r'[\\/:*?"<>|\x00-\x1f]')
_NAME_LENGTH = 60  # characters, which fit the 255 bytes that file systems allow


class ZipMember(NamedTuple):
    path: str
    content: bytes | AsyncIterator[bytes] | str  # a string is the id of a stored file

    @classmethod
    def from_lines(cls, path: str, lines: Iterable[str]) -> Self:
        return cls(path, "".join(f"{line}\n" for line in lines).encode())


class _Pipe(RawIOBase):
    """Keeps what is written until it is taken. It cannot seek, so `ZipFile` never goes back to a header."""

    def __init__(self) -> None:
        self._written = b""

    def write(self, content: Any) -> int:
        self._written += content
        return len(content)

    def take(self) -> bytes:
        taken, self._written = self._written, b""
        return taken


def clean_file_name(name: str) -> str:
    """Make a name that a user chose safe to unpack: it cannot lead out of its folder."""
    return _UNSAFE_IN_NAMES.sub("_", name)[-_NAME_LENGTH:].strip(". ") or "file"


async def stream_zip(
    db: Database, members: AsyncIterator[ZipMember], time: datetime | None = None
) -> AsyncIterator[bytes]:
    pipe = _Pipe()
    with ZipFile(pipe, "w") as archive:
        async for member in members:
            path, chunks = await _open_member(db, member)
            header = ZipInfo(path, (time or now()).timetuple()[:6])
            header.compress_type = ZIP_DEFLATED
            with archive.open(header, "w") as entry:
                async for chunk in chunks:
                    await asyncio.to_thread(entry.write, chunk)
                    yield pipe.take()
    yield pipe.take()


async def _open_member(db: Database, member: ZipMember) -> tuple[str, AsyncIterator[bytes]]:
    """Give a member's path and chunks. In place of a stored file that has gone, a note says so."""
    if isinstance(member.content, bytes):
        return member.path, _yield_once(member.content)
    if not isinstance(member.content, str):
        return member.path, member.content
    try:
        return member.path, files.stream(db, await db.read(files.get, member.content))
    except NotFound as problem:
        return f"{member.path}.missing.txt", _yield_once(problem.detail.encode())


async def _yield_once(content: bytes) -> AsyncIterator[bytes]:
    yield content
