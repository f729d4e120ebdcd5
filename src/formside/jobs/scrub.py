"""Queues the job that removes traces of deleted data from SQLite's files. `workflows/housekeeping.py` runs it."""

from datetime import timedelta

from sqlalchemy import Connection

from formside.i18n import N_
from formside.jobs import queue
from formside.jobs.queue import JobKind

SCRUB = JobKind("database.scrub", N_("Removing the traces of deleted data"), longest_retry=timedelta(seconds=30))


def enqueue(connection: Connection) -> None:
    """Queue a scrub. Call it in each transaction that deletes personal data: one scrub serves all before it."""
    if connection.dialect.name == "sqlite":  # PostgreSQL's files are not ours to rewrite
        queue.enqueue(connection, SCRUB)
