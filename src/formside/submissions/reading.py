"""Whether a user may read a submission, and the `access` entry of each reading. Routes read submissions only here."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select

from formside.accounts.users import User
from formside.audit import access_log
from formside.audit.readings import IdSpan, ReadItem
from formside.db import Database, ResultPage
from formside.forms import access, policies
from formside.forms import store as form_store
from formside.forms.store import Form, forms
from formside.problems import Forbidden, NotFound
from formside.submissions import inbox, review, store
from formside.submissions.inbox import InboxFilter, InboxItem
from formside.submissions.store import StoredSubmission, Submission, SubmissionFilter, files, submissions

MAX_LISTED = 1000  # of a filtered export's submissions; beyond that, its entry covers all from the first to the last


class SubmissionExport(NamedTuple):
    form: Form
    reader: User
    cursor: str  # begins at the newest submission that the export's entry covers


async def open_submission(db: Database, user: User, key: str, submission_id: str) -> tuple[Form, StoredSubmission]:
    """Load a submission for its submitter, a reviewer or a reader. Any reading but the submitter's is recorded."""
    form, stored = await db.read(get_readable, user, key, submission_id)
    if not stored.is_from(user) or await db.read(_is_reader, user, form):
        await db.write(record_reading, user, "submission.read", ReadItem(form.key, submission_id))
    return form, stored


def get_readable(connection: Connection, user: User, key: str, submission_id: str) -> tuple[Form, StoredSubmission]:
    form = form_store.find(connection, user.workspace, key)
    stored = store.find(connection, form, submission_id) if form and user.only_form in (None, form.id) else None
    if form and stored and (stored.is_from(user) or review.is_reviewer(connection, user, form, stored)):
        return form, stored
    form = access.get_for_reading_submissions(connection, user, key)
    return form, store.get(connection, form, submission_id)


def is_staff_reader(connection: Connection, user: User, key: str, submission_id: str) -> bool:
    """Whether a user may read a submission as one of its reviewers or of its form's readers."""
    try:
        return not get_readable(connection, user, key, submission_id)[1].is_from(user)
    except (Forbidden, NotFound):
        return False


async def list_inbox(db: Database, user: User, cursor: str | None, wanted: InboxFilter) -> ResultPage[InboxItem]:
    page = await db.read(inbox.list_page, user, cursor, wanted)
    action = "submissions.searched" if wanted.search else "submissions.listed"

    def record(connection: Connection) -> None:
        for key in dict.fromkeys(each.form for each in page.items):
            spans = [IdSpan(each.id, each.id) for each in page.items if each.form == key]
            access_log.record_submissions_read(connection, user, action, key, spans, count=len(spans))

    if page.items:
        await db.write(record)
    return page


async def list_submissions(
    db: Database, user: User, key: str, cursor: str | None, wanted: SubmissionFilter
) -> tuple[Form, ResultPage[Submission]]:
    form = await db.read(access.get_for_reading_submissions, user, key)
    page = await db.read(store.list_page, form, cursor, wanted, user)
    ids = [each.id for each in page.items]
    spans = [IdSpan(each, each) for each in ids] if wanted.is_scattered or not ids else [IdSpan(ids[-1], ids[0])]
    action = "submissions.searched" if wanted.search else "submissions.listed"
    await db.write(access_log.record_submissions_read, user, action, form.key, spans, count=len(ids))
    return form, page


async def begin_export(db: Database, user: User, key: str, wanted: SubmissionFilter) -> SubmissionExport:
    form = await db.read(access.get_for_reading_submissions, user, key)
    count, spans = await db.read(_find_exported, form, wanted)
    await db.write(access_log.record_submissions_read, user, "submissions.exported", form.key, spans, count=count)
    return SubmissionExport(form, user, max((span.last for span in spans), default="") + "0")


def find_readable_by_file(connection: Connection, user: User, document_id: str) -> ReadItem | None:
    """Find a submission that holds this document, and that this user may read."""
    holders = select(forms.c.key, files.c.submission_id).join_from(files, forms)
    holders = holders.where(files.c.document_id == document_id, forms.c.workspace == user.workspace)
    for key, submission_id in connection.execute(holders.order_by(files.c.submission_id)).all():
        form = form_store.get(connection, user.workspace, key)
        stored = store.find(connection, form, submission_id)
        if stored and (_is_reader(connection, user, form) or review.is_reviewer(connection, user, form, stored)):
            return ReadItem(key, submission_id)
    return None


def find_form_key(connection: Connection, workspace: str, submission_id: str) -> str | None:
    of_workspace = select(forms.c.key).join(submissions).where(forms.c.workspace == workspace)
    found: str | None = connection.scalar(of_workspace.where(submissions.c.id == submission_id))
    return found


def record_reading(connection: Connection, user: User, action: str, read: ReadItem) -> None:
    access_log.record_submissions_read(connection, user, action, read.form, [read.span], target=read.id)


def _is_reader(connection: Connection, user: User, form: Form) -> bool:
    return access.may_read_submissions(user, policies.get(connection, form.id))


def _find_exported(connection: Connection, form: Form, wanted: SubmissionFilter) -> tuple[int, list[IdSpan]]:
    """Count the submissions that an export will hold, and give the spans of their ids."""
    ids = select(submissions.c.id).where(submissions.c.form_id == form.id, *wanted.conditions)
    summary = ids.with_only_columns(func.count(), func.min(submissions.c.id), func.max(submissions.c.id))
    count, first, last = connection.execute(summary).one()
    if wanted.is_scattered and count <= MAX_LISTED:
        return count, [IdSpan(each, each) for each in connection.scalars(ids)]
    return count, [IdSpan(first, last)] if count else []
