"""The routes of the Inbox and of a submission's page."""

from litestar import get, post
from sqlalchemy import Connection

from formside import i18n
from formside.accounts.users import User
from formside.forms import access, reviewers
from formside.forms import store as forms
from formside.i18n import _
from formside.problems import Conflict, FieldError, Forbidden, Invalid
from formside.submissions import inbox, reading, review
from formside.submissions import store as submissions
from formside.web.auth import MEMBERSHIP
from formside.web.dependencies import CurrentUser, Db, PathParam, PostedFields, Request
from formside.web.form_fields import FormFields
from formside.web.pages.review import details, office
from formside.web.pages.review.listing import InboxAddress, load_listing
from formside.web.rendering import Html, query_string, redirect, render_page
from formside.workflows import decide, evidence


@get("/inbox", needs=MEMBERSHIP)
async def inbox_page(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    listing = await load_listing(db, user, InboxAddress.read(fields))
    decided = await db.read(_find_reported_decision, user, fields)
    return await render_page(request, "review/inbox.html", listing=listing, decided=decided)


@get("/submissions/{key:str}/{submission_id:str}", needs=MEMBERSHIP)
async def submission_page(
    request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam, submission_id: PathParam
) -> Html:
    await db.read(_require_staff, user, key, submission_id)
    try:
        form, stored = await reading.open_submission(db, user, key, submission_id)
    except Forbidden:
        detail = _("This submission is not waiting for you. Another reviewer has decided, or it is at another step.")
        raise Forbidden(detail, code="not_a_reviewer") from None
    unread = await evidence.search_files(db, form, stored.submission)
    return await render_page(
        request,
        "submissions/detail.html",
        unread=unread,
        listing=await load_listing(db, user, InboxAddress.read(fields)) if fields.get_text("inbox") else None,
        decided=await db.read(_find_reported_decision, user, fields),
        **await db.compute(details.load_details, user, form, stored, fields.get_int("revision")),
    )


@post("/submissions/{key:str}/{submission_id:str}", needs=MEMBERSHIP)
async def review_submission(
    request: Request, db: Db, user: CurrentUser, fields: PostedFields, key: PathParam, submission_id: PathParam
) -> Html:
    """Redraw the reviewers' controls after an edit, or store them with a decision. Until then, nothing is stored."""
    await db.read(_require_staff, user, key, submission_id)
    edited = await db.compute(office.apply_event, user, key, submission_id, fields)
    i18n.use_number_locale(edited.office.runtime.form_state.locale)
    if not (wanted := edited.decision):
        return await render_page(request, "review/office.html", office=edited.office)
    if wanted.decision == "return" and not wanted.comment:
        raise Invalid(FieldError("comment", _("Say what the submitter should correct.")))
    try:
        await decide.make_decision(db, user, key, submission_id, wanted)
    except Conflict as refusal:
        if not await db.read(decide.is_repeat, user, key, submission_id, wanted):
            raise await db.read(_explain_conflict, user, key, submission_id, fields, refusal) from None
    return redirect(request, await db.read(_choose_next_page, user, key, submission_id, fields))


def _require_staff(connection: Connection, user: User, key: str, submission_id: str) -> None:
    """Admit the form's readers, and whoever takes any step of this submission's review."""
    form = forms.find(connection, user.workspace, key)
    stored = form and submissions.find(connection, form, submission_id)
    if form and not stored and reviewers.list_groups(connection, form) & {*reviewers.get_reviewing_groups(user)}:
        raise submissions.not_found_error()
    if not (form and stored and reviewers.list_steps_of(connection, user, form, stored.submission.version)):
        access.get_for_reading_submissions(connection, user, key)


def _explain_conflict(
    connection: Connection, user: User, key: str, submission_id: str, fields: FormFields, refusal: Conflict
) -> Conflict:
    """Say who has decided on the revision that the page showed."""
    seen = fields.get_int("revision") or 0
    stored = submissions.get(connection, forms.get(connection, user.workspace, key), submission_id)
    if review.find_own_decision(connection, user, submission_id, seen + 1):
        detail = _("Your earlier decision on this submission was saved. This one differs from it, and was not.")
    elif name := next((each.by for each in stored.submission.history if each.revision == seen + 1), None):
        detail = _("%(name)s has decided on this since you opened it. Your decision was not saved.", name=name)
    else:
        return refusal
    return Conflict(detail, code=refusal.code)


def _choose_next_page(connection: Connection, user: User, key: str, submission_id: str, fields: FormFields) -> str:
    """Go on through the Inbox, or else back to the submission. That page reports the decision."""
    report = {"decided": submission_id, "as": (fields.get_int("revision") or 0) + 1}
    if not fields.get_text("inbox"):
        return f"/submissions/{key}/{submission_id}{query_string(**report)}"
    address = InboxAddress.read(fields)._replace(folder="waiting")
    following = inbox.find_next(connection, user, submission_id, address.search)
    if not following or following[1] <= address.cursor:
        address = address._replace(cursor="")
    return address.link("/submissions/{}/{}".format(*following) if following else "/inbox", **report)


def _find_reported_decision(connection: Connection, user: User, fields: FormFields) -> review.OwnDecision | None:
    revision = fields.get_int("as")
    return review.find_own_decision(connection, user, fields.get_text("decided"), revision) if revision else None


ROUTES = [inbox_page, submission_page, review_submission]
