"""Submitted values. They hold nothing that leads to a conversation."""

import secrets
import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import Column, Connection, ForeignKey, Integer, Row, Table, Text, UniqueConstraint, func, insert, select

from formside import shapes
from formside.accounts import users
from formside.accounts.users import User
from formside.db import Json, Page, Timestamp, metadata, now, owned_by, page_of
from formside.documents import store as documents
from formside.documents.store import Document
from formside.expressions import as_text
from formside.forms.controls import Input, Upload
from formside.forms.credits import Accepted, Credit, credited
from formside.forms.sheet import Sheet
from formside.forms.store import Form, forms
from formside.forms.versions import Opened
from formside.i18n import _
from formside.problems import Fault, NotFound, refuse
from formside.shapes import Shape


class Submission(Shape, frozen=True):
    id: str
    version: int
    time: datetime
    submitter: str | None  # a visitor has no name
    values: dict[str, dict[str, Any]]
    copilot: tuple[Credit, ...]  # the values that came from it


submissions = Table(
    "submissions",
    metadata,
    owned_by("form_id", "forms.id", primary_key=True),
    Column("id", Text, primary_key=True),  # begins with the time, so it also orders the pages
    Column("version", Integer, nullable=False),
    Column("time", Timestamp, nullable=False),
    Column("user_id", Text, ForeignKey("users.id", ondelete="SET NULL"), index=True),
    Column("submitter", Text),
    Column("client_id", Text),
    Column("content", Json(dict[str, dict[str, Any]]), nullable=False),
    Column("copilot", Json(tuple[Credit, ...])),
    Column("words", Text, nullable=False),  # the values in lower case, for the search
    UniqueConstraint("form_id", "user_id", "client_id"),
)

files = Table(
    "submitted_files",
    metadata,
    owned_by("document_id", "documents.id", primary_key=True),
    Column("submission_id", Text, primary_key=True),
    owned_by("form_id", "forms.id", index=True),
)


def earlier(connection: Connection, form: Form, user: User, client_id: str | None) -> Submission | None:
    """The submission that this `clientId` already made. Until the transaction ends, no other can."""
    if client_id is None:
        return None
    users.lock(connection, user)
    row = connection.execute(
        select(submissions).filter_by(form_id=form.id, user_id=user.id, client_id=client_id)
    ).first()
    return _submission(row) if row else None


def faults(connection: Connection, user: User, sheet: Sheet) -> list[Fault]:
    uploads = sheet.uploads()
    owned = documents.described(connection, set(uploads.values()), owner=user)
    missing = (path for path, document_id in uploads.items() if document_id not in owned)
    return sheet.faults() + [Fault(path, _("You have no such document. Upload it again.")) for path in missing]


def add(
    connection: Connection,
    user: User,
    opened: Opened,
    sheet: Sheet,
    client_id: str | None,
    accepted: Iterable[Accepted] = (),
) -> Submission:
    assert opened.version is not None
    refuse(faults(connection, user, sheet))
    submission = Submission(
        id=f"{time.time_ns() // 1000:014x}{secrets.token_hex(5)}",
        version=opened.version,
        time=now(),
        submitter=user.name or None,
        values=shapes.to_plain(sheet.values()),
        copilot=credited(sheet, accepted),
    )
    row = {name: getattr(submission, name) for name in ("id", "version", "time", "submitter", "copilot")}
    row |= {"form_id": opened.form.id, "user_id": user.id, "client_id": client_id, "content": submission.values}
    connection.execute(insert(submissions), row | {"words": " ".join([user.name, *_words(sheet)]).lower()})
    for document_id in set(sheet.uploads().values()):
        connection.execute(
            insert(files).values(document_id=document_id, submission_id=submission.id, form_id=opened.form.id)
        )
    return submission


def page(connection: Connection, form: Form, cursor: str | None, search: str | None = None) -> Page[Submission]:
    """Newest first."""
    words = (submissions.c.words.contains(word, autoescape=True) for word in (search or "").lower().split()[:20])
    query = select(submissions).where(submissions.c.form_id == form.id, *words)
    return page_of(connection, query, _submission, by=submissions.c.id, cursor=cursor, descending=True)


def counts(connection: Connection, workspace: str) -> dict[str, int]:
    query = (
        select(forms.c.id, func.count()).join(submissions).where(forms.c.workspace == workspace).group_by(forms.c.id)
    )
    return {form_id: count for form_id, count in connection.execute(query)}  # noqa: C416  (a row is no tuple to mypy)


def get(connection: Connection, form: Form, submission_id: str) -> Submission:
    if row := connection.execute(select(submissions).filter_by(form_id=form.id, id=submission_id)).first():
        return _submission(row)
    raise NotFound(_("There is no such submission."))


def files_of(connection: Connection, form: Form, submission: Submission) -> dict[str, Document]:
    ids = connection.scalars(select(files.c.document_id).filter_by(form_id=form.id, submission_id=submission.id))
    return documents.described(connection, ids.all())


def remove_files(connection: Connection, form: Form) -> None:
    """Delete the documents that were submitted to this form and to no other."""
    here, elsewhere = (
        select(files.c.document_id).where(test) for test in (files.c.form_id == form.id, files.c.form_id != form.id)
    )
    documents.remove(connection, here.except_(elsewhere))


def holds_file(connection: Connection, workspace: str, document_id: str) -> bool:
    submitted = select(files).join(forms).where(files.c.document_id == document_id, forms.c.workspace == workspace)
    return connection.execute(submitted).first() is not None


def _words(sheet: Sheet) -> Iterator[str]:
    for cell in sheet.cells():
        if isinstance(control := cell.placed.control, Input) and not isinstance(control, Upload):
            yield from dict.fromkeys([as_text(cell.value), control.display(cell.value)])


def _submission(row: Row[*tuple[Any, ...]]) -> Submission:
    return Submission(row.id, row.version, row.time, row.submitter, row.content, row.copilot or ())
