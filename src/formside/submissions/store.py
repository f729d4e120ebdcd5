"""Stores and finds submissions. They hold nothing that leads to a conversation."""

import hashlib
import secrets
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import accumulate
from typing import Any, Literal, NamedTuple, Self

from msgspec import structs
from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    Index,
    Integer,
    Row,
    Table,
    Text,
    UniqueConstraint,
    case,
    false,
    func,
    insert,
    select,
    update,
)

from formside import i18n, serialization
from formside.accounts.users import User
from formside.db import (
    Json,
    ResultPage,
    Timestamp,
    for_update,
    insert_missing,
    metadata,
    new_sortable_id,
    now,
    owner_column,
    paginate,
)
from formside.db.paging import PAGE_BYTES, PAGE_SIZE
from formside.db.time_range import parse_time, parse_time_range
from formside.documents import store as documents
from formside.documents.store import Document
from formside.forms.store import Form, forms
from formside.forms.versions import FormAtVersion
from formside.i18n import _
from formside.problems import NotFound
from formside.serialization import JsonStruct
from formside.submissions import history
from formside.submissions.content import OfficeContent, SubmissionContent
from formside.submissions.history import Revision, StoredValues
from formside.submissions.provenance import ProposedValue, ValueEvidence, ValueProvenance

SubmissionState = Literal["received", "inReview", "returned", "approved", "rejected"]

MAX_SEARCH_WORDS = 20
_REFERENCE_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # without the letters that are mistaken for others


class Submission(JsonStruct, frozen=True):
    id: str
    version: int
    time: datetime
    submitter: str | None  # a visitor has no name
    values: StoredValues
    copilot: tuple[ValueProvenance, ...]  # the values that came from it
    hidden: tuple[str, ...] | None  # the paths of the controls that were not asked; 1.0.0 did not store them
    reference: str  # short, to quote
    state: SubmissionState
    step: str | None  # at which it waits, or which sent it back
    revision: int
    history: tuple[Revision, ...]

    @property
    def labels(self) -> dict[str, dict[str, str]]:
        """The labels that its options from a list or a collection had, by control and then by value."""
        return self.values.get("labels", {})

    @property
    def is_corrected(self) -> bool:
        return any(each.event == "corrected" for each in self.history)


class StoredSubmission(NamedTuple):
    """All that is stored of a submission. A reply is one of its views."""

    submission: Submission  # without the controls that are for reviewers
    office: OfficeContent
    user_id: str | None
    language: str | None  # in which it was submitted; 1.0.0 did not store it

    @property
    def for_submitter(self) -> Submission:
        return structs.replace(self.submission, history=tuple(each.for_submitter for each in self.submission.history))

    @property
    def for_staff(self) -> Submission:
        own = self.submission
        values = own.values | {"controls": own.values["controls"] | self.office.values}
        if self.office.labels:
            values["labels"] = {**own.labels, **self.office.labels}
        hidden = None if own.hidden is None else (*own.hidden, *self.office.hidden)
        return structs.replace(own, values=values, hidden=hidden)

    def is_from(self, user: User) -> bool:
        return self.user_id == user.id

    def show_to(self, user: User) -> Submission:
        """Give a user's view. Staff who sent a submission themselves see it as its submitter."""
        return self.for_submitter if self.is_from(user) else self.for_staff


