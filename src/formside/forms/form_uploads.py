"""The form that each document was uploaded in, so that deleting the form can delete it too."""

from datetime import datetime

from sqlalchemy import Column, Connection, Table, insert

from formside.accounts.users import User
from formside.db import Timestamp, metadata, owner_column
from formside.documents.store import Document
from formside.forms import store

form_uploads = Table(
    "form_uploads",
    metadata,
    owner_column("document_id", "documents.id", primary_key=True),
    owner_column("form_id", "forms.id", index=True),
    Column("send_by", Timestamp, index=True),  # a file for the designer's Copilot is deleted if it is not sent by then
)


def record(
    connection: Connection, user: User, document: Document, key: str | None, send_by: datetime | None = None
) -> None:
    """Note the form of an upload: the only one that its user may use, or else the one with this key."""
    form = store.find(connection, user.workspace, key) if key else None
    if form_id := user.only_form or (form and form.id):
        connection.execute(insert(form_uploads).values(document_id=document.id, form_id=form_id, send_by=send_by))
