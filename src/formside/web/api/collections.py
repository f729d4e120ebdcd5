"""Knowledge collections and their records."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from litestar import Response, delete, get, post, put
from litestar.params import QueryParameter

from formside import shapes
from formside.accounts.permissions import Permission
from formside.db import Page
from formside.lifecycle import configuring
from formside.problems import Problem
from formside.search import collections, finding, imports, records
from formside.search.collections import Collection
from formside.search.finding import Match
from formside.search.records import Record
from formside.shapes import Shape
from formside.web.access import MEMBERSHIP
from formside.web.api.reply import Reply, event_response, wants_events
from formside.web.fields import Fields
from formside.web.routing import Db, Given, IfMatch, InPath, InQuery, Me, Posted, Request, TheIndexer
from formside.web.uploads import uploaded

MANAGE = Permission.CONTENT_MANAGE
_LARGEST_REQUEST = imports.MAX_BYTES + 10_000  # with room for its headers
_RECORD = "/api/collections/{key:str}/records/{record_id:str}"


class Imported(Shape, frozen=True, omit_defaults=True):
    stored: int
    total: int
    failure: str | None = None  # only in a stream, which has no other way to say it


@get("/api/collections", needs=MEMBERSHIP)
async def list_collections(db: Db, user: Me, cursor: InQuery = None) -> Page[Collection]:
    """Those that list a group of yours among their readers, or all with `content.manage`."""
    return await db.read(collections.page, user, cursor)


@get("/api/collections/{key:str}", needs=MEMBERSHIP)
async def read_collection(db: Db, user: Me, key: InPath) -> Collection:
    return await db.read(collections.get, user, key)


@put("/api/collections/{key:str}", needs=MANAGE)
async def put_collection(
    db: Db, user: Me, key: InPath, payload: Given[Collection], if_match: IfMatch = None
) -> Collection:
    return await db.write(collections.save, user, key, payload, if_match)


@delete("/api/collections/{key:str}", needs=MANAGE)
async def delete_collection(db: Db, user: Me, key: InPath) -> None:
    await db.write(configuring.remove_collection, user, key)


@get("/api/collections/{key:str}/records", needs=MEMBERSHIP)
async def list_records(db: Db, user: Me, key: InPath, cursor: InQuery = None) -> Page[Record]:
    return await db.read(lambda connection: records.page(connection, collections.get(connection, user, key), cursor))


@get(_RECORD, needs=MEMBERSHIP)
async def read_record(db: Db, user: Me, key: InPath, record_id: InPath) -> Record:
    return await db.read(lambda connection: records.get(connection, collections.get(connection, user, key), record_id))


@put(_RECORD, needs=MANAGE)
async def put_record(
    indexer: TheIndexer, user: Me, key: InPath, record_id: InPath, payload: Given[Record], if_match: IfMatch = None
) -> Record:
    """A document must be your own. If reading it takes over 10 seconds, the reply's `state` is still `reading`."""
    return await indexer.save(user, key, record_id, payload, if_match)


@delete(_RECORD, needs=MANAGE)
async def delete_record(db: Db, user: Me, key: InPath, record_id: InPath) -> None:
    await db.write(records.remove, user, key, record_id)


@get("/api/collections/{key:str}/matches", needs=MEMBERSHIP)
async def search_collection(
    db: Db,
    user: Me,
    key: InPath,
    fields: Posted,
    q: InQuery = None,
    limit: Annotated[int, QueryParameter(ge=1, le=100)] = 10,
) -> Page[Match]:
    """The passages that best answer `q`. Each `fields.NAME=VALUE` is a filter."""
    return Page(await db.read(finding.matches, user, key, q or "", filters=fields.under("fields."), limit=limit), None)


@post("/api/collections/{key:str}/files", needs=MANAGE, upload=True, request_max_body_size=_LARGEST_REQUEST)
async def add_file(request: Request, indexer: TheIndexer, user: Me, key: InPath) -> Record:
    """A document, or a text or Markdown file, as a record named after it."""
    return await indexer.add_file(user, key, *await uploaded(request))


@post(
    "/api/collections/{key:str}/imports",
    needs=MANAGE,
    upload=True,
    request_max_body_size=_LARGEST_REQUEST,
    status_code=200,
)
async def import_records(request: Request, db: Db, indexer: TheIndexer, user: Me, key: InPath) -> Response[Imported]:
    """From CSV or JSON Lines. With `Accept: text/event-stream`, an event tells of each batch that is stored.

    The query can have `idColumn`, `titleColumn`, `textColumn`, `encoding`, `decimals` and `dates`.
    """
    collection = await db.read(collections.get, user, key)
    fields = Fields.parse(request.scope["query_string"])
    options = shapes.parse({name: fields.text(name) or None for name in fields}, imports.Options)
    _name, content = await uploaded(request)
    added = await asyncio.to_thread(imports.read, content, options)

    async def events() -> AsyncIterator[str]:
        stored = 0
        try:
            async for stored in indexer.add_records(user, collection, added):
                yield f"data: {shapes.encode(Imported(stored, len(added)))}\n\n"
        except Problem as problem:
            yield f"data: {shapes.encode(Imported(stored, len(added), problem.detail))}\n\n"

    if wants_events(request):
        return event_response(events())  # type: ignore[return-value]
    async for _stored in indexer.add_records(user, collection, added):
        pass
    return Reply(Imported(len(added), len(added)))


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
