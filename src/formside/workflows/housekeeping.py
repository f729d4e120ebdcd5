"""The jobs that keep a server in order: indexing and signing the audit log, retention, and scrubbing SQLite's files."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from functools import partial

from formside.accounts import rate_limits, workspaces
from formside.audit import access_log, checkpoints, index
from formside.db import Database, files, now
from formside.i18n import N_
from formside.jobs import scrub
from formside.jobs.queue import Job, JobKind
from formside.jobs.worker import JobWorker
from formside.mail import outbox
from formside.problems import Unavailable
from formside.submissions.webhooks import deliveries
from formside.usage import quotas
from formside.vault import Vault
from formside.workflows import design_attachments, retention

INDEX_AUDIT_LOG = JobKind(
    "audit.index", N_("Indexing the audit log"), every=timedelta(seconds=5), has_work=index.list_lagging_workspaces
)
SIGN_AUDIT_LOG = JobKind("audit.sign", N_("Signing the audit log"), every=timedelta(minutes=1))
APPLY_RETENTION = JobKind("retention.apply", N_("Deleting expired data"), every=timedelta(minutes=10))
REMOVE_FILES = JobKind("files.remove", N_("Removing deleted files"), every=timedelta(minutes=10))

_AFTER_LONG_READ = timedelta(seconds=5)


def register_jobs(worker: JobWorker, db: Database, vault: Vault) -> None:
    worker.register(INDEX_AUDIT_LOG, partial(_index_audit_log, db))
    worker.register(SIGN_AUDIT_LOG, partial(_sign_audit_log, db, vault))
    worker.register(APPLY_RETENTION, partial(_apply_retention, db))
    if db.is_sqlite:
        worker.register(REMOVE_FILES, partial(_remove_deleted_files, db))
    worker.register(scrub.SCRUB, partial(_scrub, db))


async def _index_audit_log(db: Database, _job: Job) -> None:
    for workspace in await db.read(index.list_lagging_workspaces):
        await access_log.update_index(db, workspace)


async def _sign_audit_log(db: Database, vault: Vault, _job: Job) -> None:
    for workspace in await db.read(checkpoints.list_unsigned_workspaces):
        await db.write(checkpoints.sign, vault, workspace)


async def _apply_retention(db: Database, _job: Job) -> None:
    await db.write(rate_limits.remove_expired, now())
    if await db.write(outbox.remove_expired, now()):
        await db.write(scrub.enqueue)
    await db.write(quotas.remove_past_totals, now())
    await db.write(retention.remove_orphaned_conversations, now())
    while await db.write(deliveries.remove_expired, now()):
        pass
    while await db.write(design_attachments.remove_unsent, now()):
        pass
    while visitors := await db.read(retention.list_idle_visitors, now()):
        await db.write(retention.remove_users, visitors)
    if any([await retention.apply(db, workspace, now()) for workspace in await db.read(workspaces.list_all)]):
        await db.write(scrub.enqueue)


async def _remove_deleted_files(db: Database, _job: Job) -> timedelta | None:
    """Remove the files in SQLite's folder that have no row."""
    if not (unlisted := await asyncio.to_thread(files.list_folder, db.url) - await db.read(files.list_ids)):
        return None
    with suppress(Unavailable):  # on a full disk, removing them is what makes room
        if not await db.truncate_wal():  # a backup may still want one
            return _AFTER_LONG_READ
    listed = await db.write(files.list_ids)  # as a write, it waits for one that is adding a file
    await asyncio.to_thread(files.remove_from_folder, db.url, unlisted - listed)
    return None


async def _scrub(db: Database, job: Job) -> timedelta | None:
    """Remove the traces of deleted data. Files go first, since that makes room on a full disk."""
    if not db.is_sqlite:  # the job came in a backup
        return None
    return await _remove_deleted_files(db, job) or (None if await db.scrub() else _AFTER_LONG_READ)
