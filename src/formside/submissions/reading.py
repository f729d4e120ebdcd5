"""Whether a user may read a submission, and the `access` entry of each reading. Routes read submissions only here."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import Connection, func, select

from formside import lazy_import
from formside.accounts.users import User
from formside.audit import access_log
from formside.audit.readings import IdSpan, ReadItem
from formside.db import Database, ResultPage
from formside.db.paging import PAGE_SIZE
from formside.forms import access, versions
from formside.forms import store as form_store
from formside.forms.store import Form, forms
from formside.problems import Forbidden, NotFound
from formside.submissions import inbox, review, store
from formside.submissions.inbox import InboxFilter, InboxItem
from formside.submissions.results.columns import ResultColumn, ResultColumns
from formside.submissions.results.query import Parameters, ResultQuery, parse_query
from formside.submissions.store import StoredSubmission, Submission, SubmissionFilter, files, submissions

if TYPE_CHECKING:  # these need numpy
    from formside.submissions.results.selection import CountedPage, SelectedIds
    from formside.submissions.results.summary import FormSummary

_SELECTION = "formside.submissions.results.selection"
MAX_LISTED = 1000  # of a filtered export's submissions; beyond that, its entry covers all from the first to the last


class SubmissionExport(NamedTuple):
    query: ResultQuery
    ids: "SelectedIds | None"  # in order, if the query filters or sorts by values
    first_cursor: str  # begins at the first submission that the export's entry covers

    def read_page(self, connection: Connection, cursor: str) -> ResultPage[Submission]:
        form, reader = self.query.form, self.query.reader
        if self.ids is None:
            return store.list_page(connection, form, cursor, self.query.wanted, reader)
        start = int(cursor)
        items, used = store.list_by_ids(connection, form, self.ids[start : start + PAGE_SIZE], reader)
        return ResultPage(items, str(start + used) if start + used < len(self.ids) else None)


async def open_submission(db: Database, user: User, key: str, submission_id: str) -> tuple[Form, StoredSubmission]:
    """Load a submission for its submitter, a reviewer or a reader. Any reading but the submitter's is recorded."""
    form, stored = await db.read(get_readable, user, key, submission_id)
    if not stored.is_from(user) or await db.read(access.is_reader, user, form):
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
    if read := [ReadItem(each.form, each.id) for each in page.items]:
        await db.write(access_log.record_each_read, user, action, read)
    return page


async def open_results(
    db: Database, user: User, key: str, wanted: SubmissionFilter, parameters: Parameters
) -> ResultQuery:
    """Read what an address asks for, if this user may read the form's submissions."""

    def load(connection: Connection) -> ResultQuery:
        form = access.get_for_reading_submissions(connection, user, key)
        definitions = versions.get_definitions(connection, form, range(1, (form.version or 0) + 1))
        return parse_query(form, user, ResultColumns(definitions), wanted, parameters)

    query = await db.read(load)
    if labelled := [each for each in query.columns.by_key.values() if each.keeps_labels]:
        table = await lazy_import.import_in_thread("formside.submissions.results.table")
        await db.compute(table.add_kept_labels, query.form, user, labelled)
    return query


async def list_submissions(db: Database, query: ResultQuery, cursor: str | None) -> ResultPage[Submission]:
    if query.needs_values:
        return (await list_and_count(db, query, cursor)).page
    page = await db.read(store.list_page, query.form, cursor, query.wanted, query.reader)
    await _record_list(db, query, page)
    return page


async def list_and_count(db: Database, query: ResultQuery, cursor: str | None) -> "CountedPage":
    selection = await lazy_import.import_in_thread(_SELECTION)
    counted: CountedPage = await db.compute(selection.list_page, query, cursor)
    await _record_list(db, query, counted.page)
    return counted


async def list_ids(db: Database, query: ResultQuery) -> set[str]:
    """List the ids of all the submissions that a query selects. It is recorded as a search that showed none."""
    ids = await _select_ids(db, query)
    await db.write(access_log.record_submissions_read, query.reader, "submissions.searched", query.form.key, ())
    return set(ids[:])


