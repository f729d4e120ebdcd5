"""The routes of a published form, a correction and a preview, and who uses them: a member, a visitor or a designer."""

from typing import Any

from litestar import get, post
from msgspec import structs
from sqlalchemy import Connection

from formside import i18n
from formside.accounts import tokens
from formside.accounts.permissions import Permission
from formside.accounts.users import Caller
from formside.forms import store, versions
from formside.forms.runtime import resume_links
from formside.i18n import _
from formside.problems import NotFound, Unauthenticated
from formside.submissions import proof_of_work, receipt_links
from formside.submissions import store as submissions
from formside.submissions.receipt_links import PrivateLink
from formside.web import auth
from formside.web.auth import ANYONE
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request
from formside.web.form_fields import FormFields
from formside.web.pages.published_form import finish_later, frame, language_choice, last_drawn, receipt_access
from formside.web.pages.published_form.receipt_access import OwnSubmission, make_receipt_cookie
from formside.web.pages.published_form.receipt_view import ReceiptView
from formside.web.pages.published_form.session import (
    FormSession,
    get_sent_id,
    handle_form_event,
    open_form,
    restart_form,
)
from formside.web.rendering import Html, redirect, render_page

VISITOR_COOKIE = "formside_visitor"
RECEIPT = "/f/{workspace:str}/{key:str}/receipts/{submission_id:str}"
_DRAFT = "/f/{workspace:str}/{key:str}/drafts/{draft_id:str}"


@get("/f/{workspace:str}/{key:str}", needs=ANYONE)
async def form_page(request: Request, db: Db, fields: PostedFields, workspace: PathParam, key: PathParam) -> Html:
    if frame.is_requested(request):
        return await frame.draw_empty_page(request, db, workspace, key)
    language_choice.use_for_refusals(request)
    try:
        session = await db.read(_get_session, request, workspace, key)
    except (NotFound, Unauthenticated):
        if auth.is_from_frame(request) or not await db.read(_is_public, workspace, key):
            raise
        visitor, token = await db.write(versions.admit_visitor, workspace, key, auth.identify_caller(request))
        session = FormSession(visitor, key, token=token)
    session = _add_languages(request, session)
    context = await open_form(db, session._replace(link=fields), _is_redraw(request))
    # Whoever has begun still sees what they entered.
    is_shut_out = context["closure"] and not context["view"].runtime.form_state.begun
    response = await _draw(
        request, "published_form/closed.html" if is_shut_out else "published_form/page.html", context
    )
    return _remember_visitor(request, session, response)


@post("/f/{workspace:str}/{key:str}", needs=ANYONE)
async def fill_in(request: Request, db: Db, fields: PostedFields, workspace: PathParam, key: PathParam) -> Html:
    session = await db.read(_get_session, request, workspace, key, fields.get_text("visitor"))
    return _remember_visitor(request, session, await _respond(request, db, session, fields))


@get("/resume/{secret:str}", needs=ANYONE)
async def follow_resume_link(request: Request, db: Db, secret: PathParam) -> Html:
    language_choice.use_for_refusals(request)
    visitor, form = await db.read(resume_links.follow, secret)
    address = FormSession(visitor, form.key).address
    in_language = resume_links.add_language(address, request.query_params.get("lang"))
    return redirect(request, in_language, finish_later.make_cookie(request, secret, address))


@get(_DRAFT, needs=ANYONE)
async def resumed_page(request: Request, db: Db, workspace: PathParam, key: PathParam, draft_id: PathParam) -> Html:
    language_choice.use_for_refusals(request)
    session = await db.write(finish_later.start_session, request, f"/f/{workspace}/{key}/drafts/{draft_id}")
    session = _add_languages(request, session)
    return await _draw(request, "published_form/page.html", await open_form(db, session, _is_redraw(request)))


@post(_DRAFT, needs=ANYONE)
async def fill_in_resumed(
    request: Request, db: Db, fields: PostedFields, workspace: PathParam, key: PathParam, draft_id: PathParam
) -> Html:
    address = f"/f/{workspace}/{key}/drafts/{draft_id}"
    session = await db.read(finish_later.get_session, request, key, fields.get_text("visitor"), address)
    return await _respond(request, db, session, fields)


@get(RECEIPT + "/correction", needs=ANYONE)
async def correction_page(
    request: Request, db: Db, workspace: PathParam, key: PathParam, submission_id: PathParam
) -> Html:
    own = await db.read(receipt_access.get_own, request, workspace, key, submission_id)
    if own.stored.submission.state != "returned":
        return redirect(request, receipt_links.make_page_path(own.form, submission_id))
    token = await db.write(receipt_access.issue_correction_token, own, own.link) if own.link else ""
    session = await db.read(_get_correction_session, own, token)
    session = _add_languages(request, session)
    i18n.want_language(own.stored.language)
    return await _draw(request, "published_form/page.html", await open_form(db, session, _is_redraw(request)))


@post(RECEIPT + "/correction", needs=ANYONE)
async def fill_in_correction(
    request: Request, db: Db, fields: PostedFields, workspace: PathParam, key: PathParam, submission_id: PathParam
) -> Html:
    token = fields.get_text("visitor")
    own = await db.read(receipt_access.get_own, request, workspace, key, submission_id, token)
    session = await db.read(_get_correction_session, own, token)
    return await _respond(request, db, session, fields)


