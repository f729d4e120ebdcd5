"""The page of global variables."""

from litestar import get, post
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.permissions import Permission
from formside.expressions import ExpressionError
from formside.forms import globals as global_variables
from formside.forms import locale_input
from formside.forms.design.definition import TYPES
from formside.forms.globals import Global
from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.serialization import Key
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request
from formside.web.form_fields import FormFields
from formside.web.pages import editing
from formside.web.rendering import Html, redirect, render_page
from formside.workflows import admin_actions

DESIGN = Permission.FORMS_DESIGN


@get("/globals", needs=DESIGN)
async def globals_page(request: Request, db: Db, user: CurrentUser) -> Html:
    every = await db.read(global_variables.list_all, user.workspace)
    return await render_page(request, "globals.html", globals=every, types=TYPES, write=locale_input.format_value)


@post("/globals", needs=DESIGN)
async def add_global(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    key = serialization.parse(fields.get_text("key"), Key, "key")

    def add(connection: Connection) -> None:
        if global_variables.find(connection, user.workspace, key):
            raise Invalid(FieldError("key", _("Another global has this name.")))
        admin_actions.save_global(connection, user, key, _parse_global(fields))

    await db.write(add)
    return redirect(request, "/globals#saved")


@post("/globals/{key:str}", needs=DESIGN)
async def change_global(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    variable = _parse_global(fields)
    if warning := await editing.warn_of_breakages(request, db, fields, key, variable):
        return warning
    await editing.save_unless_stale(
        db,
        user,
        fields,
        load=lambda connection: global_variables.get(connection, user.workspace, key),
        save=lambda connection: admin_actions.save_global(connection, user, key, variable),
    )
    return redirect(request, "/globals#saved")


@post("/globals/{key:str}/delete", needs=DESIGN)
async def delete_global(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    await db.write(admin_actions.remove_global, user, key)
    return redirect(request, "/globals")


def _parse_global(fields: FormFields) -> Global:
    kind = serialization.parse({"type": fields.get_text("type")}, Global).type
    try:
        return Global(kind, serialization.to_plain(locale_input.parse(fields.get_raw("value"), kind)))
    except ExpressionError as error:
        raise Invalid(FieldError("value", str(error))) from None


ROUTES = [globals_page, add_global, change_global, delete_global]
