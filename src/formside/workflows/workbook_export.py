"""Exports submissions as a workbook, or as a ZIP of that workbook and their files.

A workbook is built on the disk, by one thread that also removes its scratch folder, however the build ends. What is
then sent has no name on the disk. Both formats end with a directory, so one that was cut off cannot be opened.
"""

import asyncio
import contextvars
import threading
from collections.abc import AsyncIterator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing
from datetime import UTC, datetime
from tempfile import TemporaryFile
from typing import IO, Any, NamedTuple

from formside import lazy_import, scratch, serialization
from formside.db import Database
from formside.db.files import CHUNK_BYTES
from formside.documents import store as documents
from formside.documents.store import Document
from formside.i18n import _, format_number
from formside.problems import FieldError, Invalid
from formside.submissions.reading import SubmissionExport
from formside.submissions.results.columns import RowCount, read_value
from formside.submissions.results.query import ResultQuery
from formside.submissions.store import Submission
from formside.workflows.zip_stream import ZipMember, clean_file_name, stream_zip

MAX_COLUMNS = 16_000  # of values on one sheet; Excel has 16,384

_FIXED_TIME = datetime(1980, 1, 31, tzinfo=UTC)  # for every file, so that exports with one ETag have the same bytes
_builders = ThreadPoolExecutor(2, "workbook")  # further exports wait for their turn


class _BuiltWorkbook(NamedTuple):
    content: IO[bytes]
    file_list: IO[bytes]  # a line of JSON for each file: its path in the ZIP, and its document's id


def require_fit(query: ResultQuery) -> None:
    columns = query.exported_columns
    if max([len(columns), *(len(each.row_columns) for each in columns)]) > MAX_COLUMNS:
        message = _("A workbook has up to %(limit)s columns. Choose fewer.", limit=format_number(MAX_COLUMNS))
        raise Invalid(FieldError("column", message))


async def stream_workbook(db: Database, export: SubmissionExport) -> AsyncIterator[bytes]:
    async with _open_workbook(db, export, with_files=False) as built:
        async for chunk in _read_chunks(built.content):
            yield chunk


async def stream_archive(db: Database, export: SubmissionExport) -> AsyncIterator[bytes]:
    async def list_members(built: _BuiltWorkbook) -> AsyncIterator[ZipMember]:
        yield ZipMember(f"{export.query.form.key}-submissions.xlsx", _read_chunks(built.content))
        for line in built.file_list:
            yield ZipMember(*serialization.load(line.decode(), tuple[str, str]))

    async with _open_workbook(db, export, with_files=True) as built:
        async for chunk in stream_zip(db, list_members(built), _FIXED_TIME):
            yield chunk


@asynccontextmanager
async def _open_workbook(db: Database, export: SubmissionExport, *, with_files: bool) -> AsyncIterator[_BuiltWorkbook]:
    workbook = await lazy_import.import_in_thread("formside.submissions.results.workbook")
    is_abandoned = threading.Event()

    def build(built: _BuiltWorkbook) -> None:
        with (
            scratch.open_folder() as folder,
            closing(workbook.WorkbookWriter(export.query, built.content, str(folder), _FIXED_TIME)) as writer,
        ):
            for submission, files in _read_with_files(db, export):
                if is_abandoned.is_set():
                    return
                names = _name_files(submission, files, as_paths=with_files)
                writer.add(submission, names)
                built.file_list.writelines(f"{serialization.encode((names[each], each))}\n".encode() for each in names)
            writer.finish()
        built.content.seek(0)
        built.file_list.seek(0)

    with TemporaryFile() as content, TemporaryFile() as file_list:
        built = _BuiltWorkbook(content, file_list)
        try:
            await asyncio.get_running_loop().run_in_executor(_builders, contextvars.copy_context().run, build, built)
        finally:
            is_abandoned.set()
        yield built


def _read_with_files(db: Database, export: SubmissionExport) -> Iterator[tuple[Submission, list[Document]]]:
    cursor: str | None = export.first_cursor
    while cursor:
        with db.reading() as connection:
            page = export.read_page(connection, cursor)
            found = []
            for submission in page.items:
                ids = list(dict.fromkeys(_list_document_ids(export.query, submission)))
                files = documents.get_metadata(connection, ids)
                found.append((submission, [files[each] for each in ids if each in files]))
        yield from found
        cursor = page.next


def _list_document_ids(query: ResultQuery, submission: Submission) -> Iterator[str]:
    """List the documents in a submission's exported columns."""
    values, version = submission.values["controls"], submission.version
    for column in query.exported_columns:
        outer = column.inputs.get(version)
        holders: list[Mapping[str, Any]] = (values.get(outer.name) or []) if isinstance(outer, RowCount) else [values]
        for each in column.row_columns if isinstance(outer, RowCount) else [column]:
            if (control := each.inputs.get(version)) and control.holds_documents:
                for holder in holders:
                    yield from control.list_document_ids(read_value(control, holder))


def _name_files(submission: Submission, files: list[Document], *, as_paths: bool) -> dict[str, str]:
    """Give what the workbook calls each file, by its id. In a path, a number keeps equal names apart."""
    if not as_paths:
        return {each.id: each.name for each in files}
    folder = f"files/{submission.reference}"
    return {each.id: f"{folder}/{at}-{clean_file_name(each.name)}" for at, each in enumerate(files, 1)}


async def _read_chunks(file: IO[bytes]) -> AsyncIterator[bytes]:
    while chunk := await asyncio.to_thread(file.read, CHUNK_BYTES):
        yield chunk
