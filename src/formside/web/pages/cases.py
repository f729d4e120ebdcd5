"""Browsing and editing cases, and describing processes."""

from collections.abc import Mapping
from typing import Any

from litestar import get, post
from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import groups
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.cases import processes, reading, store
from formside.cases.processes import Process
from formside.cases.prompt_text import format_value
from formside.cases.store import Case, Note, Step
from formside.db import now
from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.web.auth import MEMBERSHIP
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request
from formside.web.form_fields import FormFields
from formside.web.pages import editing
from formside.web.pages.grants import list_grantable_groups
from formside.web.rendering import Html, redirect, render_page
from formside.workflows import admin_actions

MANAGE = Permission.CONTENT_MANAGE


@get("/cases", needs=MEMBERSHIP)
async def cases_page(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    found = await db.read(store.list_page, user, fields.get_text("cursor"), fields.get_text("q"))
    return await render_page(request, "cases/list.html", found=found, **fields.get_texts("q", "cursor"))


@get("/cases/{ref:str}", needs=MEMBERSHIP)
async def case_page(request: Request, db: Db, user: CurrentUser, ref: PathParam) -> Html:
    case = await db.read(store.get, user, ref)
    await reading.record(db, user, [case])
    process = await db.read(processes.find, user.workspace, case.process)
    return await render_page(request, "cases/case.html", case=case, process=process, format_value=format_value)


@get(["/new-case", "/cases/{ref:str}/edit"], needs=MANAGE)
async def case_editor(request: Request, db: Db, user: CurrentUser, ref: PathParam = "") -> Html:
    case = await db.read(store.get, user, ref) if ref else Case(title="")
    await reading.record(db, user, [case])
    readers = {key: key for key in case.readers} | list_grantable_groups(await db.read(groups.list_all, user.workspace))
    known = {key: each.title or key for key, each in (await db.read(processes.list_all, user.workspace)).items()}
    return await render_page(
        request,
        "cases/edit.html",
        case=case,
        readers=readers,
        processes=known,
        format_value=format_value,
    )


@post(["/new-case", "/cases/{ref:str}/edit"], needs=MANAGE)
async def save_case(request: Request, db: Db, user: CurrentUser, fields: PostedFields, ref: PathParam = "") -> Html:
    key = ref or fields.get_text("key")

    def save(connection: Connection) -> None:
        if not ref and store.find(connection, user, key):
            raise Invalid(FieldError("key", _("Another case has this ref.")))
        before = store.get(connection, user, ref) if ref else Case(title="")
        entered = {
            "title": fields.get_text("title"),
            "status": fields.get_text("status") or None,
            "process": fields.get_text("process") or None,
            "details": _parse_pairs(fields, "details", before.details),
            "variables": _parse_pairs(fields, "variables", before.variables),
            "readers": fields.get_list("readers"),
        }
        case = structs.replace(serialization.parse(entered, Case), history=before.history, notes=before.notes)
        store.save(connection, user, key, case)

    await editing.save_unless_stale(
        db, user, fields, load=lambda connection: store.get(connection, user, ref), save=save
    )
    return redirect(request, f"/cases/{key}#saved")


@post("/cases/{ref:str}/{part:str}/entries", needs=MANAGE)
async def change_entries(
    request: Request, db: Db, user: CurrentUser, fields: PostedFields, ref: PathParam, part: PathParam
) -> Html:
    """Add a note or a step of the history, or remove one."""
    await db.write(_change_entries, user, ref, "history" if part == "history" else "notes", fields)
    return redirect(request, f"/cases/{ref}#saved")


@post("/cases/{ref:str}/delete", needs=MANAGE)
async def delete_case(request: Request, db: Db, user: CurrentUser, ref: PathParam) -> Html:
    await db.write(admin_actions.remove_case, user, ref)
    return redirect(request, "/cases")


@get("/processes", needs=MANAGE)
async def processes_page(request: Request, db: Db, user: CurrentUser) -> Html:
    return await render_page(
        request, "cases/processes.html", processes=await db.read(processes.list_all, user.workspace)
    )


@get(["/new-process", "/processes/{key:str}"], needs=MANAGE)
async def process_editor(request: Request, db: Db, user: CurrentUser, key: PathParam = "") -> Html:
    process = await db.read(processes.get, user.workspace, key) if key else Process()
    return await render_page(request, "cases/process.html", process=process, format_value=format_value)


@post(["/new-process", "/processes/{key:str}"], needs=MANAGE)
async def save_process(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam = "") -> Html:
    process = serialization.parse(
        fields.get_texts("title", "description") | {"activities": _parse_pairs(fields, "activities", {})}, Process
    )

    def save(connection: Connection) -> None:
        if not key and processes.find(connection, user.workspace, fields.get_text("key")):
            raise Invalid(FieldError("key", _("Another process has this key.")))
        processes.save(connection, user, key or fields.get_text("key"), process)

    await editing.save_unless_stale(
        db, user, fields, load=lambda connection: processes.get(connection, user.workspace, key), save=save
    )
    return redirect(request, "/processes#saved")


@post("/processes/{key:str}/delete", needs=MANAGE)
async def delete_process(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    await db.write(processes.remove, user, key)
    return redirect(request, "/processes")


def _parse_pairs(fields: FormFields, name: str, before: Mapping[str, Any]) -> dict[str, Any]:
    """Read the posted rows of a name and a value. A value that was not touched keeps its type."""
    pairs: dict[str, Any] = {}
    for typed_name, text in zip(fields.get(f"{name}.name", []), fields.get(f"{name}.value", []), strict=False):
        if not (key := typed_name.strip()) and not text.strip():
            continue
        if not key or key in pairs:
            raise Invalid(FieldError(f"{name}.name", _("Give each row a name of its own.")))
        pairs[key] = before[key] if key in before and format_value(before[key]) == text else text
    return pairs


def _change_entries(connection: Connection, user: User, ref: str, part: str, fields: FormFields) -> None:
    case = store.get(connection, user, ref)
    entries: list[Note] = list(getattr(case, part))
    if "remove" in fields:
        entries = [
            entry
            for index, entry in enumerate(entries)
            if f"{index}{serialization.etag(entry)}" != fields.get_text("remove")
        ]
        if len(entries) == len(getattr(case, part)):
            raise editing.stale_error()
    elif not fields.get_text("text"):
        raise Invalid(FieldError("text", _("This is required.")))
    elif "drawn" in fields and any(each.text == fields.get_text("text") for each in entries[fields.get_int("drawn") :]):
        return  # an earlier try has added it, and its answer was lost
    elif part == "history":
        entries.append(serialization.parse(fields.get_texts("text", "activity") | {"at": now()}, Step))
    else:
        entries.append(serialization.parse(fields.get_texts("text") | {"at": now()}, Note))
    store.save(connection, user, ref, structs.replace(case, **{part: tuple(entries)}), serialization.etag(case))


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
