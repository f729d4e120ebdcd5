"""What a server does by itself from time to time. Several servers can do it side by side."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from formside.accounts import workspaces
from formside.audit import access_log, checkpoints, index
from formside.db import Database, now
from formside.vault import Vault
from formside.workflows import retention

logger = logging.getLogger(__name__)

INDEX_SECONDS = 5
CHECKPOINT_SECONDS = 60
RETENTION_SECONDS = 600


class Housekeeping:
    def __init__(self, db: Database, vault: Vault) -> None:
        self._db = db
        self._vault = vault
        self._is_journal_stale = False
        self._tasks = [
            asyncio.create_task(_every(INDEX_SECONDS, self._index)),
            asyncio.create_task(_every(INDEX_SECONDS, self._empty_journal)),
            asyncio.create_task(_every(CHECKPOINT_SECONDS, self._sign)),
            asyncio.create_task(_every(RETENTION_SECONDS, self._retain)),
        ]

    async def scrub(self, *, rewrite: bool) -> None:
        """After something was deleted that must not stay in the database's files."""
        await self._db.scrub(rewrite=rewrite)
        self._is_journal_stale = True
        await self._empty_journal()

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.wait(self._tasks)

    async def _index(self) -> None:
        for workspace in await self._db.read(index.list_lagging_workspaces):
            await access_log.update_index(self._db, workspace)

    async def _empty_journal(self) -> None:
        if self._is_journal_stale:
            self._is_journal_stale = not await self._db.truncate_wal()

    async def _sign(self) -> None:
        for workspace in await self._db.read(checkpoints.list_unsigned_workspaces):
            await self._db.write(checkpoints.sign, self._vault, workspace)

    async def _retain(self) -> None:
        await self._db.write(retention.remove_orphaned_conversations, now())
        while visitors := await self._db.read(retention.list_idle_visitors, now()):
            await self._db.write(retention.remove_users, visitors)
        keys = await self._db.read(workspaces.list_all)
        if any([await retention.apply(self._db, workspace, now()) for workspace in keys]):
            await self.scrub(rewrite=False)


async def _every(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    await asyncio.sleep(1)  # starting comes first
    while True:
        try:
            await chore()
        except Exception:
            logger.warning("Housekeeping failed, and is tried again in %d seconds", seconds, exc_info=True)
        await asyncio.sleep(seconds)
