"""The files that were uploaded for the designer's Copilot. They go with their conversation, or if they are not sent."""

from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import Connection, select, update

from formside.chat.conversations import conversations, runs
from formside.chat.designing.change import DESIGNER
from formside.documents import store as documents
from formside.forms import store as forms
from formside.forms.form_uploads import form_uploads
from formside.jobs import scrub
from formside.workflows import document_references

SEND_WITHIN = timedelta(days=1)
_BATCH = 200


def remove(connection: Connection, conversation_ids: Collection[str]) -> None:
    """Delete the files of those of the conversations that are about a design, unless something else refers to them."""
    attached = select(conversations.c.form_id, runs.c.attachments).join_from(runs, conversations)
    attached = attached.where(conversations.c.id.in_(conversation_ids), conversations.c.control == DESIGNER)
    for form_id, ids in connection.execute(attached).all():
        if ids and (form := forms.find_by_id(connection, form_id)):
            uploads = select(form_uploads.c.document_id).filter_by(form_id=form_id)
            uploaded = connection.scalars(uploads.where(form_uploads.c.document_id.in_(ids))).all()
            documents.remove(connection, document_references.find_unreferenced(connection, form, uploaded))
            scrub.enqueue(connection)


def remove_unsent(connection: Connection, moment: datetime) -> bool:
    """Delete a batch of the files that were not sent in time, and say whether any were due."""
    due = select(form_uploads.c.document_id, form_uploads.c.form_id).where(form_uploads.c.send_by < moment)
    rows = connection.execute(due.limit(_BATCH)).all()
    for document_id, form_id in rows:
        connection.execute(update(form_uploads).filter_by(document_id=document_id).values(send_by=None))
        attached = select(runs.c.attachments).join_from(runs, conversations).where(conversations.c.form_id == form_id)
        sent = connection.scalars(attached.where(conversations.c.control == DESIGNER)).all()
        if not any(document_id in each for each in sent) and (form := forms.find_by_id(connection, form_id)):
            documents.remove(connection, document_references.find_unreferenced(connection, form, [document_id]))
            scrub.enqueue(connection)
    return bool(rows)
