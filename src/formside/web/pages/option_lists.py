"""The pages of shared option lists."""

from litestar import get, post
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.permissions import Permission
from formside.forms import option_lists
from formside.forms.design import edits
from formside.forms.option_lines import format_options, parse_options
from formside.forms.option_lists import OptionList
from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request
from formside.web.form_fields import FormFields
from formside.web.pages import editing
from formside.web.rendering import Html, redirect, render_page
from formside.workflows import option_list_changes

DESIGN = Permission.FORMS_DESIGN


@get("/option-lists", needs=DESIGN)
async def option_lists_page(request: Request, db: Db, user: CurrentUser) -> Html:
    every = await db.read(option_lists.list_all, user.workspace)
    return await render_page(request, "option_lists/list.html", option_lists=every)


@get("/new-option-list", needs=DESIGN)
async def new_option_list_page(request: Request) -> Html:
    return await render_page(request, "option_lists/edit.html", stored=None, lines="")


@post("/new-option-list", needs=DESIGN)
async def add_option_list(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    added = _parse_list(fields)

    def add(connection: Connection) -> None:
        workspaces.lock(connection, user.workspace)
        every = option_lists.list_all(connection, user.workspace)
        if any(each.title == added.title for each in every.values()):
            raise Invalid(FieldError("title", _("Another list has this title.")))
        key = edits.make_unique_name("-".join(edits.plain_words(added.title))[:58] or "list", every)
        option_list_changes.save(connection, user, key, added)

    await db.write(add)
    return redirect(request, "/option-lists#saved")


@get("/option-lists/{key:str}", needs=DESIGN)
async def option_list_page(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    stored = await db.read(option_lists.get, user.workspace, key)
    uses = await db.compute(option_list_changes.list_uses, user.workspace, key)
    lines = format_options(stored.options)
    return await render_page(request, "option_lists/edit.html", stored=stored, lines=lines, uses=uses)


@post("/option-lists/{key:str}", needs=DESIGN)
async def change_option_list(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    changed = _parse_list(fields)
    if warning := await editing.warn_of_breakages(request, db, fields, key, changed):
        return warning
    await editing.save_unless_stale(
        db,
        user,
        fields,
        load=lambda connection: option_lists.get(connection, user.workspace, key),
        save=lambda connection: option_list_changes.save(connection, user, key, changed),
    )
    return redirect(request, "/option-lists#saved")


@post("/option-lists/{key:str}/delete", needs=DESIGN)
async def delete_option_list(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    await db.write(option_list_changes.remove, user, key)
    return redirect(request, "/option-lists")


def _parse_list(fields: FormFields) -> OptionList:
    posted = {"title": fields.get_text("title"), "options": parse_options(fields.get_raw("options"))}
    try:
        return serialization.parse(posted, OptionList)
    except Invalid as refusal:
        raise Invalid(*map(_move_to_lines, refusal.errors)) from None


def _move_to_lines(error: FieldError) -> FieldError:
    """Put an error of one option beside the box that holds them all."""
    if not error.path.startswith("options["):
        return error
    number = int(error.path.removeprefix("options[").partition("]")[0]) + 1
    return FieldError("options", _("Option %(number)d", number=number) + f": {error.message}")


ROUTES = [
    option_lists_page,
    new_option_list_page,
    add_option_list,
    option_list_page,
    change_option_list,
    delete_option_list,
]
