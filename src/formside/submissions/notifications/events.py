"""Stores a job for each event that someone may be told of, in the transaction that causes the event."""

from collections.abc import Sequence
from typing import NamedTuple, Self

from sqlalchemy import Connection, select

from formside import serialization
from formside.forms import versions
from formside.forms.store import Form
from formside.i18n import N_
from formside.jobs import queue
from formside.jobs.queue import JobKind
from formside.submissions.history import SubmissionEvent
from formside.submissions.store import StoredSubmission, SubmissionState, submissions

WRITE_MAILS = JobKind("notifications.write", N_("Writing the e-mails about a submission"), concurrency=2)


class MailedEvent(NamedTuple):
    """An event, with where it left its submission. It is a job's key, so it holds no value."""

    name: SubmissionEvent
    form_id: str
    version: int
    submission_id: str
    reference: str
    revision: int = 0
    state: SubmissionState = "received"
    step: str | None = None

    @classmethod
    def from_key(cls, key: str) -> Self:
        return serialization.load(key, cls)

    @property
    def key(self) -> str:
        return serialization.encode(self)


def enqueue_for_revision(connection: Connection, form: Form, stored: StoredSubmission) -> None:
    new = stored.submission
    name = new.history[-1].event
    notifications = versions.get_definition(connection, form, new.version).notifications
    if new.state == "inReview" or any(each.on == name for each in notifications):
        event = MailedEvent(name, form.id, new.version, new.id, new.reference, new.revision, new.state, new.step)
        queue.enqueue(connection, WRITE_MAILS, event.key, workspace=form.workspace)


def enqueue_for_deletion(connection: Connection, form: Form, ids: Sequence[str]) -> None:
    going = select(*submissions.c["version", "id", "reference"]).filter_by(form_id=form.id)
    rows = connection.execute(going.where(submissions.c.id.in_(ids))).all()
    definitions = versions.get_definitions(connection, form, {row.version for row in rows})
    for row in rows:
        if any(each.on == "deleted" for each in definitions[row.version].notifications):
            queue.enqueue(connection, WRITE_MAILS, MailedEvent("deleted", form.id, *row).key, workspace=form.workspace)
