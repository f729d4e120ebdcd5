"""`formside read`: reads a file from the disk. It is apart so that the command need not load the database's code."""

from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from formside.documents import file_type, formats, worker_tasks
from formside.documents.converting.convert import convert_to_pages
from formside.documents.workers import PAGE_SECONDS, WorkerPool


async def read_file(path: Path, languages: Sequence[str]) -> AsyncIterator[str]:
    """Yield each page's text, read just as an upload is."""
    workers = WorkerPool(1, seconds=PAGE_SECONDS)
    try:
        type, pages = await workers.run(file_type.identify, path, path.name)
        if not formats.has_own_pages(type):
            for text in await workers.run(convert_to_pages, path, type):
                yield text
            return
        for number in range(pages):
            yield (await workers.run(worker_tasks.read_document_page, path, type, number, languages)).text
    finally:
        await workers.aclose()
