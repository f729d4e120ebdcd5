"""An index from a submission or a conversation to the `access` entries that say who read it.

It holds only ids and references, so it outlives both retention and what was read. A submission's id begins with its
time, so a list or an export is one span of ids, and not a row for each.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import BigInteger, Column, ColumnElement, Connection, Index, Select, Table, Text, and_, func, select

from formside.audit.log import entries
from formside.db import insert_missing, metadata, workspace_column

CONVERSATIONS = ""  # in the place of a form's key
MAX_READERS = 100


class IdSpan(NamedTuple):
    """What was read, with both ends included."""

    first: str
    last: str


class ReadItem(NamedTuple):
    """A submission by its form's key and its id, or a conversation by its reference."""

    form: str
    id: str

    @property
    def span(self) -> IdSpan:
        return IdSpan(self.id, self.id)


class Reading(NamedTuple):
    """One way in which one person has read something."""

    actor: str
    action: str
    times: int
    latest: datetime


readings = Table(
    "audit_readings",
    metadata,
    workspace_column(primary_key=True),
    Column("sequence", BigInteger, primary_key=True),
    Column("first_id", Text, primary_key=True),
    Column("last_id", Text, nullable=False),
    Column("form", Text, nullable=False),
    Column("actor", Text, nullable=False),
    Column("action", Text, nullable=False),
    Index(None, "workspace", "form", "last_id"),
)


def add(
    connection: Connection,
    workspace: str,
    sequence: int,
    spans: Iterable[IdSpan],
    *,
    form: str,
    actor: str,
    action: str,
) -> None:
    shared = {"workspace": workspace, "sequence": sequence, "form": form, "actor": actor, "action": action}
    insert_missing(connection, readings, [shared | {"first_id": first, "last_id": last} for first, last in spans])


def select_sequences(workspace: str, item: ReadItem) -> Select[int]:
    return select(readings.c.sequence).where(_covers(workspace, item))


def list_readers(connection: Connection, workspace: str, item: ReadItem) -> list[Reading]:
    """List who has read something and how, the latest first."""
    latest = func.max(entries.c.time)
    query = (
        select(readings.c.actor, readings.c.action, func.count(), latest)
        .join(entries, and_(entries.c.workspace == readings.c.workspace, entries.c.sequence == readings.c.sequence))
        .where(_covers(workspace, item))
        .group_by(readings.c.actor, readings.c.action)
    )
    return [Reading(*row) for row in connection.execute(query.order_by(latest.desc()).limit(MAX_READERS))]


def find_form(connection: Connection, workspace: str, submission_id: str) -> str | None:
    """Find the form of a submission that an entry names, even after it has been deleted."""
    is_named = (readings.c.first_id == submission_id) | (readings.c.last_id == submission_id)
    found: str | None = connection.scalar(
        select(readings.c.form).filter_by(workspace=workspace).where(is_named).limit(1)
    )
    return found


def _covers(workspace: str, item: ReadItem) -> ColumnElement[bool]:
    mine = and_(readings.c.workspace == workspace, readings.c.form == item.form)
    return and_(mine, readings.c.first_id <= item.id, readings.c.last_id >= item.id)