submissions = Table(
    "submissions",
    metadata,
    owner_column("form_id", "forms.id", primary_key=True),
    Column("id", Text, primary_key=True),
    Column("version", Integer, nullable=False),
    Column("time", Timestamp, nullable=False),
    Column("user_id", Text, ForeignKey("users.id", ondelete="SET NULL"), index=True),
    Column("submitter", Text),
    Column("client_id", Text),
    Column("content", Json(StoredValues), nullable=False),
    Column("copilot", Json(tuple[ValueProvenance, ...])),
    Column("words", Text, nullable=False),  # the values in lower case, for the search
    Column("hidden", Json(tuple[str, ...])),
    Column("size", Integer, nullable=False, server_default="0"),  # in bytes, with all its revisions
    Column("reference", Text, nullable=False, server_default=""),
    Column("state", Text, nullable=False, server_default="received"),
    Column("step", Text),
    Column("revision", Integer, nullable=False, server_default="1"),
    Column("changed", Timestamp),  # when the latest revision was made, unless that is the first
    Column("office", Json(OfficeContent)),
    Column("language", Text),  # in which it was submitted
    Column("block_id", Text),  # of the block that holds a copy of its values: see results/blocks.py
    Column("is_packed", Boolean, nullable=False, server_default=false()),  # that copy is of its latest revision
    UniqueConstraint("form_id", "user_id", "client_id"),
    Index(None, "reference", "form_id", unique=True),
    Index(None, "form_id", "state", "id"),
    Index(None, "form_id", "time"),
    Index(None, "form_id", "size"),  # so that adding up the sizes reads no content
    Index(None, "form_id", "block_id", "id"),
    Index(None, "form_id", "is_packed", "size"),
)

files = Table(
    "submitted_files",
    metadata,
    owner_column("document_id", "documents.id", primary_key=True),
    Column("submission_id", Text, primary_key=True, index=True),
    owner_column("form_id", "forms.id", index=True),
    Column("proposed", Json(tuple[ProposedValue, ...])),
    Column("evidence", Json(tuple[ValueEvidence, ...])),  # null until the file has been searched
)


class SubmissionFilter(NamedTuple):
    """Selects submissions for a list, an export or a deletion."""

    search: str = ""  # every word of it must occur
    since: datetime | None = None
    until: datetime | None = None
    state: SubmissionState | None = None
    changed_since: datetime | None = None

    @classmethod
    def parse(
        cls,
        q: str | None,
        since: str | None,
        until: str | None,
        state: str | None = None,
        changed_since: str | None = None,
    ) -> Self:
        return cls(
            (q or "").strip(),
            *parse_time_range((since or "").strip(), (until or "").strip()),
            serialization.parse(state, SubmissionState, "state") if state else None,
            parse_time((changed_since or "").strip(), "changedSince"),
        )

    @property
    def is_scattered(self) -> bool:
        """Whether it can leave out submissions that lie between two that it selects."""
        return bool(self.search or self.state or self.changed_since)

    @property
    def words(self) -> list[str]:
        return self.search.lower().split()[:MAX_SEARCH_WORDS]

    @property
    def conditions(self) -> list[ColumnElement[bool]]:
        return [
            *(_has_word(word) for word in self.words),
            *([submissions.c.time >= self.since] if self.since else []),
            *([submissions.c.time <= self.until] if self.until else []),
            *([submissions.c.state == self.state] if self.state else []),
            *([~is_unchanged_since(self.changed_since)] if self.changed_since else []),
        ]


def find_by_client_id(connection: Connection, form: Form, user: User, client_id: str | None) -> Submission | None:
    """Find the submission that this `clientId` already made."""
    if client_id is None:
        return None
    rows = connection.execute(select(submissions).filter_by(form_id=form.id, user_id=user.id, client_id=client_id))
    return next((each.for_submitter for each in load_rows(connection, rows.all())), None)


def add(
    connection: Connection,
    user: User,
    opened: FormAtVersion,
    content: SubmissionContent,
    client_id: str | None,
    state: SubmissionState,
    step: str | None,
    office: OfficeContent,
) -> StoredSubmission:
    """Insert a submission's rows. Only `workflows.submit` calls this."""
    form, submission_id = opened.form, new_sortable_id()
    row = {"form_id": form.id, "id": submission_id, "version": opened.version, "time": now(), "client_id": client_id}
    row |= {"user_id": user.id, "submitter": user.name or None, "language": i18n.submitter_tag(opened.language)}
    review = {"reference": _make_reference(connection), "state": state, "step": step, "office": office}
    row["size"] = content.size + office.size
    connection.execute(insert(submissions), row | review | _build_content_columns(user.name, content))
    _add_files(connection, form, submission_id, content.document_ids)
    return get(connection, form, submission_id)


