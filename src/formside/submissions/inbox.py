"""The submissions that wait for a reviewer."""

from typing import Any

from msgspec import structs
from sqlalchemy import ColumnElement, Connection, Row, exists, select

from formside.accounts.users import User
from formside.db import ResultPage, paginate
from formside.forms import reviewers
from formside.forms.reviewers import step_groups
from formside.forms.store import forms
from formside.submissions import store
from formside.submissions.store import Submission, submissions


class InboxItem(Submission, frozen=True, kw_only=True):
    form: str  # its key
    form_title: str


def list_page(connection: Connection, user: User, cursor: str | None) -> ResultPage[InboxItem]:
    """List what waits for a user, oldest first."""

    def build_item(row: Row[*tuple[Any, ...]]) -> InboxItem:
        (stored,) = store.load_rows(connection, [row])
        return InboxItem(**structs.asdict(stored.for_staff), form=row.key, form_title=row.title)

    query = select(submissions, forms.c.key, forms.c.title).join(forms).where(_waits_for(user))
    return paginate(connection, query, build_item, by=submissions.c.id, cursor=cursor, weight=submissions.c.size)


def _waits_for(user: User) -> ColumnElement[bool]:
    takes_step = exists().where(
        step_groups.c.form_id == submissions.c.form_id,
        step_groups.c.version == submissions.c.version,
        step_groups.c.step == submissions.c.step,
        step_groups.c.group_key.in_(reviewers.get_reviewing_groups(user)),
    )
    is_in_review = (forms.c.workspace == user.workspace) & (submissions.c.state == "inReview")
    return is_in_review & takes_step & submissions.c.user_id.is_distinct_from(user.id)
