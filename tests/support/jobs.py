"""Jobs that keep failing, for the screen that shows them."""

from datetime import timedelta

from sqlalchemy import update

from formside.db import now
from formside.documents import store as documents
from formside.documents.file_type import FileType
from formside.documents.service import READ_DOCUMENT, enqueue_reading
from formside.jobs import queue
from support.knowledge import text_pdf

CAUSE = "The server’s disk is full."


def mark_failing(connection, kind, key="", failures=queue.FAILING_AFTER):
    """Returns the job's id. It is not due for an hour."""
    failed = {"failures": failures, "cause": CAUSE, "due": now() + timedelta(hours=1), "worker": None}
    job = update(queue.jobs).filter_by(kind=kind.name, key=key)
    return connection.scalar(job.values(failed).returning(queue.jobs.c.id))


def add_failing_reading(server, user, **options):
    """A retry of it succeeds."""
    content = text_pdf("Umbrellas are lent")
    with server.db.writing() as connection:
        document = documents.add(
            connection, user.workspace, user.id, "diagnosis.pdf", FileType("application/pdf", 1), content
        )
        enqueue_reading(connection, document)
        return mark_failing(connection, READ_DOCUMENT, document.id, **options)