def replace_content(connection: Connection, form: Form, submission: Submission, content: SubmissionContent) -> None:
    """Store corrected values. The files of earlier revisions stay with the submission."""
    row = (
        update(submissions).filter_by(form_id=form.id, id=submission.id).values(size=submissions.c.size + content.size)
    )
    connection.execute(row.values(_build_content_columns(submission.submitter or "", content)))
    _add_files(connection, form, submission.id, content.document_ids)


def revise(
    connection: Connection,
    form: Form,
    submission_id: str,
    revision: Revision,
    state: SubmissionState,
    step: str | None,
    office: OfficeContent,
) -> StoredSubmission:
    """Move a submission on to a revision that has been added to its history."""
    changes = {"revision": revision.revision, "changed": revision.time, "state": state, "step": step, "office": office}
    added = case((submissions.c.office == office, 0), else_=office.size) + len((revision.comment or "").encode())
    changes["size"] = submissions.c.size + added
    row = update(submissions).filter_by(form_id=form.id, id=submission_id)
    connection.execute(row.values(**changes, is_packed=False))
    return get(connection, form, submission_id)


def list_page(
    connection: Connection, form: Form, cursor: str | None, wanted: SubmissionFilter, reader: User
) -> ResultPage[Submission]:
    """List a form's submissions, newest first. A page of large ones has fewer."""
    query = select(submissions).where(submissions.c.form_id == form.id, *wanted.conditions)
    page = paginate(
        connection,
        query,
        lambda row: row,
        by=submissions.c.id,
        cursor=cursor,
        descending=True,
        weight=submissions.c.size,
    )
    return ResultPage([each.show_to(reader) for each in load_rows(connection, page.items)], page.next)


def list_by_ids(connection: Connection, form: Form, ids: Sequence[str], reader: User) -> tuple[list[Submission], int]:
    """Load a page of submissions in the order of their ids, and say how many of the ids it has used up.

    A page of large ones has fewer. One that has been deleted is left out.
    """
    of_form, ids = select(submissions).filter_by(form_id=form.id), ids[:PAGE_SIZE]
    listed = of_form.with_only_columns(submissions.c.id, submissions.c.size).where(submissions.c.id.in_(ids))
    sizes = {row.id: row.size for row in connection.execute(listed)}
    ids = ids[: bisect_left(list(accumulate(sizes.get(each, 0) for each in ids)), PAGE_BYTES) + 1]
    rows = connection.execute(of_form.where(submissions.c.id.in_(ids))).all()
    found = {each.submission.id: each.show_to(reader) for each in load_rows(connection, rows)}
    return [found[each] for each in ids if each in found], len(ids)


def hash_revisions(connection: Connection, form: Form) -> str:
    """Give a hash that changes whenever a submission of the form is added, revised or deleted."""
    query = select(submissions.c.id, submissions.c.revision).filter_by(form_id=form.id).order_by(submissions.c.id)
    digest = hashlib.sha256()
    for submission_id, revision in connection.execute(query.execution_options(yield_per=2000)):
        digest.update(f"{submission_id} {revision} ".encode())
    return digest.hexdigest()


def is_unchanged_since(moment: datetime) -> ColumnElement[bool]:
    """Test that a submission's latest revision was made before a moment."""
    return func.coalesce(submissions.c.changed, submissions.c.time) < moment


def count(connection: Connection, form: Form, *only: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).where(submissions.c.form_id == form.id, *only)).scalar_one()


def has_any(connection: Connection, form: Form) -> bool:
    return connection.scalar(select(submissions.c.id).filter_by(form_id=form.id).limit(1)) is not None


