"""Finding a person's data, and erasing it or making a copy of it."""

from typing import Any

from litestar import get, post
from litestar.response import Stream
from sqlalchemy import Connection, select

from formside import serialization
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.db import Database
from formside.forms import access, policies
from formside.forms.policies import FormPolicy
from formside.forms.store import forms
from formside.i18n import _
from formside.problems import FieldError, Invalid, Stale
from formside.submissions.store import submissions
from formside.web.api.personal_data import zip_response
from formside.web.dependencies import CurrentUser, Db, PostedFields, Request
from formside.web.form_fields import FormFields
from formside.web.rendering import Html, render_page
from formside.workflows import disclosure, erasure
from formside.workflows.personal_data import subjects
from formside.workflows.personal_data.holdings import HOLDINGS
from formside.workflows.personal_data.subjects import Subject, SubjectRequest

ERASE = Permission.DATA_ERASE
LISTED_MATCHES = 50


@get("/admin/erasure", needs=ERASE)
async def erasure_page(request: Request, fields: PostedFields) -> Html:
    by = next((each for each in ("reference", "submission") if each in fields), "user")
    return await render_page(request, "admin/erasure.html", by=by, key=fields.get_text(by))


@post("/admin/erasure", needs=ERASE)
async def erase(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    """Preview an erasure, or carry it out. The preview holds its request and whom that found, for confirming."""
    subject = await _find_subject(db, user, fields)
    context = {"subject": subject, "asked": fields.get_texts("by", "key", "reason"), "holdings": HOLDINGS}
    if fields.get_bool("confirmed"):
        with_account = fields.get_bool("account")
        held = await db.write(erasure.erase, user, subject, with_account=with_account)
        return await render_page(request, "admin/erasure-result.html", held=held, with_account=with_account, **context)
    held = await erasure.preview(db, user, subject)
    return await render_page(
        request,
        "admin/erasure-preview.html",
        held=held,
        withheld=(await db.read(disclosure.select_contents, user, held)).withheld,
        matches=await db.read(_list_readable_matches, user, subject),
        **context,
    )


@post("/admin/erasure/copy", needs=ERASE)
async def download_copy(db: Db, user: CurrentUser, fields: PostedFields) -> Stream:
    return zip_response(await disclosure.disclose(db, user, await _find_subject(db, user, fields)))


def parse_subject(fields: FormFields) -> dict[str, str]:
    if not fields.get_text("key"):
        raise Invalid(FieldError("key", _("This is required.")))
    return {fields.get_text("by"): fields.get_text("key"), "reason": fields.get_text("reason")}


async def _find_subject(db: Database, user: User, fields: FormFields) -> Subject:
    """Find who is meant. After a preview, that must still be whom it showed."""
    wanted = serialization.parse(parse_subject(fields), SubjectRequest)
    subject = await db.compute(subjects.find_subject, user.workspace, wanted)
    if "shown" in fields and fields.get_text("shown") != subject.fingerprint:
        raise Stale(_("This no longer finds what the preview showed. Nothing was done. Preview it again."))
    return subject


def _list_readable_matches(connection: Connection, user: User, subject: Subject) -> list[Any]:
    """List the newest of the matched submissions that this user may read."""
    by_form = policies.list_all(connection, user.workspace)
    readable = [
        each.key
        for each in subject.matched
        if access.may_read_submissions(user, by_form.get(each.form_id or "", FormPolicy()))
    ]
    query = select(*submissions.c["id", "time", "submitter"], *forms.c["key", "title"]).join_from(submissions, forms)
    query = query.where(forms.c.workspace == user.workspace, submissions.c.id.in_(readable[-LISTED_MATCHES:]))
    return list(connection.execute(query.order_by(submissions.c.id.desc())))


ROUTES = [erasure_page, erase, download_copy]
