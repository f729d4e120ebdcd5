"""Browsing, searching and filling collections."""

from collections.abc import Mapping
from functools import partial
from itertools import groupby
from typing import Any

from babel import Locale
from litestar import get, post
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import groups
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.i18n import _, current_locale
from formside.problems import FieldError, Invalid
from formside.search import collections, embedding, field_values, matching, questions, records, words
from formside.search.collections import Collection
from formside.search.tables import records as record_rows
from formside.web.auth import MEMBERSHIP
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, QuestionEmbedderDep, Request
from formside.web.form_fields import FormFields
from formside.web.pages import editing
from formside.web.pages.grants import list_grantable_groups
from formside.web.rendering import Html, redirect, render_page
from formside.workflows import admin_actions

MANAGE = Permission.CONTENT_MANAGE
PAGE_SIZE = 50
MATCHES = 20
FACETS, FACET_VALUES = 6, 30


@get("/collections", needs=MEMBERSHIP)
async def collections_page(request: Request, db: Db, user: CurrentUser) -> Html:
    def list_with_counts(connection: Connection) -> list[tuple[Collection, int]]:
        return [(each, records.count(connection, each)) for each in collections.list_readable(connection, user)]

    return await render_page(request, "collections/list.html", found=await db.read(list_with_counts))


@get("/collections/{key:str}", needs=MEMBERSHIP)
async def collection_page(
    request: Request,
    db: Db,
    question_embedder: QuestionEmbedderDep,
    user: CurrentUser,
    fields: PostedFields,
    key: PathParam,
) -> Html:
    contents = await question_embedder.run(user.workspace, lambda: db.read(_load_contents, user, key, fields))
    return await render_page(request, "collections/collection.html", **contents)


@get("/collections/{key:str}/add", needs=MANAGE)
async def adding_page(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    return await render_page(request, "collections/add.html", collection=await db.read(collections.get, user, key))


@get(["/new-collection", "/collections/{key:str}/edit"], needs=MANAGE)
async def collection_editor(request: Request, db: Db, user: CurrentUser, key: PathParam = "") -> Html:
    collection = await db.read(collections.get, user, key) if key else Collection(title="")
    readers = {key: key for key in collection.readers} | list_grantable_groups(
        await db.read(groups.list_all, user.workspace)
    )
    names = {code: str(Locale(code).get_display_name(current_locale.get())) for code in words.LANGUAGES}
    languages = dict(sorted(names.items(), key=lambda item: item[1]))
    return await render_page(
        request, "collections/edit.html", collection=collection, readers=readers, languages=languages
    )


@post(["/new-collection", "/collections/{key:str}/edit"], needs=MANAGE)
async def save_collection(
    request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam = ""
) -> Html:
    others = [each.strip() for each in fields.get_text("otherReaders").split(",") if each.strip()]
    entered = fields.get_texts("title", "description", "language") | {"readers": fields.get_list("readers") + others}
    collection, chosen = serialization.parse(entered, Collection), key or fields.get_text("key")
    if warning := await editing.warn_of_breakages(request, db, fields, chosen, collection):
        return warning

    def save(connection: Connection) -> None:
        if not key and collections.find(connection, user.workspace, chosen):
            raise Invalid(FieldError("key", _("Another collection has this key.")))
        collections.save(connection, user, chosen, collection)

    await editing.save_unless_stale(
        db, user, fields, load=lambda connection: collections.get(connection, user, key), save=save
    )
    return redirect(request, f"/collections/{chosen}#saved")


@post("/collections/{key:str}/delete", needs=MANAGE)
async def delete_collection(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    await db.write(admin_actions.remove_collection, user, key)
    return redirect(request, "/collections")


def _load_contents(connection: Connection, user: User, key: str, fields: FormFields) -> dict[str, Any]:
    """Load a collection's page: the passages that a chat would get for the question, or without one, the records."""
    collection, question = collections.get(connection, user, key), fields.get_text("q")
    filters = {name: texts[-1] for name, texts in fields.with_prefix("fields.").items() if texts[-1]}
    number = min(max(fields.get_int("page") or 1, 1), 1_000_000)
    conditions = field_values.build_conditions(record_rows.c.id, collection.id, filters)
    context: dict[str, Any] = {"collection": collection, "q": question, "filters": filters}
    context["embedder"] = embedder = questions.choose_embedder(connection, collection.language)
    context["pending"] = embedding.count_pending(connection, collection, embedder)
    context["size"] = records.count(connection, collection)
    context["facets"] = _list_facets(connection, collection, filters)
    if question:
        stems = words.stem_question(question, collection.language)
        marked = partial(words.highlight, wanted=stems, language=collection.language)
        matches = matching.search_collection(connection, user, key, question, filters=filters, limit=MATCHES)
        return context | {"matches": matches, "marked": marked}
    total = records.count(connection, collection, *conditions)
    listed = records.list_newest(connection, collection, *conditions, limit=PAGE_SIZE, offset=PAGE_SIZE * (number - 1))
    return context | {"records": listed, "total": total, "number": number, "has_more": total > PAGE_SIZE * number}


def _list_facets(connection: Connection, collection: Collection, filters: Mapping[str, str]) -> dict[str, list[str]]:
    """List the fields with few enough values to choose from, and those that are filtered by."""
    counts = field_values.count_values(connection, collection.id, None, limit=FACET_VALUES + 1)
    by_field = {name: sorted(count.value for count in own) for name, own in groupby(counts, lambda count: count.field)}
    few = [(name, texts) for name, texts in by_field.items() if 1 < len(texts) <= FACET_VALUES][:FACETS]
    return dict(few) | {name: [text] for name, text in filters.items() if text not in dict(few).get(name, ())}


ROUTES = [collections_page, collection_page, adding_page, collection_editor, save_collection, delete_collection]
