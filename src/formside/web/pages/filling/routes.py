"""Who is at which form: a member, a visitor, or a designer with a preview."""

from typing import Any

from litestar import get, post
from sqlalchemy import Connection

from formside import i18n
from formside.accounts import tokens
from formside.accounts.permissions import Permission
from formside.forms import store, versions
from formside.i18n import _
from formside.problems import Unauthenticated
from formside.web import access
from formside.web.access import ANYONE
from formside.web.fields import Fields
from formside.web.pages.filling.sitting import Sitting, open_form, run_pass
from formside.web.rendering import Html, go_to, page
from formside.web.routing import Db, InPath, Me, Posted, Request

VISITOR_COOKIE = "formside_visitor"


@get("/f/{workspace:str}/{key:str}", needs=ANYONE)
async def form_page(request: Request, db: Db, workspace: InPath, key: InPath) -> Html:
    sitting = await db.write(_sit_down, request, workspace, key, may_admit=True)
    i18n.prefer(sitting.user.language)
    response = await _draw(request, "filling/page.html", await db.write(open_form, sitting, _is_redraw(request)))
    if sitting.token:
        response.set_cookie(access.cookie(request, VISITOR_COOKIE, sitting.token, "visitor", sitting.address))
    return response


@post("/f/{workspace:str}/{key:str}", needs=ANYONE)
async def fill_in(request: Request, db: Db, fields: Posted, workspace: InPath, key: InPath) -> Html:
    sitting = await db.read(_sit_down, request, workspace, key)
    i18n.prefer(sitting.user.language)
    return await _respond(request, db, sitting, fields)


@get("/design/{key:str}/preview", needs=Permission.FORMS_DESIGN)
async def preview_page(request: Request, db: Db, user: Me, key: InPath) -> Html:
    context = await db.write(open_form, Sitting(user, key, is_preview=True), _is_redraw(request))
    return await _draw(request, "filling/page.html", context)


@post("/design/{key:str}/preview", needs=Permission.FORMS_DESIGN)
async def fill_in_preview(request: Request, db: Db, user: Me, fields: Posted, key: InPath) -> Html:
    return await _respond(request, db, Sitting(user, key, is_preview=True), fields)


def _is_redraw(request: Request) -> bool:
    """A page that is open asks for its words in another language. What was typed into it must stay as it is."""
    return "formside-redraw" in request.headers


def _sit_down(
    connection: Connection, request: Request, workspace: str, key: str, *, may_admit: bool = False
) -> Sitting:
    credential = access.credential(request)
    member = credential.holder(connection) if credential else None
    if member and member.workspace == workspace:
        member.require(Permission.FORMS_SUBMIT)
        return Sitting(member, key)
    form = store.find(connection, workspace, key)
    token = request.cookies.get(VISITOR_COOKIE, "")
    visitor = tokens.holder(connection, token, "visitor")
    if form and visitor and visitor.only_form == form.id and versions.is_public(connection, form):
        return Sitting(visitor, key, token=token)
    if form and may_admit and versions.is_public(connection, form):
        visitor, token = versions.admit_visitor(connection, workspace, key, access.caller(request))
        return Sitting(visitor, key, token=token)
    if member:
        raise store.missing(key)
    raise Unauthenticated(_("Your session has ended. Reload the page to go on; what you entered is kept."))


async def _respond(request: Request, db: Db, sitting: Sitting, fields: Fields) -> Html:
    if context := await db.write(run_pass, sitting, fields):
        return await _draw(request, "filling/form.html", context)
    return go_to(request, sitting.address)


async def _draw(request: Request, template: str, context: dict[str, Any]) -> Html:
    i18n.format_as(context["view"].runtime.filling.locale)
    return await page(request, template, **context)


ROUTES = [form_page, fill_in, preview_page, fill_in_preview]
