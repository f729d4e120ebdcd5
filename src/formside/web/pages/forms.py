"""The list of forms, and the ways to make one."""

from typing import Any

from litestar import get, post
from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.db import Database
from formside.db.optimistic import retry_if_outdated
from formside.forms import access, document_access, policies, starters, store, versions
from formside.forms.design.definition import Definition
from formside.forms.store import ValidDraft
from formside.forms.versions import FormAtVersion
from formside.i18n import _, ngettext
from formside.problems import FieldError, Invalid
from formside.providers import store as providers
from formside.serialization import Title
from formside.submissions import my_submissions, stuck_steps
from formside.submissions import store as submissions
from formside.web.auth import MEMBERSHIP
from formside.web.dependencies import CurrentUser, Db, ModelsDep, PathParam, PostedFields, Request
from formside.web.list_pages import select_page
from formside.web.rendering import Html, redirect, render_page
from formside.workflows import admin_actions

DESIGN = Permission.FORMS_DESIGN


@get("/", needs=MEMBERSHIP)
async def forms_page(request: Request, db: Db, models: ModelsDep, user: CurrentUser, fields: PostedFields) -> Html:
    def load(connection: Connection) -> dict[str, Any]:
        if user.permissions.isdisjoint((*access.POLICY_PERMISSIONS, Permission.SUBMISSIONS_READ)):
            online = versions.list_online(connection, user.workspace) if user.may(Permission.FORMS_SUBMIT) else []
            return {"online": select_page(online, fields, lambda each: each.definition.title)}
        rights = access.list_rights(connection, user)
        forms = [form for form in store.list_all(connection, user.workspace) if form.online or any(rights[form.id])]
        return {
            "rights": rights,
            "forms": select_page(forms, fields, lambda form: f"{form.title} {form.key}"),
            "has_sample_claim": any(form.online and form.key == "travel-claim" for form in forms),
            "counts": submissions.count_by_form(connection, user.workspace),
        }

    progress = models.progress(await db.read(providers.get_builtin_model, user.workspace))
    manages_people = user.may(Permission.PEOPLE_MANAGE)
    stuck = await db.read(stuck_steps.list_all, user.workspace, with_idle=False) if manages_people else []
    returned = await db.read(my_submissions.count_returned, user)
    return await render_page(
        request, "forms/forms.html", progress=progress, stuck_steps=stuck, returned=returned, **await db.read(load)
    )


@get("/new-form", needs=DESIGN)
async def new_form_page(request: Request) -> Html:
    return await render_page(request, "forms/new.html", templates=starters.load_translated())


@post("/new-form", needs=DESIGN)
async def add_form(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    title = serialization.parse(fields.get_text("title"), Title, "title")
    starter = structs.replace(
        starters.load_translated().get(fields.get_text("template"), Definition(title)), title=title, finish_later=True
    )
    designer = await _create_form(db, user, starter, with_sample=True)
    return redirect(request, f"{designer}?side=copilot" if fields.get_text("template") == "copilot" else designer)


@post("/design/{key:str}/duplicate", needs=DESIGN)
async def duplicate_form(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    original = await db.read(access.get_for_editing, user, key)
    draft = FormAtVersion(original, None, await db.read(store.get_draft, original))
    title = _("Copy of %(title)s", title=original.title)[:200]
    return redirect(request, await _create_form(db, user, structs.replace(draft.definition, title=title), copied=draft))


@get("/design/{key:str}/delete", needs=DESIGN)
async def delete_form_page(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    form = await db.read(access.get_for_editing, user, key)
    return await render_page(request, "forms/delete.html", form=form, count=await db.read(submissions.count, form))


@post("/design/{key:str}/delete", needs=DESIGN)
async def delete_form(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    def delete_if_confirmed(connection: Connection) -> None:
        form = access.get_for_editing(connection, user, key, lock=True)
        if fields.get_text("title").split() != form.title.split() and (count := submissions.count(connection, form)):
            message = ngettext(
                "This form has %(num)s submission. To delete it too, type the form’s title.",
                "This form has %(num)s submissions. To delete them too, type the form’s title.",
                count,
            )
            raise Invalid(FieldError("title", message))
        admin_actions.delete_form(connection, user, key)

    if "title" not in fields and await db.read(submissions.has_any, await db.read(access.get_for_editing, user, key)):
        return redirect(request, f"/design/{key}/delete")  # the first one came after the designer was drawn
    await db.write(delete_if_confirmed)
    return redirect(request, "/")


async def _create_form(
    db: Database, user: User, definition: Definition, *, copied: FormAtVersion | None = None, with_sample: bool = False
) -> str:
    """Store a form under a key made from its title, and give the designer's address."""

    def create(connection: Connection, draft: ValidDraft) -> str:
        workspaces.lock(connection, user.workspace)
        if with_sample:
            draft = draft._replace(
                definition=starters.add_sample_document(connection, user.workspace, user.id, definition)
            )
        key = store.suggest_key(connection, user.workspace, definition.title)
        document_access.save_valid_form(connection, user, key, draft, copied=copied.definition if copied else None)
        if copied:
            policies.copy(connection, copied.form, store.get(connection, user.workspace, key))
        return f"/design/{key}"

    async def attempt() -> str:
        return await db.write(create, await db.read(store.validate_draft, user.workspace, definition))

    return await retry_if_outdated(attempt)


ROUTES = [forms_page, new_form_page, add_form, duplicate_form, delete_form_page, delete_form]