def count_by_form(connection: Connection, workspace: str) -> dict[str, int]:
    query = (
        select(forms.c.id, func.count()).join(submissions).where(forms.c.workspace == workspace).group_by(forms.c.id)
    )
    return {form_id: count for form_id, count in connection.execute(query)}  # noqa: C416  (a row is no tuple to mypy)


def count_bytes(connection: Connection, workspace: str) -> int:
    query = select(func.sum(submissions.c.size)).join(forms).where(forms.c.workspace == workspace)
    return connection.scalar(query) or 0


def find(connection: Connection, form: Form, submission_id: str, *, lock: bool = False) -> StoredSubmission | None:
    query = select(submissions).filter_by(form_id=form.id, id=submission_id)
    return next(iter(load_rows(connection, connection.execute(for_update(query) if lock else query).all())), None)


def get(connection: Connection, form: Form, submission_id: str, *, lock: bool = False) -> StoredSubmission:
    if stored := find(connection, form, submission_id, lock=lock):
        return stored
    raise not_found_error()


def not_found_error() -> NotFound:
    return NotFound(_("There is no such submission."))


def get_revision(connection: Connection, form: Form, stored: StoredSubmission, revision: int) -> StoredSubmission:
    """Give a submission with the values that it had at one of its revisions."""
    own = stored.submission
    if not 1 <= revision <= own.revision:
        raise NotFound(_("The submission has no revision %(number)d.", number=revision))
    replaced = history.find_replaced(connection, form.id, own.id, revision)
    if replaced.values:
        own = structs.replace(own, values=replaced.values, hidden=replaced.hidden)
    office = (
        stored.office if replaced.office is None else OfficeContent(values=replaced.office, labels=stored.office.labels)
    )
    return stored._replace(submission=own, office=office)


def list_files(connection: Connection, form: Form, submission: Submission) -> dict[str, Document]:
    ids = connection.scalars(select(files.c.document_id).filter_by(form_id=form.id, submission_id=submission.id))
    return documents.get_metadata(connection, ids.all())


def load_rows(connection: Connection, rows: Sequence[Row[*tuple[Any, ...]]]) -> list[StoredSubmission]:
    """Turn rows of one form's submissions into submissions, each with its history."""
    revised = [row.id for row in rows if row.revision > 1]
    later = history.list_later(connection, rows[0].form_id, revised) if revised else {}
    return [_from_row(row, later.get(row.id, ())) for row in rows]


def _from_row(row: Row[*tuple[Any, ...]], later: Iterable[Revision]) -> StoredSubmission:
    submission = Submission(
        *(row.id, row.version, row.time, row.submitter, row.content, row.copilot or (), row.hidden),
        *(row.reference, row.state, row.step, row.revision, (Revision(1, "created", row.time), *later)),
    )
    return StoredSubmission(submission, row.office or OfficeContent(), row.user_id, row.language)


def _build_content_columns(submitter: str, content: SubmissionContent) -> dict[str, Any]:
    columns = {"content": content.values, "copilot": content.provenance, "hidden": content.hidden}
    return columns | {"words": " ".join([submitter, *content.search_texts]).lower()}


def _add_files(connection: Connection, form: Form, submission_id: str, document_ids: Iterable[str]) -> None:
    rows = [{"document_id": each, "submission_id": submission_id, "form_id": form.id} for each in document_ids]
    insert_missing(connection, files, rows)


def _make_reference(connection: Connection) -> str:
    """Make a reference such as 7KQ4-M2XD. It is random, so it tells nobody how many submissions there are."""
    while True:
        reference = "-".join("".join(secrets.choice(_REFERENCE_ALPHABET) for _digit in range(4)) for _half in range(2))
        if not connection.scalar(select(submissions.c.id).filter_by(reference=reference).limit(1)):
            return reference


def _has_word(word: str) -> ColumnElement[bool]:
    return submissions.c.words.contains(word, autoescape=True) | (submissions.c.reference == word.upper())
