"""The submissions that wait for a reviewer, and those on which they have decided."""

from typing import Any, Literal, NamedTuple

from msgspec import structs
from sqlalchemy import ColumnElement, Connection, Row, Select, exists, func, select

from formside.accounts.users import User
from formside.db import ResultPage, paginate
from formside.db.paging import PAGE_SIZE
from formside.forms import reviewers
from formside.forms.reviewers import step_groups
from formside.forms.store import forms
from formside.submissions import store
from formside.submissions.history import revisions
from formside.submissions.store import MAX_SEARCH_WORDS, Submission, submissions

InboxFolder = Literal["waiting", "returned", "decided"]

MAX_COUNTED = 999  # every page of a reviewer counts, so a long queue must not slow them all


class InboxItem(Submission, frozen=True, kw_only=True):
    form: str  # its key
    form_title: str


class InboxFilter(NamedTuple):
    folder: InboxFolder = "waiting"
    search: str = ""  # every word of it must occur
    page_size: int = PAGE_SIZE


def list_page(connection: Connection, user: User, cursor: str | None, wanted: InboxFilter) -> ResultPage[InboxItem]:
    """List what waits, oldest first, or what the user has decided on, newest first."""

    def build_item(row: Row[*tuple[Any, ...]]) -> InboxItem:
        (stored,) = store.load_rows(connection, [row])
        return InboxItem(**structs.asdict(stored.for_staff), form=row.key, form_title=row.title)

    return paginate(
        connection,
        _select(user, wanted, submissions, forms.c.key, forms.c.title),
        build_item,
        by=submissions.c.id,
        cursor=cursor,
        descending=wanted.folder == "decided",
        size=wanted.page_size,
        weight=submissions.c.size,
    )


def count_waiting(connection: Connection, user: User) -> int | None:
    """Count what waits for a user, to one more than `MAX_COUNTED`. Gives None if they review nothing."""
    if not connection.scalar(_select_reviewed_forms(user).limit(1)):
        return None
    waiting = _select(user, InboxFilter(), submissions.c.id).limit(MAX_COUNTED + 1)
    return connection.execute(select(func.count()).select_from(waiting.subquery())).scalar_one()


def find_next(connection: Connection, user: User, after: str, search: str) -> tuple[str, str] | None:
    """Find the form's key and the id of the submission that waits after this one. After the last comes the first."""
    waiting = _select(user, InboxFilter(search=search), forms.c.key, submissions.c.id)
    row = connection.execute(waiting.order_by(submissions.c.id <= after, submissions.c.id).limit(1)).first()
    return (row.key, row.id) if row else None


def _select(user: User, wanted: InboxFilter, *columns: Any) -> Select[*tuple[Any, ...]]:
    is_returned = submissions.c.state == "returned"
    match wanted.folder:
        case "waiting":
            in_folder = _waits_for(user)
        case "returned":
            in_folder = _was_decided_by(user) & is_returned
        case "decided":
            in_folder = _was_decided_by(user) & ~is_returned & ~_waits_for(user)
    words = map(_has_word, wanted.search.lower().split()[:MAX_SEARCH_WORDS])
    of_own_forms = submissions.c.form_id.in_(_select_reviewed_forms(user))
    return select(*columns).select_from(submissions.join(forms)).where(of_own_forms, in_folder, *words)


def _select_reviewed_forms(user: User) -> Select[str]:
    groups = reviewers.get_reviewing_groups(user)
    named = select(step_groups.c.form_id).join(forms).where(step_groups.c.group_key.in_(groups))
    return named.where(forms.c.workspace == user.workspace).correlate(None)


def _waits_for(user: User) -> ColumnElement[bool]:
    is_anothers = submissions.c.user_id.is_distinct_from(user.id)
    return (submissions.c.state == "inReview") & _takes(user, submissions.c.step) & is_anothers


def _was_decided_by(user: User) -> ColumnElement[bool]:
    """Test that a user has decided on a submission at a step that they still take, as `review.is_reviewer` does."""
    decided = select(revisions.c.submission_id).where(revisions.c.reviewer_id == user.id).correlate(None)
    return submissions.c.id.in_(decided) & exists().where(
        revisions.c.form_id == submissions.c.form_id,
        revisions.c.submission_id == submissions.c.id,
        revisions.c.reviewer_id == user.id,
        _takes(user, revisions.c.step),
    )


def _takes(user: User, step: ColumnElement[str]) -> ColumnElement[bool]:
    groups = exists().where(
        step_groups.c.form_id == submissions.c.form_id,
        step_groups.c.version == submissions.c.version,
        step_groups.c.step == step,
        step_groups.c.group_key.in_(reviewers.get_reviewing_groups(user)),
    )
    return groups.correlate_except(step_groups)


def _has_word(word: str) -> ColumnElement[bool]:
    in_values = submissions.c.words.contains(word, autoescape=True)
    in_reference = submissions.c.reference.contains(word.upper(), autoescape=True)
    return in_values | in_reference | forms.c.title.icontains(word, autoescape=True)
