"""Undo and redo. A draft is a position in a form's list of revisions, so they only move that position."""

from sqlalchemy import Connection, func, select, update

from formside.db import now
from formside.forms import store
from formside.forms.store import Form, revisions


def get_undo_range(connection: Connection, form: Form) -> range:
    """Give the positions that undo and redo can reach."""
    span = select(func.min(revisions.c.position), func.max(revisions.c.position)).where(revisions.c.form_id == form.id)
    first, last = connection.execute(span).one()
    return range(first, last + 1)


def undo_redo(connection: Connection, form: Form, steps: int) -> Form:
    """Undo (-1) or redo (1) one revision. At either end of the history, nothing changes."""
    if form.position + steps not in get_undo_range(connection, form):
        return form
    connection.execute(
        update(revisions).where(revisions.c.form_id == form.id, revisions.c.topic.is_not(None)).values(topic=None)
    )
    form = store.change(connection, form, position=form.position + steps)
    return store.change(connection, form, title=store.get_draft(connection, form).title, updated=now())
