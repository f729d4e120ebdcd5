"""The job that puts an event's mails in the outbox, and the PDF copy that is made as one of them is sent."""

from collections.abc import Sequence
from functools import partial

from sqlalchemy import Connection

from formside.db import Database
from formside.documents.service import DocumentService
from formside.forms import store as forms
from formside.jobs.queue import Job
from formside.jobs.worker import JobWorker
from formside.mail import outbox
from formside.mail.outbox import Mail, NewMail
from formside.submissions import pdf_copy, store
from formside.submissions.notifications import planning
from formside.submissions.notifications.events import WRITE_MAILS, MailedEvent
from formside.vault import Vault


def register_job(worker: JobWorker, db: Database, vault: Vault) -> None:
    worker.register(WRITE_MAILS, partial(_write_mails, db, vault))


async def make_attachment(db: Database, document_service: DocumentService, mail: Mail) -> bytes | None:
    assert mail.attachment
    form, stored = await db.read(planning.load_at_event, MailedEvent.from_key(mail.attachment.source))
    if not (form and stored):
        return None
    return (await pdf_copy.render(db, document_service, form, stored, for_staff=mail.is_for_staff)).content


async def _write_mails(db: Database, vault: Vault, job: Job) -> None:
    event = MailedEvent.from_key(job.key)
    if planned := await db.compute(planning.plan_mails, vault, event):
        await db.write(_queue_once, event, planned)


def _queue_once(connection: Connection, event: MailedEvent, planned: Sequence[NewMail]) -> None:
    """Queue all of an event's mails or none. The lock makes two runs of the job take turns."""
    if not (form := forms.find_by_id(connection, event.form_id, lock=event.name == "deleted")):
        return
    is_due = event.name == "deleted" or store.find(connection, form, event.submission_id, lock=True)
    if is_due and not outbox.has_origin(connection, event.key):
        for mail in planned:
            outbox.queue_mail(connection, mail)
