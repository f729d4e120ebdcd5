"""Knowledge collections and their records."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated

from litestar import Response, delete, get, post, put
from litestar.params import QueryParameter
from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.db import ResultPage
from formside.i18n import _
from formside.problems import Problem, Stale
from formside.search import collections, embedding, imports, matching, records
from formside.search.collections import Collection
from formside.search.imports.report import ImportReport, build_report
from formside.search.ranking import Match
from formside.search.records import Record
from formside.serialization import JsonStruct
from formside.web.api.responses import JsonResponse, event_response, wants_events
from formside.web.auth import MEMBERSHIP
from formside.web.dependencies import (
    CurrentUser,
    Db,
    DocumentServiceDep,
    EmbeddersDep,
    IfMatch,
    IndexerDep,
    Injected,
    PathParam,
    PostedFields,
    QueryParam,
    QuestionEmbedderDep,
    Request,
)
from formside.web.form_fields import FormFields
from formside.web.uploads import read_uploaded_file, receive_file
from formside.workflows import admin_actions

MANAGE = Permission.CONTENT_MANAGE
_LARGEST_REQUEST = imports.MAX_BYTES + 10_000  # with room for its headers
_RECORD = "/api/collections/{key:str}/records/{record_id:str}"


class Imported(JsonStruct, frozen=True, omit_defaults=True):
    stored: int
    total: int
    failure: str | None = None  # only in a stream, which has no other way to say it
    report: ImportReport | None = None  # in a stream, only in the last event


@get("/api/collections", needs=MEMBERSHIP)
async def list_collections(
    db: Db, embedders: EmbeddersDep, user: CurrentUser, cursor: QueryParam = None
) -> ResultPage[Collection]:
    """Those that list a group of yours among their readers, or all with `content.manage`."""

    def load(connection: Connection) -> ResultPage[Collection]:
        page = collections.list_page(connection, user, cursor)
        items = [embedding.with_pending(connection, embedders, user.workspace, each) for each in page.items]
        return structs.replace(page, items=items)

    return await db.read(load)


@get("/api/collections/{key:str}", needs=MEMBERSHIP)
async def read_collection(db: Db, embedders: EmbeddersDep, user: CurrentUser, key: PathParam) -> Response[Collection]:
    return await _reply_with_pending(db, embedders, user, await db.read(collections.get, user, key))


@put("/api/collections/{key:str}", needs=MANAGE)
async def put_collection(
    db: Db,
    embedders: EmbeddersDep,
    user: CurrentUser,
    key: PathParam,
    payload: Injected[Collection],
    if_match: IfMatch = None,
) -> Response[Collection]:
    return await _reply_with_pending(
        db, embedders, user, await db.write(collections.save, user, key, payload, if_match)
    )


@delete("/api/collections/{key:str}", needs=MANAGE)
async def delete_collection(db: Db, user: CurrentUser, key: PathParam) -> None:
    await db.write(admin_actions.remove_collection, user, key)


@get("/api/collections/{key:str}/records", needs=MEMBERSHIP)
async def list_records(db: Db, user: CurrentUser, key: PathParam, cursor: QueryParam = None) -> ResultPage[Record]:
    return await db.read(
        lambda connection: records.list_page(connection, collections.get(connection, user, key), cursor)
    )


@get(_RECORD, needs=MEMBERSHIP)
async def read_record(db: Db, user: CurrentUser, key: PathParam, record_id: PathParam) -> Record:
    return await db.read(lambda connection: records.get(connection, collections.get(connection, user, key), record_id))


@put(_RECORD, needs=MANAGE)
async def put_record(
    indexer: IndexerDep,
    user: CurrentUser,
    key: PathParam,
    record_id: PathParam,
    payload: Injected[Record],
    if_match: IfMatch = None,
) -> Record:
    """A document must be your own. If reading it takes over 10 seconds, the reply's `state` is still `reading`."""
    return await indexer.save(user, key, record_id, payload, if_match)


@delete(_RECORD, needs=MANAGE)
async def delete_record(db: Db, user: CurrentUser, key: PathParam, record_id: PathParam) -> None:
    await db.write(records.remove, user, key, record_id)


