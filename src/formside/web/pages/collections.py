"""Browsing, searching and filling collections."""

from collections.abc import Mapping
from functools import partial
from itertools import groupby
from typing import Any

from babel import Locale
from litestar import get, post
from sqlalchemy import Connection

from formside import shapes
from formside.accounts import groups
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.i18n import _, current_locale
from formside.lifecycle import configuring
from formside.problems import Fault, Invalid
from formside.search import collections, finding, records, values, words
from formside.search.collections import Collection
from formside.search.tables import records as record_rows
from formside.web.access import MEMBERSHIP
from formside.web.fields import Fields
from formside.web.pages.grants import grantable
from formside.web.rendering import Html, go_to, page
from formside.web.routing import Db, InPath, Me, Posted, Request

MANAGE = Permission.CONTENT_MANAGE
PAGE_SIZE = 50
MATCHES = 20
FACETS, FACET_VALUES = 6, 30


@get("/collections", needs=MEMBERSHIP)
async def collections_page(request: Request, db: Db, user: Me) -> Html:
    def counted(connection: Connection) -> list[tuple[Collection, int]]:
        return [(each, records.count(connection, each)) for each in collections.readable(connection, user)]

    return await page(request, "collections/list.html", found=await db.read(counted))


@get("/collections/{key:str}", needs=MEMBERSHIP)
async def collection_page(request: Request, db: Db, user: Me, fields: Posted, key: InPath) -> Html:
    return await page(request, "collections/collection.html", **await db.read(_contents, user, key, fields))


@get("/collections/{key:str}/add", needs=MANAGE)
async def adding_page(request: Request, db: Db, user: Me, key: InPath) -> Html:
    return await page(request, "collections/add.html", collection=await db.read(collections.get, user, key))


@get(["/new-collection", "/collections/{key:str}/edit"], needs=MANAGE)
async def collection_editor(request: Request, db: Db, user: Me, key: InPath = "") -> Html:
    collection = await db.read(collections.get, user, key) if key else Collection(title="")
    readers = {key: key for key in collection.readers} | grantable(await db.read(groups.every, user.workspace))
    names = {code: str(Locale(code).get_display_name(current_locale.get())) for code in words.LANGUAGES}
    languages = dict(sorted(names.items(), key=lambda item: item[1]))
    return await page(request, "collections/edit.html", collection=collection, readers=readers, languages=languages)


@post(["/new-collection", "/collections/{key:str}/edit"], needs=MANAGE)
async def save_collection(request: Request, db: Db, user: Me, fields: Posted, key: InPath = "") -> Html:
    others = [each.strip() for each in fields.text("otherReaders").split(",") if each.strip()]
    entered = fields.texts("title", "description", "language") | {"readers": fields.ticked("readers") + others}
    collection, chosen = shapes.parse(entered, Collection), key or fields.text("key")

    def save(connection: Connection) -> None:
        if not key and collections.find(connection, user.workspace, chosen):
            raise Invalid(Fault("key", _("Another collection has this key.")))
        collections.save(connection, user, chosen, collection, fields.text("etag") if key else None)

    await db.write(save)
    return go_to(request, f"/collections/{chosen}#saved")


@post("/collections/{key:str}/delete", needs=MANAGE)
async def delete_collection(request: Request, db: Db, user: Me, key: InPath) -> Html:
    await db.write(configuring.remove_collection, user, key)
    return go_to(request, "/collections")


def _contents(connection: Connection, user: User, key: str, fields: Fields) -> dict[str, Any]:
    """With a question, the passages that a chat would be given. Without one, the records."""
    collection, question = collections.get(connection, user, key), fields.text("q")
    filters = {name: texts[-1] for name, texts in fields.under("fields.").items() if texts[-1]}
    number = min(max(fields.whole("page") or 1, 1), 1_000_000)
    narrowing = values.conditions(record_rows.c.id, collection.id, filters)
    shown: dict[str, Any] = {"collection": collection, "q": question, "filters": filters}
    shown["facets"] = _facets(connection, collection, filters)
    if question:
        stems = words.asked(question, collection.language)
        marked = partial(words.marked, wanted=stems, language=collection.language)
        matches = finding.matches(connection, user, key, question, filters=filters, limit=MATCHES)
        return shown | {"matches": matches, "marked": marked}
    total = records.count(connection, collection, *narrowing)
    listed = records.listed(connection, collection, *narrowing, limit=PAGE_SIZE, offset=PAGE_SIZE * (number - 1))
    return shown | {"records": listed, "total": total, "number": number, "has_more": total > PAGE_SIZE * number}


def _facets(connection: Connection, collection: Collection, filters: Mapping[str, str]) -> dict[str, list[str]]:
    """The fields with few enough values to choose from, and those that are chosen."""
    counts = values.counts(connection, collection.id, None, limit=FACET_VALUES + 1)
    by_field = {name: sorted(count.value for count in own) for name, own in groupby(counts, lambda count: count.field)}
    few = [(name, texts) for name, texts in by_field.items() if 1 < len(texts) <= FACET_VALUES][:FACETS]
    return dict(few) | {name: [text] for name, text in filters.items() if text not in dict(few).get(name, ())}


ROUTES = [collections_page, collection_page, adding_page, collection_editor, save_collection, delete_collection]
