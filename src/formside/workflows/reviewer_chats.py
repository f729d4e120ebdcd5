"""Ends the chats that reviewers have had about submissions, when those are deleted."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, select

from formside.audit import links, log, text_erasure
from formside.chat.conversations import conversations
from formside.chat.run import store as runs
from formside.db import for_update
from formside.forms.store import Form


def erase_about(connection: Connection, form: Form, submission_ids: Sequence[str]) -> None:
    """Delete these chats, and erase their texts in the audit log, also of those that were cleared."""
    about = conversations.c.form_id == form.id, conversations.c.submission_id.in_(submission_ids)
    if ids := connection.scalars(for_update(select(conversations.c.id).where(*about).order_by("id"))).all():
        for conversation_id in ids:
            runs.cancel_all(connection, id=conversation_id)  # which writes its last entry
        connection.execute(delete(conversations).where(*about))

    audited = links.select_references(form.workspace, "review", *submission_ids)
    if not connection.scalar(audited.limit(1)):
        return
    log.get_head(connection, form.workspace, lock=True)
    entries = log.entries.c
    with_text = select(entries.sequence).filter_by(workspace=form.workspace).where(entries.salt.is_not(None))
    if sequences := sorted(connection.scalars(with_text.where(entries.reference.in_(audited)))):
        facts = {"action": "chats.erased", "form": form.key, "counts": {"auditEntries": len(sequences)}}
        text_erasure.erase(connection, form.workspace, sequences, **facts)
    links.remove(connection, form.workspace, audited)
