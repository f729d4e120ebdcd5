"""The submissions that wait for a reviewer, and the steps at which nobody can take them."""

from typing import Any, NamedTuple

from msgspec import structs
from sqlalchemy import ColumnElement, Connection, Row, exists, func, select

from formside.accounts.users import User, memberships, users
from formside.db import ResultPage, paginate
from formside.forms import reviewers
from formside.forms.reviewers import step_groups
from formside.forms.store import forms
from formside.submissions import store
from formside.submissions.store import Submission, submissions

_AT_ITS_STEP = (
    (step_groups.c.form_id == submissions.c.form_id)
    & (step_groups.c.version == submissions.c.version)
    & (step_groups.c.step == submissions.c.step)
)


class InboxItem(Submission, frozen=True, kw_only=True):
    form: str  # its key
    form_title: str


class StuckStep(NamedTuple):
    """A step at which submissions wait that nobody can decide on."""

    form: str  # its key
    form_title: str
    step: str
    waiting: int


def waits_for(user: User) -> ColumnElement[bool]:
    """Test that this user can decide on a submission now. The query must join `forms`."""
    takes_step = exists().where(_AT_ITS_STEP, step_groups.c.group_key.in_(reviewers.get_reviewing_groups(user)))
    return _is_in_review(user.workspace) & takes_step & submissions.c.user_id.is_distinct_from(user.id)


def list_page(connection: Connection, user: User, cursor: str | None) -> ResultPage[InboxItem]:
    """List what waits for a user, oldest first."""

    def build_item(row: Row[*tuple[Any, ...]]) -> InboxItem:
        (stored,) = store.load_rows(connection, [row])
        return InboxItem(**structs.asdict(stored.for_staff), form=row.key, form_title=row.title)

    query = select(submissions, forms.c.key, forms.c.title).join(forms).where(waits_for(user))
    return paginate(connection, query, build_item, by=submissions.c.id, cursor=cursor, weight=submissions.c.size)


def count(connection: Connection, user: User) -> int:
    query = select(func.count()).select_from(submissions.join(forms)).where(waits_for(user))
    return connection.execute(query).scalar_one()


def list_stuck_steps(connection: Connection, workspace: str) -> list[StuckStep]:
    """List the steps whose groups have no enabled member, or none but the submitter."""
    someone_can = exists().where(
        _AT_ITS_STEP,
        memberships.c.workspace == workspace,
        memberships.c.group_key == step_groups.c.group_key,
        users.c.id == memberships.c.user_id,
        users.c.enabled,
        users.c.id.is_distinct_from(submissions.c.user_id),
    )
    place = forms.c.key, forms.c.title, submissions.c.step
    query = select(*place, func.count()).join_from(submissions, forms).where(_is_in_review(workspace), ~someone_can)
    return [StuckStep(*row) for row in connection.execute(query.group_by(*place).order_by(*place))]


def _is_in_review(workspace: str) -> ColumnElement[bool]:
    return (forms.c.workspace == workspace) & (submissions.c.state == "inReview")
