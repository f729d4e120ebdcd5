"""Takes documents in, reads each once in the background, and draws their pages."""

import asyncio
import logging
import os
import tempfile
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from formside.accounts import workspaces
from formside.accounts.users import User
from formside.db import Database
from formside.documents import file_type, store, worker_tasks
from formside.documents.store import Document
from formside.documents.workers import PAGE_SECONDS, WorkerPool, unreadable_file_error
from formside.i18n import _
from formside.problems import NotFound, Problem

QUICK_SECONDS = 30
HELPERS = 2
OPEN_DOCUMENTS = 8  # they take turns page by page, so a long one does not hold up the others

logger = logging.getLogger(__name__)


class DocumentService:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._readers = WorkerPool(min(max((os.cpu_count() or 1) // 2, 1), 4), seconds=PAGE_SECONDS)
        self._helpers = WorkerPool(HELPERS, seconds=QUICK_SECONDS)  # apart, so that an upload never waits for a scan
        self._drawing = asyncio.Semaphore(HELPERS)  # or each request in the queue would hold a copy of its file
        self._open = asyncio.Semaphore(OPEN_DOCUMENTS)
        self._reading: dict[str, asyncio.Task[Problem | None]] = {}

    async def add(self, user: User, name: str, content: bytes) -> Document:
        identified = await self._helpers.run(file_type.identify, content)
        document = await self._db.write(store.add, user.workspace, user.id, name, identified, content)
        self.start_reading(document)
        return document

    def start_reading(self, document: Document) -> asyncio.Task[Problem | None]:
        if document.id not in self._reading:
            task = self._reading[document.id] = asyncio.create_task(self._read(document))
            task.add_done_callback(lambda _task: self._reading.pop(document.id))
        return self._reading[document.id]

    async def read_text(self, document: Document, on_wait: Callable[[], None]) -> list[str]:
        """Each page's text. Reading that a restart cut short goes on from here. Raises `Problem`."""
        if (texts := await self._db.read(store.get_page_texts, document)) is not None:
            return texts
        on_wait()
        if problem := await asyncio.shield(self.start_reading(document)):
            raise problem
        return await self._db.read(store.get_page_texts, document) or []

    async def render_page(
        self, document: Document, page: int, as_type: str, longest_side: int, turn: float = 0
    ) -> bytes:
        """`page` counts from 1."""
        if not 1 <= page <= document.pages:
            raise NotFound(_("The document has no page %(number)d.", number=page))
        async with self._drawing, _on_disk(await self._db.read(store.get_content, document)) as path:
            return await self._helpers.run(
                worker_tasks.render_page_image, path, document.type, page - 1, as_type, longest_side, turn
            )

    async def render_thumbnail(self, content: bytes, longest_side: int) -> bytes:
        """A PNG of a file that is not kept."""
        identified = await self._helpers.run(file_type.identify, content)
        async with _on_disk(content) as path:
            return await self._helpers.run(
                worker_tasks.render_page_image, path, identified.type, 0, "image/png", longest_side, 0
            )

    async def list_ocr_languages(self) -> list[str] | None:
        return await self._helpers.run(worker_tasks.list_ocr_languages)

    async def describe_missing_ocr(self, languages: Sequence[str]) -> str | None:
        return await self._helpers.run(worker_tasks.describe_missing_ocr, languages)

    async def aclose(self) -> None:
        for task in self._reading.values():
            task.cancel()
        await asyncio.gather(*self._reading.values(), return_exceptions=True)
        await self._readers.aclose()
        await self._helpers.aclose()

    async def _read(self, document: Document) -> Problem | None:
        try:
            async with self._open, _on_disk(await self._db.read(store.get_content, document)) as path:
                workspace = await self._db.read(store.get_workspace, document)
                languages = (await self._db.read(workspaces.get, workspace)).ocr_languages
                for number in await self._db.read(store.list_unread_pages, document):
                    page = await self._readers.run(
                        worker_tasks.read_document_page, path, document.type, number, languages
                    )
                    await self._db.write(store.add_page, document, number, page)
        except Problem as problem:
            if problem.code == "unreadable_file":  # a missing program is not the file's fault, so it is tried again
                await self._db.write(store.mark_unreadable, document, problem.reason)
            return problem
        except Exception:
            logger.exception("A document could not be read")
            return unreadable_file_error(_("The file could not be read."))
        return None


@asynccontextmanager
async def _on_disk(content: bytes) -> AsyncIterator[Path]:
    with tempfile.TemporaryDirectory(prefix="formside-") as folder:
        await asyncio.to_thread((path := Path(folder, "document")).write_bytes, content)
        del content  # a long document is not held in memory while it is read
        yield path