@get("/api/collections/{key:str}/matches", needs=MEMBERSHIP)
async def search_collection(
    db: Db,
    question_embedder: QuestionEmbedderDep,
    user: CurrentUser,
    key: PathParam,
    fields: PostedFields,
    q: QueryParam = None,
    limit: Annotated[int, QueryParameter(ge=1, le=100)] = 10,
) -> ResultPage[Match]:
    """The passages that best answer `q`. Each `fields.NAME=VALUE` is a filter."""
    filters = fields.with_prefix("fields.")
    search = partial(db.read, matching.search_collection, user, key, q or "", filters=filters, limit=limit)
    return ResultPage(await question_embedder.run(user.workspace, search), None)


@post("/api/collections/{key:str}/files", needs=MANAGE, upload=True, request_max_body_size=_LARGEST_REQUEST)
async def add_file(request: Request, indexer: IndexerDep, user: CurrentUser, key: PathParam) -> Record:
    """A document, or a text or Markdown file, as a record named after it. An unreadable one replaces nothing."""
    async with receive_file(request) as upload:
        return await indexer.add_file(user, key, upload.name, upload.path)


@post(
    "/api/collections/{key:str}/imports",
    needs=MANAGE,
    upload=True,
    request_max_body_size=_LARGEST_REQUEST,
    status_code=200,
)
async def import_records(
    request: Request,
    db: Db,
    document_service: DocumentServiceDep,
    indexer: IndexerDep,
    user: CurrentUser,
    key: PathParam,
    preview: Annotated[bool, QueryParameter()] = False,
    if_match: IfMatch = None,
) -> Response[Imported]:
    """From a workbook, CSV or JSON Lines. With `Accept: text/event-stream`, an event tells of each stored batch.

    The query takes `sheet`, `headerLine`, `idColumn`, `titleColumn`, `textColumn`, `encoding`, `decimals` and `dates`.
    `preview` gives the report and stores nothing. `If-Match` takes that report's `revision`.
    """
    collection = await db.read(collections.get, user, key)
    options = _parse_import_options(FormFields.parse(request.scope["query_string"]))
    content = await read_uploaded_file(request)
    if (sheets := await document_service.read_workbook(content)) is None:
        parsed = await asyncio.to_thread(imports.read, content, options)
    else:
        parsed = await asyncio.to_thread(imports.read_workbook, sheets, options)
    report = await asyncio.to_thread(build_report, parsed, await db.read(records.list_titles, collection))
    total = len(parsed.records)
    if preview:
        return JsonResponse(Imported(0, total, report=report))
    if if_match not in (None, report.revision):
        raise Stale(_("The collection has changed since the preview. Nothing was stored. Preview the file again."))

    async def events() -> AsyncIterator[str]:
        stored = 0
        try:
            async for stored in indexer.add_records(user, collection, parsed.records):
                progress = Imported(stored, total, report=report if stored == total else None)
                yield f"data: {serialization.encode(progress)}\n\n"
        except Problem as problem:
            yield f"data: {serialization.encode(Imported(stored, total, problem.detail))}\n\n"

    if wants_events(request):
        return event_response(events())  # type: ignore[return-value]
    async for _stored in indexer.add_records(user, collection, parsed.records):
        pass
    return JsonResponse(Imported(total, total, report=report))


async def _reply_with_pending(db: Db, embedders: EmbeddersDep, user: User, stored: Collection) -> Response[Collection]:
    reply = JsonResponse(await db.read(embedding.with_pending, embedders, user.workspace, stored))
    reply.headers["ETag"] = serialization.etag(stored)  # so that indexing does not make a client's copy stale
    return reply


def _parse_import_options(fields: FormFields) -> imports.ImportOptions:
    given: dict[str, object] = {name: fields.get_text(name) or None for name in fields if name != "preview"}
    if (line := fields.get_int("headerLine")) is not None:
        given["headerLine"] = line
    return serialization.parse(given, imports.ImportOptions)


ROUTES = [
    list_collections,
    read_collection,
    put_collection,
    delete_collection,
    list_records,
    read_record,
    put_record,
    delete_record,
    search_collection,
    add_file,
    import_records,
]
