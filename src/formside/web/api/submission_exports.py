"""Exporting a form's submissions. Each export takes the filters and the order of the list."""

from collections.abc import AsyncIterator
from typing import Annotated

from litestar import get
from litestar.params import QueryParameter
from litestar.response import Stream

from formside import i18n, serialization
from formside.db import Database
from formside.submissions import csv_export, reading, store
from formside.submissions.reading import SubmissionExport
from formside.submissions.results.query import ResultQuery
from formside.submissions.store import Submission
from formside.web.api.responses import attachment_header
from formside.web.api.submissions import FILTERED, READ
from formside.web.dependencies import Db, Injected, Request
from formside.workflows import workbook_export

WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


@get("/api/forms/{key:str}/submissions.csv", needs=READ, media_type="text/csv", dependencies=FILTERED)
async def export_submissions_as_csv(
    request: Request,
    db: Db,
    results: Injected[ResultQuery],
    with_state: Annotated[bool, QueryParameter(name="withState")] = False,
) -> Stream:
    """Export the submissions as CSV. With `withState`, it also has each one's reference and state."""
    headers, export = await _begin_export(request, db, results)
    headings = csv_export.list_headings((each.key for each in results.exported_columns), with_state=with_state)

    async def lines() -> AsyncIterator[str]:
        yield csv_export.write_header(headings)
        async for batch in _read_batches(db, export):
            yield csv_export.write_submissions(headings, results.columns.headings, batch, results.columns.definitions)

    return Stream(lines(), media_type="text/csv", headers=headers)


@get("/api/forms/{key:str}/submissions.json", needs=READ, dependencies=FILTERED)
async def export_submissions_as_json(request: Request, db: Db, results: Injected[ResultQuery]) -> Stream:
    """Export the submissions as one JSON array."""
    headers, export = await _begin_export(request, db, results)

    async def array() -> AsyncIterator[str]:
        yield "["
        separator = "\n"
        async for batch in _read_batches(db, export):
            yield separator + ",\n".join(map(serialization.encode, batch))
            separator = ",\n"
        yield "\n]\n"

    return Stream(array(), media_type="application/json", headers=headers)


@get("/api/forms/{key:str}/submissions.xlsx", needs=READ, media_type=WORKBOOK, dependencies=FILTERED)
async def export_submissions_as_workbook(request: Request, db: Db, results: Injected[ResultQuery]) -> Stream:
    """Export the submissions as a workbook, with typed cells and a sheet for each repeat."""
    workbook_export.require_fit(results)
    headers, export = await _begin_export(request, db, results)
    return Stream(workbook_export.stream_workbook(db, export), media_type=WORKBOOK, headers=headers)


@get("/api/forms/{key:str}/submissions.zip", needs=READ, media_type="application/zip", dependencies=FILTERED)
async def export_submissions_with_files(request: Request, db: Db, results: Injected[ResultQuery]) -> Stream:
    """Export the workbook and the files that its cells name. The columns that hold files are always in it."""
    if results.chosen:
        with_files = (each for each in results.columns.outer if each.holds_documents)
        results = results._replace(chosen=tuple(dict.fromkeys([*results.chosen, *with_files])))
    workbook_export.require_fit(results)
    headers, export = await _begin_export(request, db, results)
    return Stream(workbook_export.stream_archive(db, export), media_type="application/zip", headers=headers)


async def _begin_export(request: Request, db: Database, query: ResultQuery) -> tuple[dict[str, str], SubmissionExport]:
    """Give an export with its headers. The ETag is made first, so that it is never newer than what is sent."""
    form, extension = query.form, request.scope["path"].rstrip("/").rpartition(".")[2]
    asked = [extension, request.scope["query_string"], query.reader.id, i18n.locale_tag()]
    etag = serialization.etag([*asked, form.version, await db.compute(store.hash_revisions, form)])
    headers = attachment_header(f"{form.key}-submissions.{extension}") | {"ETag": etag}
    return headers, await reading.begin_export(db, query)


async def _read_batches(db: Database, export: SubmissionExport) -> AsyncIterator[list[Submission]]:
    cursor: str | None = export.first_cursor
    while cursor:
        page = await db.read(export.read_page, cursor)
        if page.items:
            yield page.items
        cursor = page.next


ROUTES = [
    export_submissions_as_csv,
    export_submissions_as_json,
    export_submissions_as_workbook,
    export_submissions_with_files,
]
