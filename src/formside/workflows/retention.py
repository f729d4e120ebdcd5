"""Deleting what a workspace has kept for as long as it wants to."""

from datetime import UTC, datetime, time, timedelta

from sqlalchemy import Connection, delete, exists, or_, select

from formside.accounts.tokens import tokens
from formside.accounts.users import users
from formside.audit import log, policy, text_erasure
from formside.audit.links import links
from formside.chat.conversations import conversations
from formside.db import Database, for_update
from formside.documents.store import documents
from formside.submissions.store import submissions

BATCH = 200
ORPHANED_AFTER = timedelta(minutes=10)
UNUSED_AFTER = timedelta(days=1)


async def apply(db: Database, workspace: str, today: datetime) -> bool:
    """Delete what is past the workspace's periods, which end at midnight in UTC, and say whether there was any."""
    periods = await db.read(policy.get_retention, workspace)
    midnight = datetime.combine(today.date(), time.min, UTC)
    has_deleted = False
    for expire, days in ((text_erasure.expire, periods.audit_days), (_expire_conversations, periods.conversation_days)):
        while days and await db.write(expire, workspace, midnight - timedelta(days)):
            has_deleted = True
    return has_deleted


def remove_orphaned_conversations(connection: Connection, moment: datetime) -> None:
    """Delete the chats with agents that no page lists: empty ones, and those of a chat request that died."""
    unused = (conversations.c.sequence == 0) & (conversations.c.used < moment - UNUSED_AFTER)
    abandoned = conversations.c.title.is_(None) & (conversations.c.used < moment - ORPHANED_AFTER)
    orphans = select(conversations.c.id).where(
        conversations.c.agent_id.is_not(None), conversations.c.active_run.is_(None), unused | abandoned
    )
    connection.execute(
        delete(conversations).where(conversations.c.id.in_(for_update(orphans.order_by(conversations.c.id))))
    )


def list_idle_visitors(connection: Connection, moment: datetime) -> list[str]:
    """List a batch of visitors, such as crawlers, who cannot come back and said, uploaded and submitted nothing."""
    traces = (
        exists().where(tokens.c.user_id == users.c.id, tokens.c.expires > moment),
        exists().where(conversations.c.user_id == users.c.id, conversations.c.sequence > 0),
        exists().where(links.c.workspace == users.c.workspace, links.c.kind == "user", links.c.key == users.c.id),
        exists().where(documents.c.owner == users.c.id),
        exists().where(submissions.c.user_id == users.c.id),
    )
    return list(
        connection.scalars(select(users.c.id).where(users.c.only_form.is_not(None), ~or_(*traces)).limit(BATCH))
    )


def remove_users(connection: Connection, ids: list[str]) -> None:
    connection.execute(delete(users).where(users.c.id.in_(ids)))


def _expire_conversations(connection: Connection, workspace: str, before: datetime) -> int:
    idle = select(conversations.c.id).where(
        conversations.c.used < before,
        conversations.c.active_run.is_(None),
        conversations.c.user_id.in_(select(users.c.id).filter_by(workspace=workspace)),
    )
    if ids := connection.scalars(for_update(idle.order_by(conversations.c.id).limit(BATCH))).all():
        connection.execute(delete(conversations).where(conversations.c.id.in_(ids)))
        log.append(
            connection, workspace, kind="erasure", action="retention.applied", counts={"conversations": len(ids)}
        )
    return len(ids)
