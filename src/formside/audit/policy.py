"""What a workspace keeps for how long, and when its log was last verified."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct
from sqlalchemy import BigInteger, Column, Connection, Table, insert, select, update

from formside.audit import staff
from formside.audit.staff import Actor
from formside.db import Json, locked, metadata, workspace_column
from formside.shapes import Shape

Days = Annotated[int, Meta(ge=1, le=36_500)]


class Retention(Shape, frozen=True):
    """Without a number, for ever."""

    audit_days: Days | None = None
    conversation_days: Days | None = None


class Verified(Struct, frozen=True):
    time: datetime
    sequence: int
    flaw: str | None = None


policies = Table(
    "audit_policies",
    metadata,
    workspace_column(primary_key=True),
    Column("retention", Json(Retention), nullable=False),
    Column("expired", BigInteger, nullable=False),  # the last entry that retention has dealt with
    Column("verified", Json(Verified)),
)


def begin(connection: Connection, workspace: str) -> None:
    connection.execute(insert(policies).values(workspace=workspace, retention=Retention(), expired=0))


def retention(connection: Connection, workspace: str) -> Retention:
    found: Retention = connection.execute(select(policies.c.retention).filter_by(workspace=workspace)).scalar_one()
    return found


def set_retention(connection: Connection, actor: Actor, wanted: Retention) -> None:
    if wanted != retention(connection, actor.workspace):
        change(connection, actor.workspace, retention=wanted)
        periods = f"auditDays: {wanted.audit_days or '∞'}, conversationDays: {wanted.conversation_days or '∞'}"
        staff.did(connection, actor, "retention.changed", text=periods)


def expired(connection: Connection, workspace: str) -> int:
    """Locks the row, which comes before the log's head."""
    return int(connection.execute(locked(select(policies.c.expired).filter_by(workspace=workspace))).scalar_one())


def verified(connection: Connection, workspace: str) -> Verified | None:
    found: Verified | None = connection.scalar(select(policies.c.verified).filter_by(workspace=workspace))
    return found


def change(connection: Connection, workspace: str, **columns: object) -> None:
    connection.execute(update(policies).filter_by(workspace=workspace).values(columns))
