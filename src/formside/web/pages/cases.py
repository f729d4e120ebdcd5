"""Browsing and editing cases, and describing processes."""

from collections.abc import Mapping
from typing import Any

from litestar import get, post
from msgspec import structs
from sqlalchemy import Connection

from formside import shapes
from formside.accounts import groups
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.cases import processes, store
from formside.cases.briefing import as_written
from formside.cases.processes import Process
from formside.cases.store import Case, Note, Step
from formside.db import now
from formside.i18n import _
from formside.lifecycle import configuring
from formside.problems import Fault, Invalid
from formside.web.access import MEMBERSHIP
from formside.web.fields import Fields
from formside.web.pages.grants import grantable
from formside.web.rendering import Html, go_to, page
from formside.web.routing import Db, InPath, Me, Posted, Request

MANAGE = Permission.CONTENT_MANAGE


@get("/cases", needs=MEMBERSHIP)
async def cases_page(request: Request, db: Db, user: Me, fields: Posted) -> Html:
    found = await db.read(store.page, user, fields.text("cursor"), fields.text("q"))
    return await page(request, "cases/list.html", found=found, **fields.texts("q", "cursor"))


@get("/cases/{ref:str}", needs=MEMBERSHIP)
async def case_page(request: Request, db: Db, user: Me, ref: InPath) -> Html:
    case = await db.read(store.get, user, ref)
    process = await db.read(processes.find, user.workspace, case.process)
    return await page(request, "cases/case.html", case=case, process=process, written=as_written)


@get(["/new-case", "/cases/{ref:str}/edit"], needs=MANAGE)
async def case_editor(request: Request, db: Db, user: Me, ref: InPath = "") -> Html:
    case = await db.read(store.get, user, ref) if ref else Case(title="")
    readers = {key: key for key in case.readers} | grantable(await db.read(groups.every, user.workspace))
    known = {key: each.title or key for key, each in (await db.read(processes.every, user.workspace)).items()}
    return await page(
        request,
        "cases/edit.html",
        case=case,
        etag=shapes.etag(case),
        readers=readers,
        processes=known,
        written=as_written,
    )


@post(["/new-case", "/cases/{ref:str}/edit"], needs=MANAGE)
async def save_case(request: Request, db: Db, user: Me, fields: Posted, ref: InPath = "") -> Html:
    key = ref or fields.text("key")

    def save(connection: Connection) -> None:
        if not ref and store.find(connection, user, key):
            raise Invalid(Fault("key", _("Another case has this ref.")))
        before = store.get(connection, user, ref) if ref else Case(title="")
        entered = {
            "title": fields.text("title"),
            "status": fields.text("status") or None,
            "process": fields.text("process") or None,
            "details": _pairs(fields, "details", before.details),
            "variables": _pairs(fields, "variables", before.variables),
            "readers": fields.ticked("readers"),
        }
        case = structs.replace(shapes.parse(entered, Case), history=before.history, notes=before.notes)
        store.save(connection, user, key, case, fields.text("etag") if ref else None)

    await db.write(save)
    return go_to(request, f"/cases/{key}#saved")


@post("/cases/{ref:str}/{part:str}/entries", needs=MANAGE)
async def change_entries(request: Request, db: Db, user: Me, fields: Posted, ref: InPath, part: InPath) -> Html:
    """Add a note or a step of the history, or remove one."""
    await db.write(_change_entries, user, ref, "history" if part == "history" else "notes", fields)
    return go_to(request, f"/cases/{ref}#saved")


@post("/cases/{ref:str}/delete", needs=MANAGE)
async def delete_case(request: Request, db: Db, user: Me, ref: InPath) -> Html:
    await db.write(configuring.remove_case, user, ref)
    return go_to(request, "/cases")


@get("/processes", needs=MANAGE)
async def processes_page(request: Request, db: Db, user: Me) -> Html:
    return await page(request, "cases/processes.html", processes=await db.read(processes.every, user.workspace))


@get(["/new-process", "/processes/{key:str}"], needs=MANAGE)
async def process_editor(request: Request, db: Db, user: Me, key: InPath = "") -> Html:
    process = await db.read(processes.get, user.workspace, key) if key else Process()
    return await page(request, "cases/process.html", process=process, etag=shapes.etag(process), written=as_written)


@post(["/new-process", "/processes/{key:str}"], needs=MANAGE)
async def save_process(request: Request, db: Db, user: Me, fields: Posted, key: InPath = "") -> Html:
    process = shapes.parse(
        fields.texts("title", "description") | {"activities": _pairs(fields, "activities", {})}, Process
    )

    def save(connection: Connection) -> None:
        if not key and processes.find(connection, user.workspace, fields.text("key")):
            raise Invalid(Fault("key", _("Another process has this key.")))
        processes.save(connection, user, key or fields.text("key"), process, fields.text("etag") if key else None)

    await db.write(save)
    return go_to(request, "/processes#saved")


@post("/processes/{key:str}/delete", needs=MANAGE)
async def delete_process(request: Request, db: Db, user: Me, key: InPath) -> Html:
    await db.write(processes.remove, user, key)
    return go_to(request, "/processes")


def _pairs(fields: Fields, name: str, before: Mapping[str, Any]) -> dict[str, Any]:
    """Rows of a name and a value. A value that was not touched keeps its type."""
    pairs: dict[str, Any] = {}
    for typed_name, text in zip(fields.get(f"{name}.name", []), fields.get(f"{name}.value", []), strict=False):
        if not (key := typed_name.strip()) and not text.strip():
            continue
        if not key or key in pairs:
            raise Invalid(Fault(f"{name}.name", _("Give each row a name of its own.")))
        pairs[key] = before[key] if key in before and as_written(before[key]) == text else text
    return pairs


def _change_entries(connection: Connection, user: User, ref: str, part: str, fields: Fields) -> None:
    case = store.get(connection, user, ref)
    entries: list[Note] = list(getattr(case, part))
    if "remove" in fields:
        entries = [
            entry for index, entry in enumerate(entries) if f"{index}{shapes.etag(entry)}" != fields.text("remove")
        ]
    elif not fields.text("text"):
        raise Invalid(Fault("text", _("This is required.")))
    elif part == "history":
        entries.append(shapes.parse(fields.texts("text", "activity") | {"at": now()}, Step))
    else:
        entries.append(shapes.parse(fields.texts("text") | {"at": now()}, Note))
    store.save(connection, user, ref, structs.replace(case, **{part: tuple(entries)}), shapes.etag(case))


ROUTES = [
    cases_page,
    case_page,
    case_editor,
    save_case,
    change_entries,
    delete_case,
    processes_page,
    process_editor,
    save_process,
    delete_process,
]
