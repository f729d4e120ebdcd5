"""Accepts uploads, reads each one's text in a job, and renders pages as images."""

import asyncio
import os
import tempfile
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from sqlalchemy import Connection

from formside.accounts import workspaces
from formside.accounts.users import User
from formside.db import Database
from formside.documents import file_type, store, worker_tasks
from formside.documents.store import Document
from formside.documents.workers import PAGE_SECONDS, WorkerPool, unreadable_file_error
from formside.i18n import N_, _
from formside.jobs.queue import Job, JobKind
from formside.jobs.worker import JobError, JobWorker
from formside.problems import NotFound, Problem

QUICK_SECONDS = 30
QUICK_WORKERS = 2

# The running jobs share the reading processes page by page, so a long document does not hold up the others.
READ_DOCUMENT = JobKind("documents.read", N_("Reading a document"), concurrency=8)


class DocumentService:
    def __init__(self, db: Database, job_worker: JobWorker, admit: Callable[[Connection, User, int], None]) -> None:
        """`admit` is given each upload's size before it is stored, and raises if a quota leaves no room."""
        self._db = db
        self._admit = admit
        self._job_worker = job_worker
        self._reading_pool = WorkerPool(min(max((os.cpu_count() or 1) // 2, 1), 4), seconds=PAGE_SECONDS)
        self._quick_pool = WorkerPool(QUICK_WORKERS, seconds=QUICK_SECONDS)  # so that an upload never waits for a scan
        self._render_slots = asyncio.Semaphore(QUICK_WORKERS)  # or each waiting request would hold a copy of its file
        job_worker.register(READ_DOCUMENT, self._read_pages)

    async def add(self, user: User, name: str, content: bytes) -> Document:
        """Check and store an upload, together with the job that reads it."""
        identified = await self._quick_pool.run(file_type.identify, content)

        def save(connection: Connection) -> Document:
            self._admit(connection, user, len(content))
            document = store.add(connection, user.workspace, user.id, name, identified, content)
            enqueue_reading(connection, document)
            return document

        return await self._db.write(save)

    async def read_text(self, document: Document, on_wait: Callable[[], None]) -> list[str]:
        """Return each page's text, waiting for the document to be read if need be. Raises `Problem` if it cannot be."""
        if (texts := await self.wait_for_text(document, on_wait)) is not None:
            return texts
        if missing := await self.describe_missing_ocr(await self._db.read(_get_ocr_languages, document)):
            raise Problem(missing, code=worker_tasks.OCR_UNAVAILABLE)
        raise unreadable_file_error(_("The file could not be read."))

    async def wait_for_text(self, document: Document, on_wait: Callable[[], None] = lambda: None) -> list[str] | None:
        """Return each page's text, or None if reading failed and will be retried. An unreadable file is `Invalid`."""
        if (texts := await self._db.read(store.get_page_texts, document)) is not None:
            return texts
        on_wait()
        await self._db.write(enqueue_reading, document)
        await self._job_worker.wait(READ_DOCUMENT.name, document.id)
        return await self._db.read(store.get_page_texts, document)

    async def render_page(
        self, document: Document, page: int, as_type: str, longest_side: int, turn: float = 0
    ) -> bytes:
        """Render a page as an image. Pages count from 1."""
        if not 1 <= page <= document.pages:
            raise NotFound(_("The document has no page %(number)d.", number=page))
        async with self._render_slots, _temporary_file(await self._db.read(store.get_content, document)) as path:
            return await self._quick_pool.run(
                worker_tasks.render_page_image, path, document.type, page - 1, as_type, longest_side, turn
            )

    async def render_thumbnail(self, content: bytes, longest_side: int) -> bytes:
        """Render the first page of a file as a PNG, without storing the file."""
        identified = await self._quick_pool.run(file_type.identify, content)
        async with _temporary_file(content) as path:
            return await self._quick_pool.run(
                worker_tasks.render_page_image, path, identified.type, 0, "image/png", longest_side, 0
            )

    async def list_ocr_languages(self) -> list[str] | None:
        return await self._quick_pool.run(worker_tasks.list_ocr_languages)

    async def describe_missing_ocr(self, languages: Sequence[str]) -> str | None:
        return await self._quick_pool.run(worker_tasks.describe_missing_ocr, languages)

    async def aclose(self) -> None:
        await self._reading_pool.aclose()
        await self._quick_pool.aclose()

    async def _read_pages(self, job: Job) -> None:
        """Read and store the pages that are still unread, so a job that was cut short goes on where it stopped."""
        document = (await self._db.read(store.get_metadata, [job.key])).get(job.key)
        if not document or not (unread := await self._db.read(store.list_unread_pages, document)):
            return
        try:
            languages = await self._db.read(_get_ocr_languages, document)
            async with _temporary_file(await self._db.read(store.get_content, document)) as path:
                for number in unread:
                    page = await self._reading_pool.run(
                        worker_tasks.read_document_page, path, document.type, number, languages
                    )
                    await self._db.write(store.add_page, document, number, page)
        except NotFound:
            return  # it was deleted meanwhile
        except Problem as problem:
            if problem.code == worker_tasks.OCR_UNAVAILABLE:  # not the file's fault, so it is retried
                raise JobError(
                    N_("Tesseract or one of its languages is missing. The Settings page says which.")
                ) from None
            if problem.code != "unreadable_file":
                raise
            await self._db.write(store.mark_unreadable, document, problem.reason)


def enqueue_reading(connection: Connection, document: Document) -> None:
    store.enqueue_job(connection, READ_DOCUMENT, document.id)


def _get_ocr_languages(connection: Connection, document: Document) -> Sequence[str]:
    return workspaces.get(connection, store.get_workspace(connection, document)).ocr_languages


@asynccontextmanager
async def _temporary_file(content: bytes) -> AsyncIterator[Path]:
    with tempfile.TemporaryDirectory(prefix="formside-") as folder:
        await asyncio.to_thread((path := Path(folder, "document")).write_bytes, content)
        del content  # a long document is not held in memory while it is read
        yield path
