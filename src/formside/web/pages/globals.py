"""The page of global variables."""

from litestar import get, post
from sqlalchemy import Connection

from formside import shapes
from formside.accounts.permissions import Permission
from formside.expressions import ExpressionError
from formside.forms import globals as global_variables
from formside.forms import notation
from formside.forms.definition import TYPES
from formside.forms.globals import Global
from formside.i18n import _
from formside.lifecycle import configuring
from formside.problems import Fault, Invalid
from formside.shapes import Key
from formside.web.fields import Fields
from formside.web.rendering import Html, go_to, page
from formside.web.routing import Db, InPath, Me, Posted, Request

DESIGN = Permission.FORMS_DESIGN


@get("/globals", needs=DESIGN)
async def globals_page(request: Request, db: Db, user: Me) -> Html:
    every = await db.read(global_variables.every, user.workspace)
    return await page(request, "globals.html", globals=every, types=TYPES, write=notation.write)


@post("/globals", needs=DESIGN)
async def add_global(request: Request, db: Db, user: Me, fields: Posted) -> Html:
    key = shapes.parse(fields.text("key"), Key, "key")

    def add(connection: Connection) -> None:
        if global_variables.find(connection, user.workspace, key):
            raise Invalid(Fault("key", _("Another global has this name.")))
        configuring.save_global(connection, user, key, _posted(fields))

    await db.write(add)
    return go_to(request, "/globals#saved")


@post("/globals/{key:str}", needs=DESIGN)
async def change_global(request: Request, db: Db, user: Me, fields: Posted, key: InPath) -> Html:
    await db.write(configuring.save_global, user, key, _posted(fields))
    return go_to(request, "/globals#saved")


@post("/globals/{key:str}/delete", needs=DESIGN)
async def delete_global(request: Request, db: Db, user: Me, key: InPath) -> Html:
    await db.write(configuring.remove_global, user, key)
    return go_to(request, "/globals")


def _posted(fields: Fields) -> Global:
    kind = shapes.parse({"type": fields.text("type")}, Global).type
    try:
        return Global(kind, shapes.to_plain(notation.read(fields.raw("value"), kind)))
    except ExpressionError as error:
        raise Invalid(Fault("value", str(error))) from None


ROUTES = [globals_page, add_global, change_global, delete_global]