@get("/design/{key:str}/preview", needs=Permission.FORMS_DESIGN)
async def preview_page(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    session = _add_languages(request, FormSession(user, key, is_preview=True, link=fields))
    context = await open_form(db, session, _is_redraw(request))
    return await _draw(request, "published_form/page.html", context)


@post("/design/{key:str}/preview", needs=Permission.FORMS_DESIGN)
async def fill_in_preview(request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam) -> Html:
    return await _respond(request, db, FormSession(user, key, is_preview=True), fields)


def _add_languages(request: Request, session: FormSession, fields: FormFields | None = None) -> FormSession:
    i18n.prefer_language(session.user.language)
    return session._replace(languages=language_choice.list_choices(request, fields))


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
    if auth.is_from_frame(request):
        return frame.get_session(connection, request, workspace, key)
    caller = Caller(auth.client_address(request))
    credential = None if page_token else auth.read_credential(request)
    member = credential.authenticate(connection) if credential else None
    if member and member.workspace == workspace and not (member.claims.correction or member.claims.draft):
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


def _get_correction_session(connection: Connection, own: OwnSubmission, token: str) -> FormSession:
    """Give the session in which a submitter corrects. With a private link, they have the claims of its page's token."""
    user = tokens.authenticate(connection, token, "embed") if token or own.link else own.user
    if not user or user.id != own.user.id:
        raise Unauthenticated(_("Your visit has ended. Reload the page to start again."))
    user.require(Permission.FORMS_SUBMIT)
    user = structs.replace(user, caller=own.user.caller)
    return FormSession(user, own.form.key, token=token or None, corrects=own.stored.submission.id)


def _remember_visitor(request: Request, session: FormSession, response: Html) -> Html:
    if session.token:
        response.set_cookie(auth.make_cookie(request, VISITOR_COOKIE, session.token, "visitor", session.address))
    return response


async def _respond(request: Request, db: Db, session: FormSession, fields: FormFields) -> Html:
    session = _add_languages(request, session, fields)
    if fields.get_text("do") == "restart":
        await db.write(restart_form, session, fields)
        return redirect(request, session.fresh_address)
    if fields.get_text("do") == "receipt":
        own = await db.read(_get_sent, session, session.corrects or await db.read(get_sent_id, session, fields))
        path = receipt_links.make_page_path(own.form, own.stored.submission.id)
        return _open_receipt(request, own, redirect(request, path))
    solved = proof_of_work.verify(request.app.state.vault, session.user, fields.get_text("proof"))
    session = session._replace(solved_challenge=solved)
    try:
        context = await handle_form_event(db, session, fields)
    except last_drawn.DrawingUnknown:  # no fault, as it happens whenever another server answers
        return Html("", status_code=200, media_type="text/html", headers={"Formside-Send-In-Full": "true"})
    i18n.use_form_language(context["opened"].language)
    if fields.get_text("do") in finish_later.EVENTS:
        context["given_link"] = await db.write(finish_later.give_link, request, session, context["opened"], fields)
    if not context["submitted"]:
        return await _draw(request, "published_form/form.html", context)
    own = await db.read(_get_sent, session, context["submitted"].id)
    confirmation = context["view"].markdown(context["opened"].definition, "confirmation")
    context["receipt"] = await db.compute(ReceiptView, request.app.state.vault, own, confirmation)
    return _open_receipt(request, own, await _draw(request, "published_form/form.html", context))


def _get_sent(connection: Connection, session: FormSession, submission_id: str) -> OwnSubmission:
    """Load what a page has sent, with a private link for someone who has no account. That lasts from the sending."""
    form = store.get(connection, session.user.workspace, session.key)
    stored = submissions.get(connection, form, submission_id)
    sent = max(each.time for each in stored.submission.history if each.event in ("created", "corrected"))
    link = None if session.user.username else PrivateLink(form.id, submission_id, sent + receipt_links.LIFETIME)
    return OwnSubmission(form, stored, session.user, link)


def _open_receipt(request: Request, own: OwnSubmission, response: Html) -> Html:
    if own.link:
        path = receipt_links.make_page_path(own.form, own.link.submission_id)
        response.set_cookie(make_receipt_cookie(request, path, own.link))
    return response


async def _draw(request: Request, template: str, context: dict[str, Any]) -> Html:
    i18n.use_form_language(context["opened"].language)
    i18n.use_number_locale(context["view"].runtime.form_state.locale)
    response = await render_page(request, template, mails_links=request.app.state.mails_links, **context)
    user, view, update = context["session"].user, context["view"], context["update"]
    if update.is_submitted:
        last_drawn.forget(user, view.runtime.form_state.id)
    else:
        last_drawn.remember(user, last_drawn.DrawnForm(view, update.seen, context["drawing"]))
    return language_choice.remember_choice(request, context["opened"], response)


ROUTES = [
    form_page,
    fill_in,
    follow_resume_link,
    resumed_page,
    fill_in_resumed,
    correction_page,
    fill_in_correction,
    preview_page,
    fill_in_preview,
]
