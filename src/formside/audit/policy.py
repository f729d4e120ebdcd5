"""What a workspace keeps for how long, and when its log was last verified."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct
from sqlalchemy import BigInteger, Column, Connection, Table, insert, select, update

from formside.audit import admin_log
from formside.audit.admin_log import Actor
from formside.db import Json, for_update, metadata, workspace_column
from formside.serialization import JsonStruct

Days = Annotated[int, Meta(ge=1, le=36_500)]


class Retention(JsonStruct, frozen=True):
    """How many days audit texts and conversations are kept. Without a number, they are kept for ever."""

    audit_days: Days | None = None
    conversation_days: Days | None = None


class LastVerification(Struct, frozen=True):
    time: datetime
    sequence: int
    flaw: str | None = None


policies = Table(
    "audit_policies",
    metadata,
    workspace_column(primary_key=True),
    Column("retention", Json(Retention), nullable=False),
    Column("expired", BigInteger, nullable=False),  # the last entry that retention has dealt with
    Column("verified", Json(LastVerification)),
)


def initialize(connection: Connection, workspace: str) -> None:
    connection.execute(insert(policies).values(workspace=workspace, retention=Retention(), expired=0))


def get_retention(connection: Connection, workspace: str) -> Retention:
    found: Retention = connection.execute(select(policies.c.retention).filter_by(workspace=workspace)).scalar_one()
    return found


def set_retention(connection: Connection, actor: Actor, retention: Retention) -> None:
    if retention != get_retention(connection, actor.workspace):
        change(connection, actor.workspace, retention=retention)
        periods = f"auditDays: {retention.audit_days or '∞'}, conversationDays: {retention.conversation_days or '∞'}"
        admin_log.record_admin_action(connection, actor, "retention.changed", text=periods)


def get_expired_sequence(connection: Connection, workspace: str) -> int:
    """Return the last entry that retention has dealt with, and lock the policy. Lock it before the log's head."""
    return int(connection.execute(for_update(select(policies.c.expired).filter_by(workspace=workspace))).scalar_one())


def get_last_verification(connection: Connection, workspace: str) -> LastVerification | None:
    found: LastVerification | None = connection.scalar(select(policies.c.verified).filter_by(workspace=workspace))
    return found


def change(connection: Connection, workspace: str, **columns: object) -> None:
    connection.execute(update(policies).filter_by(workspace=workspace).values(columns))
