"""Definitions and their versions."""

from typing import Any, cast

from litestar import delete, get, post, put
from litestar.di import Provide
from litestar.params import FromQuery
from msgspec import structs
from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.checks import assertions, authors
from formside.db import Database, ResultPage
from formside.db.optimistic import retry_if_outdated
from formside.forms import access, document_access, export_contents, import_export, store, versions
from formside.forms.design import publishing
from formside.forms.design.definition import Definition
from formside.forms.design.losses import Loss
from formside.forms.store import Summary, ValidDraft
from formside.forms.versions import PublishableDraft
from formside.web.api.responses import JsonResponse, attachment_header
from formside.web.dependencies import (
    CurrentUser,
    Db,
    DocumentServiceDep,
    IfMatch,
    Injected,
    PathParam,
    QueryParam,
    Request,
)
from formside.web.uploads import read_uploaded_file
from formside.workflows import admin_actions, form_import
from formside.workflows.import_plan import ImportChoices, parse_uses

DESIGN = Permission.FORMS_DESIGN


class Published(Summary, frozen=True):
    warnings: list[str]  # what did not block it, but may surprise


class ImportedForm(Summary, frozen=True):
    losses: tuple[Loss, ...]  # all that did not carry over
    added: list[str]  # to the workspace, such as global.rate
    kept: list[str]  # as the workspace has them, though the file's differ


@get("/api/forms", needs=DESIGN)
async def list_forms(db: Db, user: CurrentUser, cursor: QueryParam = None) -> ResultPage[Summary]:
    """Those that you may edit."""
    rights = await db.read(access.list_rights, user)
    others = [form_id for form_id, each in rights.items() if not each.may_edit]
    return await db.read(store.list_page, user.workspace, cursor, without=others)


@get("/api/forms/{key:str}", needs=DESIGN)
async def read_form(db: Db, user: CurrentUser, key: PathParam) -> Definition:
    """The draft, with every default written out."""
    return await db.read(store.get_draft, await db.read(access.get_for_editing, user, key))


@put("/api/forms/{key:str}", needs=DESIGN)
async def put_form(
    db: Db, user: CurrentUser, key: PathParam, payload: Injected[Definition], if_match: IfMatch = None
) -> Definition:
    """Saves the draft. You become the `author` of each check that is new."""

    def sign(connection: Connection) -> Definition:
        form = access.find_for_editing(connection, user, key)
        return authors.sign_replacement(store.get_draft(connection, form) if form else None, payload, user.id)

    definition = await db.read(sign) if payload.checks else payload
    await _save_draft(db, user, key, definition, if_match)
    return definition


@delete("/api/forms/{key:str}", needs=DESIGN)
async def delete_form(db: Db, user: CurrentUser, key: PathParam) -> None:
    """Its versions, conversations and submissions go with it. Audit entries stay."""
    await db.write(admin_actions.delete_form, user, key)


@post("/api/forms/{key:str}/publish", needs=DESIGN, status_code=200)
async def publish_form(db: Db, user: CurrentUser, key: PathParam, if_match: IfMatch = None) -> Published:
    def prepare(connection: Connection) -> tuple[PublishableDraft, list[str]]:
        access.get_for_editing(connection, user, key)
        draft = versions.prepare_publishing(connection, user.workspace, key, if_match)
        warnings = publishing.list_warnings(draft.definition, draft.resources)
        results = assertions.load_results(connection, user, draft.form, draft.definition, draft.resources)
        warnings += assertions.list_publish_warnings(results)
        return draft, warnings

    async def attempt() -> Published:
        draft, warnings = await db.read(prepare)
        form = await db.write(admin_actions.publish_form, user, draft)
        return Published(**structs.asdict(form.summary), warnings=warnings)

    return await retry_if_outdated(attempt, queue=(user.workspace, key))


@post("/api/forms/{key:str}/withdraw", needs=DESIGN, status_code=200)
async def withdraw_form(db: Db, user: CurrentUser, key: PathParam) -> Summary:
    """Takes the form offline, open chats included, until it is published again."""
    return (await db.write(admin_actions.withdraw_form, user, key)).summary


@get("/api/forms/{key:str}/export", needs=DESIGN)
async def export_form(db: Db, user: CurrentUser, key: PathParam) -> JsonResponse[dict[str, Any]]:
    """The draft, with `formatVersion`, and the globals, option lists, brand and documents that it needs."""
    definition = await db.read(store.get_draft, await db.read(access.get_for_editing, user, key))
    return JsonResponse(
        await db.read(export_contents.export_form, user, definition), headers=attachment_header(f"{key}.json")
    )


async def _provide_file(request: Request) -> bytes:
    """Read a file as it was saved, from the body or from the multipart field `file`."""
    return await (read_uploaded_file(request) if request.content_type[0] == "multipart/form-data" else request.body())


@post("/api/form-imports", needs=DESIGN, dependencies={"payload": Provide(_provide_file)})
async def import_form(
    db: Db,
    document_service: DocumentServiceDep,
    user: CurrentUser,
    key: FromQuery[str],
    payload: Injected[object],
    use: FromQuery[list[str] | None] = None,
    replace: FromQuery[list[str] | None] = None,
    if_match: IfMatch = None,
) -> ImportedForm:
    """Takes an export, a PDF, or a Form.io or SurveyJS form, as this key's draft. Undo brings an earlier one back.

    `use=provider.test:live` names what to use here. `replace=global.rate` takes the file's value over this workspace's.
    """
    await db.read(access.find_for_editing, user, key)  # before the file is read
    file = await import_export.read_file(document_service, cast("bytes", payload), key)
    choices = ImportChoices(parse_uses(use or ()), frozenset(replace or ()))
    plan = await form_import.import_form(db, document_service, user, key, file, choices, if_match=if_match)
    summary = (await db.read(store.get, user.workspace, key)).summary
    return ImportedForm(
        **structs.asdict(summary),
        losses=plan.definition.losses,
        added=[each.name for each in plan.to_save if each.here is None],
        kept=[each.name for each in plan.shared if each.differs and each.name not in choices.replace],
    )


async def _save_draft(db: Database, user: User, key: str, definition: Definition, if_match: str | None = None) -> None:
    def validate(connection: Connection) -> ValidDraft:
        access.find_for_editing(connection, user, key)  # these refusals come first
        store.find_to_replace(connection, user.workspace, key, if_match)
        return store.validate_draft(connection, user.workspace, definition)

    async def attempt() -> None:
        await db.write(document_access.save_valid_form, user, key, await db.read(validate), if_match)

    await retry_if_outdated(attempt)


ROUTES = [list_forms, read_form, put_form, delete_form, publish_form, withdraw_form, export_form, import_form]
