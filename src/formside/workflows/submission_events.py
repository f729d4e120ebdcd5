"""What follows from each thing that happens to a submission, in the same transaction."""

from sqlalchemy import Connection

from formside.forms.store import Form
from formside.submissions.history import RevisionEvent
from formside.submissions.store import StoredSubmission


def announce(connection: Connection, event: RevisionEvent, form: Form, stored: StoredSubmission) -> None:
    """Queue all that an event causes. `stored` is the submission after it."""
