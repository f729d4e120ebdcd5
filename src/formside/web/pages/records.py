"""Reading and editing one record of a collection."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Any

from litestar import get, post
from litestar.response import Stream
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.permissions import Permission
from formside.db import new_id
from formside.documents import store as documents
from formside.expressions import ExpressionError, Type
from formside.forms import locale_input
from formside.i18n import N_, _
from formside.problems import FieldError, Invalid, NotFound
from formside.search import collections, field_values, records
from formside.search.records import Record
from formside.web.api.responses import document_response
from formside.web.auth import MEMBERSHIP
from formside.web.dependencies import CurrentUser, Db, IndexerDep, PathParam, PostedFields, Request
from formside.web.form_fields import FormFields
from formside.web.rendering import Html, redirect, render_page

MANAGE = Permission.CONTENT_MANAGE
_RECORD = "/collections/{key:str}/records/{record_id:str}"
_EDITORS = ["/collections/{key:str}/new-record", f"{_RECORD}/edit"]

_TYPES: dict[str, Type] = {"number": "number", "date": "date", "boolean": "boolean"}
_KINDS = {
    "": N_("Text"),
    "number": N_("Number"),
    "date": N_("Date"),
    "boolean": N_("True or false"),
    "list": N_("List"),
}


@get(_RECORD, needs=MEMBERSHIP)
async def record_page(request: Request, db: Db, user: CurrentUser, key: PathParam, record_id: PathParam) -> Html:
    def read(connection: Connection) -> dict[str, Any]:
        collection = collections.get(connection, user, key)
        record = records.get(connection, collection, record_id)
        passages = records.list_passages(connection, collection, record_id)
        return {"collection": collection, "record": record, "passages": passages}

    return await render_page(request, "collections/record.html", **await db.read(read))


@get(f"{_RECORD}/file", needs=MEMBERSHIP)
async def record_file(db: Db, user: CurrentUser, key: PathParam, record_id: PathParam) -> Stream:
    def read(connection: Connection) -> Stream:
        record = records.get(connection, collections.get(connection, user, key), record_id)
        for document in documents.get_metadata(connection, [record.document or ""]).values():
            return document_response(db, document, documents.get_file(connection, document), inline=False)
        raise NotFound(_("This record has no file."))

    return await db.read(read)


@get(_EDITORS, needs=MANAGE)
async def record_editor(request: Request, db: Db, user: CurrentUser, key: PathParam, record_id: PathParam = "") -> Html:
    collection = await db.read(collections.get, user, key)
    if record_id:
        record = await db.read(records.get, collection, record_id)
        rows = [(name, *_format_field(value)) for name, value in record.fields.items()]
    else:
        record, known = Record(), await db.read(field_values.list_field_types, collection.id)
        rows = [(name, type if type in _TYPES else "", "") for name, type in list(known.items())[:20]]
    kinds = {kind: _(label) for kind, label in _KINDS.items()}
    return await render_page(
        request, "collections/edit-record.html", collection=collection, record=record, rows=rows, kinds=kinds
    )


@post(_EDITORS, needs=MANAGE)
async def save_record(
    request: Request,
    db: Db,
    indexer: IndexerDep,
    user: CurrentUser,
    fields: PostedFields,
    key: PathParam,
    record_id: PathParam = "",
) -> Html:
    collection = await db.read(collections.get, user, key)
    before = await db.read(records.get, collection, record_id) if record_id else Record()
    entered = fields.get_texts("title", "text") | {
        "fields": _parse_fields(fields, before.fields),
        "document": before.document,
    }
    if_match = fields.get_text("etag") if record_id else None
    saved = await indexer.save(user, key, record_id or new_id(), serialization.parse(entered, Record), if_match)
    return redirect(request, f"/collections/{key}/records/{saved.id}#saved")


@post(f"{_RECORD}/delete", needs=MANAGE)
async def delete_record(request: Request, db: Db, user: CurrentUser, key: PathParam, record_id: PathParam) -> Html:
    await db.write(records.remove, user, key, record_id)
    return redirect(request, f"/collections/{key}")


def _format_field(given: Any) -> tuple[str, str]:
    """Return a field's kind and text, as the editor shows them."""
    values = field_values.to_field_values(given)
    if isinstance(given, list) or not values:
        return "list" if values else "", "\n".join(value.text for value in values)
    text = locale_input.format_value(Decimal(given)) if values[0].type == "number" else values[0].text
    return values[0].type if values[0].type in _TYPES else "", text


def _parse_fields(fields: FormFields, before: Mapping[str, Any]) -> dict[str, Any]:
    """Parse the editor's rows of fields. A value that was not touched stays exactly as it was."""
    found: dict[str, Any] = {}
    for row in zip(*(fields.get(f"fields.{part}", []) for part in ("name", "kind", "value")), strict=False):
        name, kind, text = (each.strip() for each in row)
        if not text:
            continue
        if not name or name in found:
            raise Invalid(FieldError("fields.name", _("Give each row a name of its own.")))
        found[name] = (
            before[name]
            if name in before and _format_field(before[name]) == (kind, text)
            else _parse_value(name, kind, text)
        )
    return found


def _parse_value(name: str, kind: str, text: str) -> object:
    if kind not in _TYPES:
        return [line.strip() for line in text.splitlines() if line.strip()] if kind == "list" else text
    try:
        value = locale_input.parse(text, _TYPES[kind])
    except ExpressionError as error:
        raise Invalid(FieldError("fields.value", f"{name}: {error}")) from None
    return value.isoformat() if isinstance(value, date) else value


ROUTES = [record_page, record_file, record_editor, save_record, delete_record]
