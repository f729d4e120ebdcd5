"""Opens a case for a submission or adds it to one, and deletes a case with its last submission."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, func, insert, select

from formside.cases import store, submitted
from formside.cases.store import Case, cases
from formside.cases.submitted import links
from formside.db import for_update, new_id
from formside.forms import versions
from formside.forms.store import Form
from formside.submissions.store import StoredSubmission

MAX_SUBMISSIONS = 100  # of one case; the next opens a new one


def open_or_update(connection: Connection, form: Form, stored: StoredSubmission) -> None:
    """Give a new submission its case, if its form asks for one."""
    submission = stored.submission
    definition = versions.get_definition(connection, form, submission.version)
    if not (rule := definition.case):
        return
    named = str(submission.values["controls"].get(rule.updates or "") or "").strip().upper()
    if not (case_id := named and _find_open_to(connection, form.workspace, named, stored.user_id)):
        title = f"{definition.title[:190]} {submission.reference}"
        case = Case(title=title, process=rule.process, id=(case_id := new_id()), key=submission.reference)
        store.write(connection, form.workspace, case)
    connection.execute(insert(links).values(form_id=form.id, submission_id=submission.id, case_id=case_id))


def delete_emptied(connection: Connection, form: Form, submission_ids: Sequence[str]) -> None:
    """Take submissions out of their cases, and delete each case that has no other."""
    leaving = links.c.form_id == form.id, links.c.submission_id.in_(submission_ids)
    affected = select(cases.c.id).where(cases.c.id.in_(select(links.c.case_id).where(*leaving))).order_by(cases.c.id)
    if case_ids := connection.scalars(for_update(affected)).all():
        connection.execute(delete(links).where(*leaving))
        connection.execute(delete(cases).where(cases.c.id.in_(case_ids), ~submitted.is_submitted(cases.c.id)))


def _find_open_to(connection: Connection, workspace: str, ref: str, user_id: str | None) -> str | None:
    """Find and lock the case of this ref, if this user opened it and it has room."""
    size = select(func.count()).where(links.c.case_id == cases.c.id).scalar_subquery()
    query = select(cases.c.id).filter_by(workspace=workspace, key=ref)
    query = query.where(cases.c.id.in_(submitted.select_case_ids_of(user_id)), size < MAX_SUBMISSIONS)
    found: str | None = connection.scalar(for_update(query))
    return found
