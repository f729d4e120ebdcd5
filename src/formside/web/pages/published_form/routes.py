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
from formside.web import auth
from formside.web.auth import ANYONE
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request
from formside.web.form_fields import FormFields
from formside.web.pages.published_form.session import FormSession, handle_form_event, open_form
from formside.web.rendering import Html, redirect, render_page

VISITOR_COOKIE = "formside_visitor"


@get("/f/{workspace:str}/{key:str}", needs=ANYONE)
async def form_page(request: Request, db: Db, workspace: PathParam, key: PathParam) -> Html:
    session = await db.write(_resolve_session, request, workspace, key, may_admit=True)
    i18n.prefer_language(session.user.language)
    response = await _draw(request, "published_form/page.html", await db.write(open_form, session, _is_redraw(request)))
    if session.token:
        response.set_cookie(auth.make_cookie(request, VISITOR_COOKIE, session.token, "visitor", session.address))
    return response


@post("/f/{workspace:str}/{key:str}", needs=ANYONE)
async def fill_in(request: Request, db: Db, fields: PostedFields, workspace: PathParam, key: PathParam) -> Html:
    session = await db.read(_resolve_session, request, workspace, key)
    i18n.prefer_language(session.user.language)
    return await _respond(request, db, session, fields)


@get("/design/{key:str}/preview", needs=Permission.FORMS_DESIGN)
async def preview_page(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    context = await db.write(open_form, FormSession(user, key, is_preview=True), _is_redraw(request))
    return await _draw(request, "published_form/page.html", context)


@post("/design/{key:str}/preview", needs=Permission.FORMS_DESIGN)
async def fill_in_preview(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    return await _respond(request, db, FormSession(user, key, is_preview=True), fields)


def _is_redraw(request: Request) -> bool:
    """A page that is open asks for its words in another language. What was typed into it must stay as it is."""
    return "formside-redraw" in request.headers


def _resolve_session(
    connection: Connection, request: Request, workspace: str, key: str, *, may_admit: bool = False
) -> FormSession:
    credential = auth.read_credential(request)
    member = credential.authenticate(connection) if credential else None
    if member and member.workspace == workspace:
        member.require(Permission.FORMS_SUBMIT)
        return FormSession(member, key)
    form = store.find(connection, workspace, key)
    token = request.cookies.get(VISITOR_COOKIE, "")
    visitor = tokens.authenticate(connection, token, "visitor")
    if form and visitor and visitor.only_form == form.id and versions.is_public(connection, form):
        return FormSession(visitor, key, token=token)
    if form and may_admit and versions.is_public(connection, form):
        visitor, token = versions.admit_visitor(connection, workspace, key, auth.identify_caller(request))
        return FormSession(visitor, key, token=token)
    if member:
        raise store.not_found_error(key)
    raise Unauthenticated(_("Your session has ended. Reload the page to go on; what you entered is kept."))


async def _respond(request: Request, db: Db, session: FormSession, fields: FormFields) -> Html:
    if context := await db.write(handle_form_event, session, fields):
        return await _draw(request, "published_form/form.html", context)
    return redirect(request, session.address)


async def _draw(request: Request, template: str, context: dict[str, Any]) -> Html:
    i18n.use_number_locale(context["view"].runtime.form_state.locale)
    return await render_page(request, template, **context)


ROUTES = [form_page, fill_in, preview_page, fill_in_preview]
