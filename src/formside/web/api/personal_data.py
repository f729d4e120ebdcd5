"""Deleting submissions, erasing a person's data, and giving them a copy of it."""

from collections.abc import AsyncIterator

from litestar import delete, post
from litestar.response import Stream
from msgspec import field

from formside.accounts.permissions import Permission
from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.serialization import JsonStruct, Paragraph, Title
from formside.submissions.store import SubmissionFilter
from formside.web.api.responses import attachment_header
from formside.web.dependencies import CurrentUser, Db, Injected, PathParam
from formside.workflows import deletion, disclosure, erasure
from formside.workflows.deletion import SubmissionSelection
from formside.workflows.erasure import Counts, Erasure
from formside.workflows.personal_data import subjects
from formside.workflows.personal_data.subjects import SubjectRequest

ERASE = Permission.DATA_ERASE
ZIP = "application/zip"


class SubmissionDeletion(JsonStruct, frozen=True):
    q: Paragraph | None = None
    since: Title | None = field(default=None, name="from")
    to: Title | None = None
    preview: bool = False
    selection: Title | None = None  # from the preview


@delete("/api/forms/{key:str}/submissions/{submission_id:str}", needs=ERASE)
async def delete_submission(db: Db, user: CurrentUser, key: PathParam, submission_id: PathParam) -> None:
    """Delete a submission, with the files that nothing else refers to."""
    await db.write(deletion.delete_one, user, key, submission_id)


@post("/api/forms/{key:str}/submission-deletions", needs=ERASE, status_code=200)
async def delete_submissions(
    db: Db, user: CurrentUser, key: PathParam, payload: Injected[SubmissionDeletion]
) -> SubmissionSelection:
    """Delete what a filter selects. First count it with `preview`, and then send the `selection` that this gave."""
    wanted = SubmissionFilter.parse(payload.q, payload.since, payload.to)
    form = await deletion.open_form(db, user, key, wanted)
    if payload.preview:
        return await db.compute(deletion.preview_selection, form, wanted)
    if not payload.selection:
        raise Invalid(FieldError("selection", _("Ask for a preview first, and send the selection that it gives.")))
    return await deletion.delete_selection(db, user, form, wanted, payload.selection)


@post("/api/erasures", needs=ERASE, status_code=200)
async def erase_person(db: Db, user: CurrentUser, payload: Injected[Erasure]) -> Counts:
    """Erase a person's data, or with `preview` only count it.

    Give one of `user`, `embedUser`, `reference`, `submission` and `value`.
    """
    subject = await db.compute(subjects.find_subject, user.workspace, payload)
    if payload.preview:
        return Counts.from_held(await erasure.preview(db, user, subject))
    return Counts.from_held(await db.write(erasure.erase, user, subject, with_account=payload.account))


@post("/api/disclosures", needs=ERASE, status_code=200, media_type=ZIP)
async def disclose_personal_data(db: Db, user: CurrentUser, payload: Injected[SubjectRequest]) -> Stream:
    """Copy what an erasure would take as a ZIP file, without the forms whose `readers` you are not among."""
    subject = await db.compute(subjects.find_subject, user.workspace, payload)
    return zip_response(await disclosure.disclose(db, user, subject))


def zip_response(chunks: AsyncIterator[bytes]) -> Stream:
    return Stream(chunks, status_code=200, media_type=ZIP, headers=attachment_header("personal-data.zip"))


ROUTES = [delete_submission, delete_submissions, erase_person, disclose_personal_data]
