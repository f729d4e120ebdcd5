"""What follows when a submission is sent, decided on, corrected or deleted.

Each function runs in the transaction that causes the event, so nothing is told of a change that was not stored.
"""

from collections.abc import Sequence

from sqlalchemy import Connection

from formside.cases import opening
from formside.forms.store import Form
from formside.submissions.notifications import events as notifications
from formside.submissions.store import StoredSubmission
from formside.submissions.webhooks import deliveries


def announce_revision(connection: Connection, form: Form, stored: StoredSubmission) -> None:
    """Queue what follows from a submission's latest revision."""
    notifications.enqueue_for_revision(connection, form, stored)
    if stored.submission.revision == 1:
        opening.open_or_update(connection, form, stored)
    deliveries.enqueue_revision(connection, form, stored)


def announce_deletion(connection: Connection, form: Form, ids: Sequence[str]) -> None:
    """Queue what follows from deleting these submissions. They are locked, and still there."""
    notifications.enqueue_for_deletion(connection, form, ids)
    opening.delete_emptied(connection, form, ids)
    deliveries.enqueue_deletions(connection, form, ids)
