"""Accepts uploads, reads each one's text in a job, and renders pages as images."""

import asyncio
import os
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import ParamSpec, TypeVar

from sqlalchemy import Connection

from formside.accounts import workspaces
from formside.accounts.users import User
from formside.db import Database, files
from formside.documents import file_type, formats, store, worker_tasks
from formside.documents.converting.convert import convert_to_pages
from formside.documents.file_type import FileType
from formside.documents.formats import Sheets, unreadable_file_error
from formside.documents.store import Document
from formside.documents.workers import PAGE_SECONDS, WorkerPool
from formside.i18n import N_, _
from formside.jobs import queue
from formside.jobs.queue import Job, JobKind
from formside.jobs.worker import JobError, JobWorker
from formside.problems import NotFound, Problem

P = ParamSpec("P")
T = TypeVar("T")

QUICK_SECONDS = 30
QUICK_WORKERS = 2
READING_WORKERS = min(max((os.cpu_count() or 1) // 2, 1), 4)
TURN_SECONDS = 0.5  # at least. A scanned page takes longer, and a text layer's is not worth a turn of its own

READ_DOCUMENT = JobKind("documents.read", N_("Reading a document"), concurrency=READING_WORKERS)


class DocumentService:
    def __init__(self, db: Database, job_worker: JobWorker, admit: Callable[[Connection, User, int], None]) -> None:
        """Set up the workers. `admit` is given each upload's size, and raises if a quota leaves no room for it."""
        self._db = db
        self._admit = admit
        self._job_worker = job_worker
        self._reading_pool = WorkerPool(READING_WORKERS, seconds=PAGE_SECONDS)
        self._quick_pool = WorkerPool(QUICK_WORKERS, seconds=QUICK_SECONDS)  # so that an upload never waits for a scan
        self._typesetting_pool = WorkerPool(QUICK_WORKERS, seconds=QUICK_SECONDS)
        self._render_slots = asyncio.Semaphore(QUICK_WORKERS)  # or each waiting request would hold a copy of its file
        job_worker.register(READ_DOCUMENT, self._take_turn)

    async def add(self, user: User, name: str, path: Path) -> Document:
        """Check and store an upload, together with the job that reads it. `path` is a reserved temporary path."""
        identified = await self._quick_pool.run(file_type.identify, path, name)
        await asyncio.to_thread(files.flush_to_disk, path)  # now, and not while other writers wait
        return await self._db.write(self.save, user, name, identified, path)

    def save(self, connection: Connection, user: User, name: str, type: FileType, content: Path | bytes) -> Document:
        """Store a file that has been identified, in the caller's transaction."""
        self._admit(connection, user, files.measure(content))
        document = store.add(connection, user.workspace, user.id, name, type, content)
        enqueue_reading(connection, document)
        return document

    async def examine(self, function: Callable[[Path], T], content: bytes) -> T:
        """Call a module's function on an untrusted file, in a child process, without storing the file."""
        with files.reserve_temporary_path(self._db) as path:
            await asyncio.to_thread(path.write_bytes, content)
            return await self._quick_pool.run(function, path)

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
        job = await self._db.read(queue.find, READ_DOCUMENT.name, document.id)
        if not job or (job.failures and not job.worker):  # which ends its wait for a retry
            await self._db.write(enqueue_reading, document)
        await self._job_worker.wait(READ_DOCUMENT.name, document.id)
        return await self._db.read(store.get_page_texts, document)

    async def render_page(
        self, document: Document, page: int, as_type: str, longest_side: int, turn: float = 0
    ) -> bytes:
        """Render a page as an image. Pages count from 1."""
        if not 1 <= page <= document.pages:
            raise NotFound(_("The document has no page %(number)d.", number=page))
        if not formats.has_own_pages(document.type):
            text = await self._get_converted_text(document, page - 1)
            return await self._quick_pool.run(
                worker_tasks.render_converted_page, text, document.type, as_type, longest_side
            )
        file = await self._db.read(store.get_file, document)
        async with self._render_slots, files.open_as_path(self._db, file) as path:
            return await self._quick_pool.run(
                worker_tasks.render_page_image, path, document.type, page - 1, as_type, longest_side, turn
            )

    async def render_thumbnail(self, path: Path, longest_side: int) -> bytes:
        """Render the first page of a picture or a PDF as a PNG, without storing the file."""
        type = await self._quick_pool.run(file_type.identify_picture, path)
        return await self._quick_pool.run(worker_tasks.render_page_image, path, type, 0, "image/png", longest_side, 0)

    async def read_workbook(self, content: bytes) -> Sheets | None:
        """Read a workbook's sheets, without storing the file. None if it is not a workbook."""
        return await self.examine(worker_tasks.read_workbook, content) if file_type.is_office_file(content) else None

    async def typeset(self, function: Callable[P, bytes], /, *args: P.args, **kwargs: P.kwargs) -> bytes:
        """Call a module's function that draws a PDF or a logo, in a child process with a time limit."""
        return await self._typesetting_pool.run(function, *args, **kwargs)

    async def list_ocr_languages(self) -> list[str] | None:
        return await self._quick_pool.run(worker_tasks.list_ocr_languages)

    async def describe_missing_ocr(self, languages: Sequence[str]) -> str | None:
        return await self._quick_pool.run(worker_tasks.describe_missing_ocr, languages)

    async def aclose(self) -> None:
        await self._reading_pool.aclose()
        await self._quick_pool.aclose()
        await self._typesetting_pool.aclose()

    async def _get_converted_text(self, document: Document, number: int) -> str:
        """Get the text of a converted file's page, without waiting for the file's turn to be read."""
        if (text := await self._db.read(store.find_page_text, document, number)) is not None:
            return text
        file = await self._db.read(store.get_file, document)
        async with self._render_slots, files.open_as_path(self._db, file) as path:
            return (await self._quick_pool.run(convert_to_pages, path, document.type))[number]

    async def _take_turn(self, job: Job) -> timedelta | None:
        """Read a document's next pages, and go to the back of the line if some are left."""
        if not (document := (await self._db.read(store.get_metadata, [job.key])).get(job.key)):
            return None
        try:
            return None if await self._read_pages(document) else timedelta()
        except NotFound:
            pass  # it was deleted meanwhile
        except Problem as problem:
            if problem.code == worker_tasks.OCR_UNAVAILABLE:  # not the file's fault, so it is retried
                raise JobError(
                    N_("Tesseract or one of its languages is missing. The Settings page says which.")
                ) from None
            if problem.code != "unreadable_file":
                raise
            await self._db.write(store.mark_unreadable, document, problem.reason)
        return None

    async def _read_pages(self, document: Document) -> bool:
        """Read and store unread pages until another document is waiting. Returns whether all are read."""
        if not (unread := await self._db.read(store.list_unread_pages, document)):
            return True
        languages = await self._db.read(_get_ocr_languages, document)
        async with files.open_as_path(self._db, await self._db.read(store.get_file, document)) as path:
            run, type, began = self._reading_pool.run, document.type, time.monotonic()
            texts = None if formats.has_own_pages(type) else await run(convert_to_pages, path, type)
            # Each turn converts the file anew, so it reads for at least as long as that took.
            turn_ends = time.monotonic() + max(TURN_SECONDS, time.monotonic() - began)
            while unread:
                number = unread.pop(0)
                if texts:
                    page = await run(worker_tasks.read_converted_page, texts[number], type)
                else:
                    page = await run(worker_tasks.read_document_page, path, type, number, languages)
                await self._db.write(store.add_page, document, number, page)
                if time.monotonic() > turn_ends and await self._db.read(queue.has_due_job, READ_DOCUMENT):
                    break
        return not unread


def enqueue_reading(connection: Connection, document: Document) -> None:
    store.enqueue_job(connection, READ_DOCUMENT, document.id)


def _get_ocr_languages(connection: Connection, document: Document) -> Sequence[str]:
    return workspaces.get(connection, store.get_workspace(connection, document)).ocr_languages
