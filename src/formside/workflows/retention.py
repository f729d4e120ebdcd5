"""Deleting what a workspace has kept for as long as it wants to."""

from datetime import UTC, datetime, time, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Select, delete, exists, func, or_, select

from formside.accounts.tokens import tokens
from formside.accounts.users import users
from formside.audit import log, policy, text_erasure
from formside.audit.links import links
from formside.audit.policy import Retention
from formside.chat.conversations import conversations
from formside.db import Database, for_update, split_into_batches
from formside.documents import store as document_store
from formside.documents.store import documents
from formside.forms import policies
from formside.forms import store as forms
from formside.forms.runtime.form_states import form_states
from formside.forms.store import Form
from formside.jobs import scrub
from formside.submissions.store import files, is_unchanged_since, submissions
from formside.workflows import deletion, design_attachments

BATCH = 200
ORPHANED_AFTER = timedelta(minutes=10)
UNUSED_AFTER = timedelta(days=1)


class Shortening(NamedTuple):
    """A period that a change would make shorter, and how much would go at once."""

    period: str  # the name of a field of `Retention`
    days: int
    expired: int


async def apply(db: Database, workspace: str, today: datetime) -> bool:
    """Delete what is past the periods of a workspace and of its forms, and say whether there was any."""
    periods = await db.read(policy.get_retention, workspace)
    has_deleted = False
    for expire, days in ((text_erasure.expire, periods.audit_days), (_expire_conversations, periods.conversation_days)):
        while days and await db.write(expire, workspace, _compute_cutoff(today, days)):
            has_deleted = True
    for form, _days in await db.read(list_form_periods, workspace):
        while await db.write(_expire_submissions, form, today):
            has_deleted = True
    while visitors := await db.read(_list_departed_visitors, workspace, today):
        await db.write(_expire_unsubmitted, workspace, visitors)
        has_deleted = True
    return has_deleted


def list_shortenings(connection: Connection, workspace: str, wanted: Retention, today: datetime) -> list[Shortening]:
    current, found = policy.get_retention(connection, workspace), []
    for period, count in (("audit_days", text_erasure.count_expired), ("conversation_days", _count_idle_conversations)):
        days, before = getattr(wanted, period), getattr(current, period)
        if days and (before is None or days < before):
            found.append(Shortening(period, days, count(connection, workspace, _compute_cutoff(today, days))))
    return found


def list_form_periods(connection: Connection, workspace: str) -> list[tuple[Form, int]]:
    """List the forms whose submissions expire, each with the days that they are kept."""
    days = {form_id: each.keep_days for form_id, each in policies.list_all(connection, workspace).items()}
    return [(form, kept) for form in forms.list_all(connection, workspace) if (kept := days.get(form.id))]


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
        _can_come_back(moment),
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
    scrub.enqueue(connection)  # of what they typed


def _compute_cutoff(today: datetime, days: int) -> datetime:
    """Give the start of a workspace's period, which is at midnight in UTC."""
    return datetime.combine(today.date(), time.min, UTC) - timedelta(days)


def _select_idle_conversations(workspace: str, before: datetime) -> Select[str]:
    return select(conversations.c.id).where(
        conversations.c.used < before,
        conversations.c.active_run.is_(None),
        conversations.c.user_id.in_(select(users.c.id).filter_by(workspace=workspace)),
    )


def _count_idle_conversations(connection: Connection, workspace: str, before: datetime) -> int:
    idle = _select_idle_conversations(workspace, before)
    return connection.execute(idle.with_only_columns(func.count())).scalar_one()


def _expire_conversations(connection: Connection, workspace: str, before: datetime) -> int:
    idle = _select_idle_conversations(workspace, before)
    if ids := connection.scalars(for_update(idle.order_by(conversations.c.id).limit(BATCH))).all():
        design_attachments.remove(connection, ids)
        connection.execute(delete(conversations).where(conversations.c.id.in_(ids)))
        _record_expiry(connection, workspace, {"conversations": len(ids)})
    return len(ids)


def _expire_submissions(connection: Connection, form: Form, moment: datetime) -> int:
    if not (days := policies.get(connection, form.id).keep_days):  # read for each batch, so a longer period stops it
        return 0
    expired = select(submissions.c.id).where(
        submissions.c.form_id == form.id, is_unchanged_since(moment - timedelta(days))
    )
    ids = connection.scalars(for_update(expired.limit(BATCH))).all()
    if count := deletion.delete_submissions(connection, form, ids):
        _record_expiry(connection, form.workspace, {"submissions": count}, form=form.key)
    return count


def _can_come_back(moment: datetime) -> ColumnElement[bool]:
    return exists().where(tokens.c.user_id == users.c.id, tokens.c.expires > moment)


def _is_unsubmitted() -> ColumnElement[bool]:
    return ~exists().where(files.c.document_id == documents.c.id)


def _list_departed_visitors(connection: Connection, workspace: str, moment: datetime) -> list[str]:
    """List a batch of visitors who cannot come back to their unfinished form or their unsubmitted uploads."""
    has_unsubmitted = or_(
        exists().where(form_states.c.user_id == users.c.id),
        exists().where(documents.c.owner == users.c.id, _is_unsubmitted()),
    )
    visitors = select(users.c.id).where(users.c.workspace == workspace, users.c.only_form.is_not(None))
    return list(connection.scalars(visitors.where(~_can_come_back(moment), has_unsubmitted).limit(BATCH)))


def _expire_unsubmitted(connection: Connection, workspace: str, visitors: list[str]) -> None:
    drafts = connection.execute(delete(form_states).where(form_states.c.user_id.in_(visitors))).rowcount
    uploads = connection.scalars(select(documents.c.id).where(documents.c.owner.in_(visitors), _is_unsubmitted())).all()
    for batch in split_into_batches(uploads):
        document_store.remove(connection, batch)
    _record_expiry(connection, workspace, {"drafts": drafts, "documents": len(uploads)})


def _record_expiry(connection: Connection, workspace: str, counts: dict[str, int], form: str | None = None) -> None:
    log.append(connection, workspace, kind="erasure", action="retention.applied", counts=counts, form=form)
    scrub.enqueue(connection)
