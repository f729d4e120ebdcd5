"""The list of forms, and the ways to make one."""

from typing import Any

from litestar import get, post
from msgspec import structs
from sqlalchemy import Connection

from formside import shapes
from formside.accounts import workspaces
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.forms import edits, sharing, starters, store, submissions, transfer, versions
from formside.forms.definition import Definition
from formside.i18n import _
from formside.lifecycle import configuring
from formside.providers import store as providers
from formside.shapes import Title
from formside.web.access import MEMBERSHIP
from formside.web.rendering import Html, go_to, page
from formside.web.routing import Db, InPath, Me, Posted, Request, TheLibrary, TheModels
from formside.web.uploads import uploaded

DESIGN = Permission.FORMS_DESIGN


@get("/", needs=MEMBERSHIP)
async def forms_page(request: Request, db: Db, models: TheModels, user: Me) -> Html:
    def load(connection: Connection) -> dict[str, Any]:
        if not (user.may(DESIGN) or user.may(Permission.SUBMISSIONS_READ)):
            return {"online": versions.online(connection, user.workspace) if user.may(Permission.FORMS_SUBMIT) else []}
        return {
            "forms": store.every(connection, user.workspace),
            "counts": submissions.counts(connection, user.workspace),
        }

    progress = models.progress(await db.read(providers.builtin_model, user.workspace))
    return await page(request, "forms/forms.html", progress=progress, **await db.read(load))


@get("/new-form", needs=DESIGN)
async def new_form_page(request: Request) -> Html:
    return await page(request, "forms/new.html", templates=starters.translated())


@post("/new-form", needs=DESIGN)
async def add_form(request: Request, db: Db, user: Me, fields: Posted) -> Html:
    title = shapes.parse(fields.text("title"), Title, "title")
    starter = structs.replace(starters.translated().get(fields.text("template"), Definition(title)), title=title)

    def create(connection: Connection) -> str:
        return _create(connection, user, starters.with_sample(connection, user.workspace, user.id, starter))

    return go_to(request, await db.write(create))


@post("/new-form/import", needs=DESIGN)
async def import_form(request: Request, db: Db, library: TheLibrary, user: Me) -> Html:
    _name, content = await uploaded(request)
    definition = await transfer.unpacked(library, user, shapes.read_json(content))
    return go_to(request, await db.write(_create, user, definition))


@post("/design/{key:str}/duplicate", needs=DESIGN)
async def duplicate_form(request: Request, db: Db, user: Me, key: InPath) -> Html:
    original = await db.read(store.draft_of, user.workspace, key)
    title = _("Copy of %(title)s", title=original.title)[:200]
    return go_to(request, await db.write(_create, user, structs.replace(original, title=title), original))


@post("/design/{key:str}/delete", needs=DESIGN)
async def delete_form(request: Request, db: Db, user: Me, key: InPath) -> Html:
    await db.write(configuring.delete_form, user, key)
    return go_to(request, "/")


def _create(connection: Connection, user: User, definition: Definition, copied: Definition | None = None) -> str:
    """Store a form under a key made from its title. Gives the designer's address."""
    workspaces.lock(connection, user.workspace)
    wanted = "-".join(edits.plain_words(definition.title))[:50] or "form"
    key = edits.free_name(wanted, {form.key for form in store.every(connection, user.workspace)})
    sharing.save_form(connection, user, key, definition, copied=copied)
    return f"/design/{key}"


ROUTES = [forms_page, new_form_page, add_form, import_form, duplicate_form, delete_form]
