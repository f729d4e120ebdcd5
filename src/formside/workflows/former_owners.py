"""Records who owned the submissions and documents of a deleted account, by id, so that erasure finds them."""

from sqlalchemy import Column, Connection, ForeignKeyConstraint, Table, Text, insert, select

from formside.db import metadata, owner_column
from formside.documents.store import documents
from formside.forms.store import forms
from formside.submissions.store import submissions

former_submitters = Table(
    "former_submitters",
    metadata,
    Column("form_id", Text, primary_key=True),
    Column("submission_id", Text, primary_key=True),
    Column("user_id", Text, nullable=False, index=True),
    ForeignKeyConstraint(["form_id", "submission_id"], ["submissions.form_id", "submissions.id"], ondelete="CASCADE"),
)

former_uploaders = Table(
    "former_uploaders",
    metadata,
    owner_column("document_id", "documents.id", primary_key=True),
    Column("user_id", Text, nullable=False, index=True),
)


def record(connection: Connection, user_id: str) -> None:
    """Note what a user owns, just before their account is deleted."""
    submitted = select(*submissions.c["form_id", "id", "user_id"]).filter_by(user_id=user_id)
    uploaded = select(*documents.c["id", "owner"]).filter_by(owner=user_id)
    for table, rows in ((former_submitters, submitted), (former_uploaders, uploaded)):
        connection.execute(insert(table).from_select(table.c.keys(), rows))


def is_known(connection: Connection, workspace: str, user_id: str) -> bool:
    """Whether a deleted account of this workspace has left a submission or a document."""
    submitted = select(forms.c.workspace).join(former_submitters, former_submitters.c.form_id == forms.c.id)
    uploaded = select(documents.c.workspace).join(former_uploaders)
    workspaces = submitted.filter_by(user_id=user_id).union(uploaded.filter_by(user_id=user_id))
    return workspace in connection.scalars(workspaces).all()
