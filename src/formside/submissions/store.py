"""Stores and finds submissions. They hold nothing that leads to a conversation."""

import secrets
import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any, NamedTuple, Self

from sqlalchemy import (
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
    func,
    insert,
    select,
)

from formside import serialization
from formside.accounts.users import User
from formside.db import Json, ResultPage, Timestamp, metadata, now, owner_column, paginate
from formside.db.time_range import parse_time_range
from formside.documents import store as documents
from formside.documents.store import Document
from formside.forms.runtime.evaluation import EvaluatedForm
from formside.forms.runtime.form_states import AcceptedProposal
from formside.forms.store import Form, forms
from formside.forms.versions import FormAtVersion
from formside.i18n import _
from formside.problems import NotFound
from formside.serialization import JsonStruct
from formside.submissions.provenance import ValueProvenance, trace_provenance

MAX_SEARCH_WORDS = 20


class Submission(JsonStruct, frozen=True):
    id: str
    version: int
    time: datetime
    submitter: str | None  # a visitor has no name
    values: dict[str, dict[str, Any]]
    copilot: tuple[ValueProvenance, ...]  # the values that came from it
    hidden: tuple[str, ...] | None = None  # the paths of the controls that were not asked; 1.0.0 did not store them


class SubmissionContent(NamedTuple):
    """All that is stored of a form's values."""

    values: dict[str, dict[str, Any]]
    provenance: tuple[ValueProvenance, ...]
    search_texts: list[str]
    document_ids: set[str]
    hidden: tuple[str, ...]
    size: int  # of the values as JSON, in bytes


submissions = Table(
    "submissions",
    metadata,
    owner_column("form_id", "forms.id", primary_key=True),
    Column("id", Text, primary_key=True),  # begins with the time, so it also orders the pages
    Column("version", Integer, nullable=False),
    Column("time", Timestamp, nullable=False),
    Column("user_id", Text, ForeignKey("users.id", ondelete="SET NULL"), index=True),
    Column("submitter", Text),
    Column("client_id", Text),
    Column("content", Json(dict[str, dict[str, Any]]), nullable=False),
    Column("copilot", Json(tuple[ValueProvenance, ...])),
    Column("words", Text, nullable=False),  # the values in lower case, for the search
    Column("hidden", Json(tuple[str, ...])),
    Column("size", Integer, nullable=False, server_default="0"),  # of the content, in bytes
    UniqueConstraint("form_id", "user_id", "client_id"),
    Index(None, "form_id", "time"),
    Index(None, "form_id", "size"),  # so that adding up the sizes reads no content
)

files = Table(
    "submitted_files",
    metadata,
    owner_column("document_id", "documents.id", primary_key=True),
    Column("submission_id", Text, primary_key=True, index=True),
    owner_column("form_id", "forms.id", index=True),
)


class SubmissionFilter(NamedTuple):
    """Selects submissions for a list, an export or a deletion."""

    search: str = ""  # every word of it must occur
    since: datetime | None = None
    until: datetime | None = None

    @classmethod
    def parse(cls, q: str | None, since: str | None, until: str | None) -> Self:
        return cls((q or "").strip(), *parse_time_range((since or "").strip(), (until or "").strip()))

    @property
    def conditions(self) -> list[ColumnElement[bool]]:
        words = self.search.lower().split()[:MAX_SEARCH_WORDS]
        return [
            *(submissions.c.words.contains(word, autoescape=True) for word in words),
            *([submissions.c.time >= self.since] if self.since else []),
            *([submissions.c.time <= self.until] if self.until else []),
        ]


def find_by_client_id(connection: Connection, form: Form, user: User, client_id: str | None) -> Submission | None:
    """Find the submission that this `clientId` already made."""
    if client_id is None:
        return None
    row = connection.execute(
        select(submissions).filter_by(form_id=form.id, user_id=user.id, client_id=client_id)
    ).first()
    return _from_row(row) if row else None


def build_content(evaluated: EvaluatedForm, accepted: Iterable[AcceptedProposal]) -> SubmissionContent:
    values = serialization.to_plain(evaluated.values())
    return SubmissionContent(
        values=values,
        provenance=trace_provenance(evaluated, accepted),
        search_texts=[
            text for control, state in evaluated.visible_inputs() for text in control.list_search_texts(state.value)
        ],
        document_ids={document_id for _path, document_id in evaluated.list_documents()},
        hidden=tuple(_list_hidden(evaluated)),
        size=len(serialization.encode(values).encode()),
    )


def _list_hidden(evaluated: EvaluatedForm) -> Iterator[str]:
    for name in evaluated.definition.value_controls:
        repeat = evaluated.definition.placed[name].repeat
        states = (evaluated.control_state(name, row) for row in (evaluated.rows(repeat) if repeat else [None]))
        yield from (state.path for state in states if not state.visible)


def add(
    connection: Connection, user: User, opened: FormAtVersion, content: SubmissionContent, client_id: str | None
) -> Submission:
    """Insert a submission's rows. Only `workflows.submit` calls this."""
    assert opened.version is not None
    submission = Submission(
        id=f"{time.time_ns() // 1000:014x}{secrets.token_hex(5)}",
        version=opened.version,
        time=now(),
        submitter=user.name or None,
        values=content.values,
        copilot=content.provenance,
        hidden=content.hidden,
    )
    row = {name: getattr(submission, name) for name in ("id", "version", "time", "submitter", "copilot", "hidden")}
    row |= {"form_id": opened.form.id, "user_id": user.id, "client_id": client_id, "content": submission.values}
    row |= {"size": content.size, "words": " ".join([user.name, *content.search_texts]).lower()}
    connection.execute(insert(submissions), row)
    for document_id in content.document_ids:
        connection.execute(
            insert(files).values(document_id=document_id, submission_id=submission.id, form_id=opened.form.id)
        )
    return submission


def list_page(
    connection: Connection, form: Form, cursor: str | None, wanted: SubmissionFilter
) -> ResultPage[Submission]:
    """List a form's submissions, newest first. A page of large ones has fewer."""
    query = select(submissions).where(submissions.c.form_id == form.id, *wanted.conditions)
    return paginate(
        connection, query, _from_row, by=submissions.c.id, cursor=cursor, descending=True, weight=submissions.c.size
    )


def is_unchanged_since(moment: datetime) -> ColumnElement[bool]:
    """Test that a submission's last change was before a moment. Nothing changes one after it is submitted."""
    return submissions.c.time < moment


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


def find(connection: Connection, form: Form, submission_id: str) -> Submission | None:
    row = connection.execute(select(submissions).filter_by(form_id=form.id, id=submission_id)).first()
    return _from_row(row) if row else None


def get(connection: Connection, form: Form, submission_id: str) -> Submission:
    if submission := find(connection, form, submission_id):
        return submission
    raise NotFound(_("There is no such submission."))


def list_files(connection: Connection, form: Form, submission: Submission) -> dict[str, Document]:
    ids = connection.scalars(select(files.c.document_id).filter_by(form_id=form.id, submission_id=submission.id))
    return documents.get_metadata(connection, ids.all())


def _from_row(row: Row[*tuple[Any, ...]]) -> Submission:
    return Submission(row.id, row.version, row.time, row.submitter, row.content, row.copilot or (), row.hidden)
