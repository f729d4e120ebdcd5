"""Reads a file that is in no library. It is apart so that `formside read` need not load the database's code."""

from collections.abc import AsyncIterator, Sequence
from pathlib import Path

from formside.documents import intake, jobs
from formside.documents.workers import PAGE_SECONDS, Workers


async def read_file(path: Path, languages: Sequence[str]) -> AsyncIterator[str]:
    """Each page's text, by the same way as an upload's."""
    workers = Workers(1, seconds=PAGE_SECONDS)
    try:
        with path.open("rb") as file:
            type, pages = await workers.run(intake.identify, file.read(intake.MAX_BYTES + 1))
        for number in range(pages):
            yield (await workers.run(jobs.read, path, type, number, languages)).text
    finally:
        await workers.aclose()
