"""Asks for the traces of deleted data to be taken out of the data folder. `workflows/housekeeping.py` does it."""

from datetime import timedelta

from sqlalchemy import Connection

from formside.i18n import N_
from formside.jobs import queue
from formside.jobs.queue import JobKind

SCRUB = JobKind("database.scrub", N_("Removing the traces of deleted data"), longest_retry=timedelta(seconds=30))


def enqueue(connection: Connection) -> None:
    """Call this in each transaction that deletes personal data. One scrub serves all deletions made before it."""
    if connection.dialect.name == "sqlite":  # PostgreSQL's files are not ours to rewrite
        queue.enqueue(connection, SCRUB)
