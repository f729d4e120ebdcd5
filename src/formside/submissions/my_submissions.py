"""The submissions that one user has sent, over all forms."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from formside.accounts.users import User
from formside.db import ResultPage, paginate
from formside.forms.store import forms
from formside.submissions.store import SubmissionState, submissions


class SentSubmission(NamedTuple):
    form: str
    form_title: str
    id: str
    reference: str
    state: SubmissionState
    time: datetime


def list_page(
    connection: Connection, user: User, cursor: str | None, *, only_returned: bool = False
) -> ResultPage[SentSubmission]:
    """List a user's own submissions, newest first."""
    query = select(forms.c.key, forms.c.title, *submissions.c["id", "reference", "state", "time"])
    query = query.join_from(submissions, forms).where(submissions.c.user_id == user.id)
    if only_returned:
        query = query.where(submissions.c.state == "returned")
    return paginate(connection, query, SentSubmission._make, by=submissions.c.id, cursor=cursor, descending=True)


def count_returned(connection: Connection, user: User) -> int:
    query = select(func.count()).select_from(submissions).filter_by(user_id=user.id, state="returned")
    return connection.execute(query).scalar_one()
