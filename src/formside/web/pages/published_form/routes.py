"""The routes of a published form and of a preview, and who is using them: a member, a visitor or a designer."""

from typing import Any

from litestar import get, post
from msgspec import structs
from sqlalchemy import Connection

from formside import i18n
from formside.accounts import tokens
from formside.accounts.permissions import Permission
from formside.accounts.users import Caller
from formside.forms import store, versions
from formside.i18n import _
from formside.problems import NotFound, Unauthenticated
from formside.web import auth
from formside.web.auth import ANYONE
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request
from formside.web.form_fields import FormFields
from formside.web.pages.published_form.session import FormSession, handle_form_event, open_form, restart_form
from formside.web.rendering import Html, redirect, render_page

VISITOR_COOKIE = "formside_visitor"


@get("/f/{workspace:str}/{key:str}", needs=ANYONE)
async def form_page(request: Request, db: Db, workspace: PathParam, key: PathParam) -> Html:
    try:
        session = await db.read(_get_session, request, workspace, key)
    except (NotFound, Unauthenticated):
        if not await db.read(_is_public, workspace, key):
            raise
        visitor, token = await db.write(versions.admit_visitor, workspace, key, auth.identify_caller(request))
        session = FormSession(visitor, key, token=token)
    i18n.prefer_language(session.user.language)
    context = await open_form(db, session, _is_redraw(request))
    # Whoever has begun still sees what they entered.
    is_shut_out = context["closure"] and not context["view"].runtime.form_state.begun
    response = await _draw(
        request, "published_form/closed.html" if is_shut_out else "published_form/page.html", context
    )
    return _remember_visitor(request, session, response)


@post("/f/{workspace:str}/{key:str}", needs=ANYONE)
async def fill_in(request: Request, db: Db, fields: PostedFields, workspace: PathParam, key: PathParam) -> Html:
    session = await db.read(_get_session, request, workspace, key, fields.get_text("visitor"))
    i18n.prefer_language(session.user.language)
    return _remember_visitor(request, session, await _respond(request, db, session, fields))


@get("/design/{key:str}/preview", needs=Permission.FORMS_DESIGN)
async def preview_page(request: Request, db: Db, user: CurrentUser, key: PathParam) -> Html:
    context = await open_form(db, FormSession(user, key, is_preview=True), _is_redraw(request))
    return await _draw(request, "published_form/page.html", context)


@post("/design/{key:str}/preview", needs=Permission.FORMS_DESIGN)
async def fill_in_preview(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    return await _respond(request, db, FormSession(user, key, is_preview=True), fields)


def _is_redraw(request: Request) -> bool:
    """Whether an open page is asking for its words in another language. What was typed into it must stay as it is."""
    return "formside-redraw" in request.headers


def _is_public(connection: Connection, workspace: str, key: str) -> bool:
    form = store.find(connection, workspace, key)
    return bool(form and versions.is_public(connection, form))


def _get_session(
    connection: Connection, request: Request, workspace: str, key: str, page_token: str = ""
) -> FormSession:
    """Identify a member of the workspace, or a visitor who has been admitted to this form.

    A visitor's page sends its own token, since two tabs that are first opened at once are admitted apart.
    """
    caller = Caller(auth.client_address(request))
    credential = None if page_token else auth.read_credential(request)
    member = credential.authenticate(connection) if credential else None
    if member and member.workspace == workspace:
        member.require(Permission.FORMS_SUBMIT)
        return FormSession(structs.replace(member, caller=caller), key)
    token = page_token or request.cookies.get(VISITOR_COOKIE, "")
    if (visitor := tokens.authenticate(connection, token, "visitor")) and visitor.workspace == workspace:
        form = store.find(connection, workspace, key)
        if not form or visitor.only_form != form.id:
            raise versions.deleted_error()
        if not versions.is_public(connection, form):
            raise versions.members_only_error(code="members_only")
        return FormSession(structs.replace(visitor, caller=caller), key, token=token)
    if member:
        raise store.not_found_error(key)
    if page_token:
        raise Unauthenticated(_("Your visit has ended. Reload the page to start again."))
    raise Unauthenticated(_("Your session has ended. Sign in again to go on; what you entered is kept."))


def _remember_visitor(request: Request, session: FormSession, response: Html) -> Html:
    if session.token:
        response.set_cookie(auth.make_cookie(request, VISITOR_COOKIE, session.token, "visitor", session.address))
    return response


async def _respond(request: Request, db: Db, session: FormSession, fields: FormFields) -> Html:
    if fields.get_text("do") == "restart":
        await db.write(restart_form, session, fields)
        return redirect(request, session.address)
    return await _draw(request, "published_form/form.html", await handle_form_event(db, session, fields))


async def _draw(request: Request, template: str, context: dict[str, Any]) -> Html:
    i18n.use_number_locale(context["view"].runtime.form_state.locale)
    return await render_page(request, template, **context)


ROUTES = [form_page, fill_in, preview_page, fill_in_preview]
