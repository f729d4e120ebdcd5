"""Commits what runs produce, and only then lets it be delivered.

A run writes to its `RunJournal` and never waits. One `GroupCommitter` stores the pending changes of all runs in one
transaction, so each run has at most one save in flight, and text that arrives meanwhile is merged.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from msgspec import structs

from formside.audit.log import ChatRecord
from formside.chat.events import Append, Change, Notice, RunChange, ToolChange, ToolUse, answer_id, number_events
from formside.chat.run import saves
from formside.chat.run.delivery import EventDelivery
from formside.chat.run.saves import Run, RunSave
from formside.chat.turns import ToolStep
from formside.db import Database, new_id
from formside.problems import Unavailable
from formside.providers.masking.placeholders import StoredPlaceholder
from formside.usage.token_usage import UsageRecord

MERGE_SECONDS = 0.05
OUTAGE_SECONDS = 10  # runs carry on through an outage of the database that is no longer than this

logger = logging.getLogger(__name__)


class RunJournal:
    def __init__(self, committer: "GroupCommitter", run: Run, sequence: int) -> None:
        self.run = run
        self.on_lost: Callable[[], object] = lambda: None
        self._committer = committer
        self.message = answer_id(run.id)
        self._sequence = sequence
        self._changes: list[Change] = []
        self._records: list[ChatRecord] = []
        self._steps: tuple[ToolStep, ...] | None = None
        self._sent: dict[str, str] | None = None
        self._usage: UsageRecord | None = None
        self._placeholders: tuple[StoredPlaceholder, ...] | None = None
        self._tools: dict[str, ToolUse] = {}
        self._parts_begun: set[str] = set()
        self._is_lost = False
        self._all_saved = asyncio.Event()
        self._all_saved.set()

    def append(self, part: Literal["text", "reasoning"], text: str) -> None:
        if self._changes and isinstance(last := self._changes[-1], Append) and last.part == part:
            text = last.text + text
            self._changes.pop()
        self._changes.append(Append(message_id=self.message, part=part, text=text))
        self._schedule_save(at_once=part not in self._parts_begun)
        self._parts_begun.add(part)

    def add_notice(self, code: str, detail: str) -> None:
        self.add(Notice(message_id=self.message, code=code, detail=detail))

    def add(self, change: Change) -> None:
        self._changes.append(change)
        self._schedule_save()

    def update_tool(self, use: ToolUse, **changed: object) -> ToolUse:
        use = self._tools[use.call_id] = structs.replace(use, **changed)
        self.add(ToolChange.from_use(self.run.id, use))
        return use

    def set_steps(self, steps: tuple[ToolStep, ...]) -> None:
        self._steps = steps
        self._schedule_save()

    def set_sent_details(self, details: dict[str, str]) -> None:
        """Keep what was sent to the provider. It goes into the audit log with the response, however the run ends."""
        self._sent = details
        self._schedule_save()

    def set_placeholders(self, placeholders: tuple[StoredPlaceholder, ...]) -> None:
        self._placeholders = placeholders
        self._schedule_save(at_once=False)

    def audit(self, record: ChatRecord) -> None:
        self._records.append(record)
        self._schedule_save()

    async def flush(self) -> None:
        """Wait until all so far is stored. Nothing that follows runs if it cannot be."""
        await self._all_saved.wait()
        if self._is_lost:
            raise asyncio.CancelledError

    async def end(self, ending: RunChange, response: ChatRecord, usage: UsageRecord | None = None) -> bool:
        """Store the end of the run, and give whether that succeeded."""
        changes, records = saves.build_final_changes(self.run, self._tools.values(), ending, response)
        self._changes += changes
        self._records += records
        self._usage = usage
        self._schedule_save()
        await self._all_saved.wait()
        return not self._is_lost

    def take_pending(self) -> RunSave:
        events = number_events(self._changes, self.run.id, self._sequence)
        save = RunSave(
            new_id(),
            self.run,
            self._changes,
            events,
            self._records,
            self._steps,
            self._sent,
            self._usage,
            self._placeholders,
        )
        self._sequence += len(self._changes)
        self._changes, self._records, self._steps, self._sent, self._usage = [], [], None, None, None
        self._placeholders = None
        return save

    def mark_saved(self) -> None:
        if not (self._changes or self._records or self._steps or self._sent or self._placeholders):
            self._all_saved.set()

    def mark_lost(self) -> None:
        """Stop saving a run that was ended from outside, or that cannot be stored."""
        self._is_lost = True
        self._all_saved.set()
        self.on_lost()

    def _schedule_save(self, *, at_once: bool = True) -> None:
        if not self._is_lost:
            self._all_saved.clear()
            self._committer.schedule(self, at_once=at_once)


class GroupCommitter:
    def __init__(self, db: Database, delivery: EventDelivery) -> None:
        self._db = db
        self._delivery = delivery
        self._urgent: set[RunJournal] = set()
        self._merging: set[RunJournal] = set()
        self._due = asyncio.Event()
        self._has_timer = False

    def schedule(self, journal: RunJournal, *, at_once: bool) -> None:
        if at_once:
            self._urgent.add(journal)
            self._due.set()
            return
        self._merging.add(journal)
        if not self._has_timer:
            self._has_timer = True
            asyncio.get_running_loop().call_later(MERGE_SECONDS, self._end_merging)

    async def run(self) -> None:
        while await self._due.wait():
            self._due.clear()
            journals, self._urgent = self._urgent, set()
            self._merging -= journals
            if journals:
                await self._commit({journal: journal.take_pending() for journal in journals})

    def _end_merging(self) -> None:
        self._urgent |= self._merging
        self._has_timer = False
        self._due.set()

    async def _commit(self, pending: dict[RunJournal, RunSave]) -> None:
        try:
            stored = await self._store(list(pending.values()))
        except Unavailable:
            stored = set()
        except Exception:
            if len(pending) > 1:  # one bad run must not fail its neighbours
                for journal, save in pending.items():
                    await self._commit({journal: save})
                return
            logger.exception("A run could not be saved")
            stored = set()
        for journal, save in pending.items():
            if save.run.id in stored:
                self._delivery.publish(save.run.conversation, save.events)
                journal.mark_saved()
            else:
                self._urgent.discard(journal)
                self._merging.discard(journal)
                self._delivery.recheck(save.run.conversation)
                journal.mark_lost()

    async def _store(self, batch: list[RunSave]) -> set[str]:
        deadline = time.monotonic() + OUTAGE_SECONDS
        while time.monotonic() < deadline:
            with suppress(Unavailable):
                return await self._db.write(saves.commit, batch)
            await asyncio.sleep(0.5)
        return await self._db.write(saves.commit, batch)