async def summarize(db: Database, query: ResultQuery, questions: Sequence[ResultColumn]) -> "FormSummary":
    module = await lazy_import.import_in_thread("formside.submissions.results.summary")
    summary: FormSummary = await db.compute(module.summarize, query, questions)
    spans, key = _list_spans(query, summary.ids), query.form.key
    action = "submissions.summarized"
    await db.write(access_log.record_submissions_read, query.reader, action, key, spans, count=len(summary.ids))
    return summary


async def begin_export(db: Database, query: ResultQuery) -> SubmissionExport:
    ids = await _select_ids(db, query) if query.needs_values else None
    if ids is None:
        count, spans = await db.read(_find_exported, query.form, query.wanted)
    else:
        count, spans = len(ids), _list_spans(query, ids)
    await db.write(
        access_log.record_submissions_read, query.reader, "submissions.exported", query.form.key, spans, count=count
    )
    return SubmissionExport(query, ids, max((span.last for span in spans), default="") + "0" if ids is None else "0")


def find_readable_by_file(connection: Connection, user: User, document_id: str) -> ReadItem | None:
    """Find a submission that holds this document, and that this user may read."""
    holders = select(forms.c.key, files.c.submission_id).join_from(files, forms)
    holders = holders.where(files.c.document_id == document_id, forms.c.workspace == user.workspace)
    for key, submission_id in connection.execute(holders.order_by(files.c.submission_id)).all():
        form = form_store.get(connection, user.workspace, key)
        stored = store.find(connection, form, submission_id)
        if stored and (access.is_reader(connection, user, form) or review.is_reviewer(connection, user, form, stored)):
            return ReadItem(key, submission_id)
    return None


def find_form_key(connection: Connection, workspace: str, submission_id: str) -> str | None:
    of_workspace = select(forms.c.key).join(submissions).where(forms.c.workspace == workspace)
    found: str | None = connection.scalar(of_workspace.where(submissions.c.id == submission_id))
    return found


def record_reading(connection: Connection, user: User, action: str, read: ReadItem) -> None:
    access_log.record_submissions_read(connection, user, action, read.form, [read.span], target=read.id)


async def _select_ids(db: Database, query: ResultQuery) -> "SelectedIds":
    selection = await lazy_import.import_in_thread(_SELECTION)
    ids: SelectedIds = await db.compute(selection.select_ids, query)
    return ids


async def _record_list(db: Database, query: ResultQuery, page: ResultPage[Submission]) -> None:
    ids = [each.id for each in page.items]
    spans = [IdSpan(each, each) for each in ids] if query.is_scattered or not ids else [IdSpan(ids[-1], ids[0])]
    action = "submissions.searched" if query.wanted.search or query.value_filters else "submissions.listed"
    await db.write(access_log.record_submissions_read, query.reader, action, query.form.key, spans, count=len(ids))


def _list_spans(query: ResultQuery, ids: "SelectedIds") -> list[IdSpan]:
    if not ids or (query.is_scattered and len(ids) <= MAX_LISTED):
        return [IdSpan(each, each) for each in ids[:]]
    return [IdSpan(ids.oldest, ids.newest)]


def _find_exported(connection: Connection, form: Form, wanted: SubmissionFilter) -> tuple[int, list[IdSpan]]:
    """Count the submissions that an export will hold, and give the spans of their ids."""
    ids = select(submissions.c.id).where(submissions.c.form_id == form.id, *wanted.conditions)
    summary = ids.with_only_columns(func.count(), func.min(submissions.c.id), func.max(submissions.c.id))
    count, first, last = connection.execute(summary).one()
    if wanted.is_scattered and count <= MAX_LISTED:
        return count, [IdSpan(each, each) for each in connection.scalars(ids)]
    return count, [IdSpan(first, last)] if count else []
