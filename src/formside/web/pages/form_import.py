"""The import of a file, and the choices that it needs here. The page sends the file each time, so nothing is kept."""

import hashlib
from typing import Any

from litestar import get, post
from sqlalchemy import Connection

from formside import storable
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.forms import access, import_export, named_resources, store
from formside.forms.design.definition import Definition
from formside.forms.import_export import FormFile
from formside.forms.named_resources import NamedResource
from formside.problems import Stale
from formside.web.dependencies import CurrentUser, Db, DocumentServiceDep, PathParam, Request
from formside.web.form_fields import FormFields
from formside.web.rendering import Html, redirect, render_page
from formside.web.uploads import read_uploaded_file
from formside.workflows import form_import, import_plan
from formside.workflows.import_plan import ImportChoices

DESIGN = Permission.FORMS_DESIGN


@get("/design/{key:str}/import", needs=DESIGN)
async def update_form_page(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    return await render_page(request, "forms/update.html", form=await db.read(access.get_for_editing, user, key))


@post("/new-form/import", needs=DESIGN)
async def import_form(request: Request, db: Db, document_service: DocumentServiceDep, user: CurrentUser) -> Html:
    """Import a file at once if there is nothing to ask. Otherwise ask, and import it when the answers come."""
    content, fields = await _read_posted(request)
    file, digest = await import_export.read_file(document_service, content), hashlib.sha256(content).hexdigest()
    is_stale = False
    if fields.get_text("asked") == f"{digest}:{fields.get_text('into')}":  # the answers are for this file and form
        key, choices, seen = fields.get_text("key"), _read_choices(fields), fields.get_text("seen")
        try:
            await form_import.import_form(db, document_service, user, key, file, choices, seen=seen)
            return redirect(request, f"/design/{key}?imported=true")
        except Stale:
            is_stale = True
    view = await db.read(_load_questions, user, file, fields)
    key, plan = view["key"], view["plan"]
    if view["chosen"] or plan.shared or "into" in fields:
        return await render_page(request, "forms/import-choices.html", digest=digest, is_stale=is_stale, **view)
    await form_import.import_form(db, document_service, user, key, file, ImportChoices(), seen=plan.etag)
    return redirect(request, f"/design/{key}?imported=true")


async def _read_posted(request: Request) -> tuple[bytes, FormFields]:
    await request.body()  # which keeps it for both readers
    content, fields = await read_uploaded_file(request), FormFields()
    for name, value in (await request.form()).multi_items():
        if isinstance(value, str):
            fields.setdefault(name, []).append(storable.clean_text(value))
    return content, fields


def _read_choices(fields: FormFields) -> ImportChoices:
    chosen = fields.with_prefix("use.")
    use = import_plan.parse_uses(f"{name}:{key}" for name in chosen if (key := chosen.get_text(name)))
    return ImportChoices(use, frozenset(fields.get_list("replace")), keeps_origins=not fields.get_bool("origins"))


def _load_questions(connection: Connection, user: User, file: FormFile, fields: FormFields) -> dict[str, Any]:
    target = access.get_for_editing(connection, user, key) if (key := fields.get_text("into")) else None
    key = key or store.suggest_key(connection, user.workspace, file.definition.title)
    plan = import_plan.plan_import(connection, user, key, file, ImportChoices())
    available, rights = import_plan.list_available(connection, user.workspace), access.list_rights(connection, user)
    return {
        "key": key,
        "target": target,
        "forms": {
            each.key: each.title for each in store.list_all(connection, user.workspace) if rights[each.id].may_edit
        },
        "plan": plan,
        "available": available,
        "chosen": _preselect(file.definition, plan.state.draft, available, _read_choices(fields)),
    }


def _preselect(
    definition: Definition, draft: Definition | None, available: dict[str, dict[str, str]], earlier: ImportChoices
) -> dict[NamedResource, str]:
    """Choose what was chosen before, or else the same key, or else what the draft has in the same place."""
    in_draft = named_resources.list_resources(draft) if draft else {}
    chosen: dict[NamedResource, str] = {}
    for place, resource in named_resources.list_resources(definition).items():
        candidates = (chosen.get(resource), earlier.use.get(resource), resource.key, in_draft.get(place, resource).key)
        chosen[resource] = next((each for each in candidates if each and each in available[resource.kind]), "")
    return chosen


ROUTES = [update_form_page, import_form]
