"""The files that were uploaded for the designer's Copilot. They go when their conversation does."""

from collections.abc import Collection

from sqlalchemy import Connection, select

from formside.chat.conversations import conversations, runs
from formside.chat.designing.change import DESIGNER
from formside.documents import store as documents
from formside.forms import store as forms
from formside.forms.form_uploads import form_uploads
from formside.jobs import scrub
from formside.workflows import document_references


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
