"""The routes of a receipt: its private link, its page, its PDF and its files."""

from urllib.parse import quote

from litestar import Response, get, post
from litestar.response import Stream

from formside import i18n
from formside.accounts import workspaces
from formside.db import Database
from formside.documents import store as documents
from formside.forms import versions
from formside.forms.translations import choosing
from formside.submissions import pdf_copy, reading, receipt_links
from formside.submissions import store as submissions
from formside.web import auth
from formside.web.api.responses import document_response
from formside.web.api.submissions import pdf_response
from formside.web.auth import ANYONE
from formside.web.dependencies import Db, DocumentServiceDep, PathParam, Request, VaultDep
from formside.web.pages.published_form import receipt_access
from formside.web.pages.published_form.receipt_access import OwnSubmission, make_receipt_cookie
from formside.web.pages.published_form.receipt_view import ReceiptView
from formside.web.pages.published_form.routes import RECEIPT, VISITOR_COOKIE
from formside.web.rendering import Html, redirect, render_page


@get("/r/{secret:str}", needs=ANYONE)
async def follow_private_link(request: Request, db: Db, vault: VaultDep, secret: PathParam) -> Html:
    form, link = await db.read(receipt_access.follow_link, vault, secret)
    path = receipt_links.make_page_path(form, link.submission_id)
    return redirect(request, path, make_receipt_cookie(request, path, link))


@get(RECEIPT, needs=ANYONE)
async def receipt_page(
    request: Request, db: Db, vault: VaultDep, workspace: PathParam, key: PathParam, submission_id: PathParam
) -> Html:
    own = await _open_receipt(request, db, workspace, key, submission_id)
    return await render_page(
        request,
        "published_form/receipt-page.html",
        receipt=await db.compute(ReceiptView, vault, own),
        workspace=await db.read(workspaces.get, workspace),
    )


@get(RECEIPT + "/pdf", needs=ANYONE, media_type=pdf_copy.MEDIA_TYPE)
async def download_receipt(
    request: Request,
    db: Db,
    document_service: DocumentServiceDep,
    workspace: PathParam,
    key: PathParam,
    submission_id: PathParam,
) -> Response[bytes]:
    own = await _open_receipt(request, db, workspace, key, submission_id)
    return pdf_response(await pdf_copy.render(db, document_service, own.form, own.stored))


@get(RECEIPT + "/files/{document_id:str}", needs=ANYONE)
async def download_submitted_file(
    request: Request, db: Db, workspace: PathParam, key: PathParam, submission_id: PathParam, document_id: PathParam
) -> Stream:
    own = await _open_receipt(request, db, workspace, key, submission_id)
    held = await db.read(submissions.list_files, own.form, own.stored.submission)
    uploaded = await db.read(documents.get_metadata, held.keys() & {document_id}, owner=own.user)
    if not (document := uploaded.get(document_id)):
        raise documents.not_found_error()
    return document_response(db, document, await db.read(documents.get_file, document), inline=False)


@post(RECEIPT + "/close", needs=ANYONE)
async def close_receipt(request: Request, workspace: PathParam, key: PathParam, submission_id: PathParam) -> Html:
    """Make this browser forget the receipt, and the visitor who sent it."""
    form_path = quote(f"/f/{workspace}/{key}")
    cookies = [
        make_receipt_cookie(request, f"{form_path}/receipts/{quote(submission_id)}", None),
        auth.make_cookie(request, VISITOR_COOKIE, "", "visitor", form_path),
    ]
    return Response("", status_code=200, media_type="text/html", cookies=cookies)


async def _open_receipt(request: Request, db: Database, workspace: str, key: str, submission_id: str) -> OwnSubmission:
    own = await db.read(receipt_access.get_own, request, workspace, key, submission_id)
    i18n.prefer_language(own.user.language)
    i18n.want_language(own.stored.language)
    definition = await db.read(versions.get_definition, own.form, own.stored.submission.version)
    i18n.use_form_language(choosing.choose_language(definition, [request.query_params.get("lang", "")]))
    await reading.open_submission(db, own.user, key, submission_id)  # which records it for one of the form's readers
    return own


ROUTES = [follow_private_link, receipt_page, download_receipt, download_submitted_file, close_receipt]
