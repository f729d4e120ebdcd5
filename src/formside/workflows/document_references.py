"""Finds what still refers to a document, so that a deletion leaves the files that something else needs."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Text, and_, or_, select, type_coerce, union

from formside.accounts.tokens import tokens
from formside.accounts.users import users
from formside.chat.conversations import conversations, runs
from formside.db import now
from formside.documents.store import ID_PATTERN, documents
from formside.forms.blocks import blocks
from formside.forms.form_uploads import form_uploads
from formside.forms.globals import globals_
from formside.forms.runtime.form_states import form_states
from formside.forms.store import Form, forms, revisions
from formside.forms.versions import versions
from formside.search.tables import records
from formside.submissions.store import files


def find_unreferenced(
    connection: Connection, form: Form, among: Collection[str], *, ignoring: Collection[str] = ()
) -> set[str]:
    """Find which of a form's documents nothing refers to, apart from the submissions with the ids in `ignoring`.

    The form's own chats do not count, or no file that a Copilot has read would ever go with its submission.
    """
    if not among:
        return set()
    submitted = connection.execute(select(files).where(files.c.document_id.in_(among)))
    collected = connection.scalars(select(records.c.document_id).where(records.c.document_id.in_(among)))
    unreferenced = set(among).difference(
        (row.document_id for row in submitted if row.submission_id not in ignoring), collected
    )
    for query in _select_referring_json(form, among):
        for text in connection.scalars(query):
            unreferenced.difference_update(ID_PATTERN.findall(text))
    return unreferenced


def list_uploads(connection: Connection, form: Form) -> list[str]:
    """List the documents that were uploaded in a form, or that their owners put into it or attached in its chats."""
    visitors = select(users.c.id).filter_by(workspace=form.workspace, only_form=form.id)
    uploaded = union(
        select(form_uploads.c.document_id).filter_by(form_id=form.id),
        select(files.c.document_id).filter_by(form_id=form.id),
        select(documents.c.id).where(documents.c.owner.in_(visitors)),
    )
    found = set(connection.scalars(uploaded))
    entered = _select_texts(form_states.c.filling).add_columns(form_states.c.user_id).filter_by(form_id=form.id)
    attached = _select_texts(runs.c.attachments).add_columns(conversations.c.user_id).join_from(runs, conversations)
    for text, user_id in connection.execute(entered.union(attached.where(conversations.c.form_id == form.id))).all():
        own = select(documents.c.id).filter_by(owner=user_id)  # anyone can type the id of another's document
        found.update(connection.scalars(own.where(documents.c.id.in_(ID_PATTERN.findall(text)))))
    return sorted(found)


def _select_referring_json(form: Form, among: Collection[str]) -> Iterator[Select[str]]:
    """Select the stored JSON in which the id of one of these documents may stand."""
    in_workspace = forms.c.workspace == form.workspace
    is_draft = and_(revisions.c.form_id == forms.c.id, revisions.c.position == forms.c.position)
    yield _select_texts(revisions.c.definition).join_from(revisions, forms, is_draft).where(in_workspace)
    yield _select_texts(versions.c.definition).join_from(versions, forms).where(in_workspace)
    yield _select_texts(globals_.c.stored).where(globals_.c.workspace == form.workspace)
    yield _select_texts(blocks.c.section).where(blocks.c.workspace == form.workspace)
    yield _select_texts(tokens.c.claims).where(tokens.c.expires > now())

    owners = select(documents.c.owner).where(documents.c.id.in_(among))
    yield _select_texts(form_states.c.filling).where(form_states.c.user_id.in_(owners))
    elsewhere = or_(conversations.c.form_id.is_(None), conversations.c.form_id != form.id)
    for column in (conversations.c.first_values, runs.c.attachments):
        chats = _select_texts(column).select_from(conversations.outerjoin(runs))
        yield chats.where(conversations.c.user_id.in_(owners), elsewhere).distinct()


def _select_texts(column: ColumnElement[Any]) -> Select[str]:
    text = type_coerce(column, Text)
    return select(text).where(text.contains("doc_", autoescape=True))
