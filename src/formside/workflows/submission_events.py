"""What follows when a submission is sent, decided on, corrected or deleted.

Each function runs in the transaction that causes the event, so nothing is told of a change that was not stored.
"""

from collections.abc import Sequence

from sqlalchemy import Connection

from formside.forms.store import Form
from formside.submissions.store import StoredSubmission


def announce_revision(connection: Connection, form: Form, stored: StoredSubmission) -> None:
    """Queue what follows from a submission's latest revision."""


def announce_deletion(connection: Connection, form: Form, ids: Sequence[str]) -> None:
    """Queue what follows from deleting these submissions. They are locked, and still there."""
