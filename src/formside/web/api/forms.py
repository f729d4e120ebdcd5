"""Definitions and their versions."""

from typing import Any

from litestar import delete, get, post, put
from litestar.params import FromQuery
from msgspec import structs
from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.chat.checks import judging
from formside.db import Page
from formside.forms import publishing, sharing, store, transfer
from formside.forms.definition import Definition
from formside.forms.stock import Stock
from formside.forms.store import Summary
from formside.lifecycle import configuring
from formside.web.api.reply import Reply, attachment
from formside.web.routing import Db, Given, IfMatch, InPath, InQuery, Me, TheLibrary

DESIGN = Permission.FORMS_DESIGN


class Published(Summary, frozen=True):
    warnings: list[str]  # what did not block it, but may surprise


@get("/api/forms", needs=DESIGN)
async def list_forms(db: Db, user: Me, cursor: InQuery = None) -> Page[Summary]:
    return await db.read(store.page, user.workspace, cursor)


@get("/api/forms/{key:str}", needs=DESIGN)
async def read_form(db: Db, user: Me, key: InPath) -> Definition:
    """The draft, with every default written out."""
    return await db.read(store.draft_of, user.workspace, key)


@put("/api/forms/{key:str}", needs=DESIGN)
async def put_form(db: Db, user: Me, key: InPath, payload: Given[Definition], if_match: IfMatch = None) -> Definition:
    """Saves the draft."""
    await db.write(sharing.save_form, user, key, payload, if_match)
    return payload


@delete("/api/forms/{key:str}", needs=DESIGN)
async def delete_form(db: Db, user: Me, key: InPath) -> None:
    """Its versions, conversations and submissions go with it. Audit entries stay."""
    await db.write(configuring.delete_form, user, key)


@post("/api/forms/{key:str}/publish", needs=DESIGN, status_code=200)
async def publish_form(db: Db, user: Me, key: InPath, if_match: IfMatch = None) -> Published:
    def publish(connection: Connection) -> Published:
        form = configuring.publish_form(connection, user, key, if_match)
        definition = store.draft(connection, form)
        warnings = publishing.warnings(definition, Stock.of(connection, user.workspace))
        warnings += judging.doubts(judging.results(connection, form, definition))
        return Published(**structs.asdict(form.summary), warnings=warnings)

    return await db.write(publish)


@post("/api/forms/{key:str}/withdraw", needs=DESIGN, status_code=200)
async def withdraw_form(db: Db, user: Me, key: InPath) -> Summary:
    """Takes the form offline, open chats included, until it is published again."""
    return (await db.write(configuring.withdraw_form, user, key)).summary


@get("/api/forms/{key:str}/export", needs=DESIGN)
async def export_form(db: Db, user: Me, key: InPath) -> Reply[dict[str, Any]]:
    """The draft, with `formatVersion`, and the documents of its checks."""
    definition = await db.read(store.draft_of, user.workspace, key)
    return Reply(await db.read(transfer.packed, definition), headers=attachment(f"{key}.json"))


@post("/api/form-imports", needs=DESIGN)
async def import_form(db: Db, library: TheLibrary, user: Me, key: FromQuery[str], payload: Given[object]) -> Summary:
    """Takes an export. It becomes the draft of this key; one that was there stays in reach of undo."""
    await db.write(sharing.save_form, user, key, await transfer.unpacked(library, user, payload))
    return (await db.read(store.get, user.workspace, key)).summary


ROUTES = [list_forms, read_form, put_form, delete_form, publish_form, withdraw_form, export_form, import_form]
