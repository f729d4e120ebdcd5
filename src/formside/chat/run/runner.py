"""The runs of this server. A run is a task of its own, so it carries on when its client goes away."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

from formside import i18n
from formside.accounts.rate_limits import MessageLimits
from formside.accounts.users import User
from formside.audit.log import ChatRecord
from formside.chat import conversations
from formside.chat.events import RunChange, RunState, StatusMessage
from formside.chat.request.assemble import PreparedRequest
from formside.chat.request.prepare import UnattendedOptions
from formside.chat.run import store as runs
from formside.chat.run.admission import AdmissionQueue
from formside.chat.run.delivery import EventDelivery
from formside.chat.run.journal import GroupCommitter, RunJournal
from formside.chat.run.loop import AgentLoop, to_status_message
from formside.chat.run.saves import Run
from formside.chat.run.services import RunServices
from formside.chat.run.store import Prompt
from formside.chat.run.tool_executor import ToolExecutor
from formside.db import notify, now
from formside.i18n import _
from formside.problems import Problem, Unavailable
from formside.providers.messages import ProviderError
from formside.usage import token_usage
from formside.usage.token_usage import UsageKey

HEARTBEAT_SECONDS = 2

logger = logging.getLogger(__name__)


@dataclass
class _ActiveRun:
    run: Run
    request: PreparedRequest  # as it was admitted
    writing: asyncio.Task[None]
    ending: asyncio.Task[ChatRecord] = field(init=False)
    stopped_as: RunState = "interrupted"

    def stop(self, state: RunState) -> None:
        if not self.writing.cancelling():
            self.stopped_as = state
            self.writing.cancel()


class ChatRunner:
    def __init__(self, services: RunServices, limits: MessageLimits, max_runs: int) -> None:
        self.services = services
        self.delivery = EventDelivery(services.db)
        self.is_draining = False
        self._db = services.db
        self._committer = GroupCommitter(services.db, self.delivery)
        self._max_runs = max_runs
        self._starting = 0
        self._admissions = AdmissionQueue(services.db, limits)
        self._running: dict[str, _ActiveRun] = {}  # by run
        self._heartbeat_due = asyncio.Event()
        self._background: list[asyncio.Task[None]] = []

    @property
    def load(self) -> int:
        return self._starting + len(self._running)

    def refuse_while_draining(self) -> None:
        if self.is_draining:
            raise Unavailable(_("The server is stopping. Try again shortly."), retry_after=5, code="stopping")

    async def open(self, *, is_server: bool = True) -> None:
        # SQLite has one server, so whatever was running when this one starts has lost its own.
        await self._interrupt_abandoned(now() + timedelta(days=1) if is_server and self._db.is_sqlite else now())
        loops = self._committer.run(), self._keep_leases(), self.delivery.fetch_notified()
        self._background = list(map(asyncio.create_task, (*loops, notify.listen(self._db, self._on_notify))))

    async def send(
        self, user: User, conversation_id: str, prompt: Prompt, unattended: UnattendedOptions | None = None
    ) -> Run:
        self.refuse_while_draining()
        if self.load >= self._max_runs:
            raise Unavailable(
                _("The server is busy with other answers. Try again shortly."), retry_after=5, code="busy"
            )
        admit = partial(self._admissions.admit, user, conversation_id, prompt, unattended)
        self._starting += 1
        try:
            # In a crowd, first words come before the further words of answers that have begun.
            with self.services.gateway.read_batcher.track_stream():
                started = await self.services.question_embedder.run(user.workspace, admit)
        finally:
            self._starting -= 1
        if isinstance(started, Run):
            return started
        conversation, run, events, prepared = started
        i18n.use_form_language(prepared.plan.language)  # the run's task inherits it
        self.delivery.begin_run(conversation.id, events)
        journal = RunJournal(self._committer, run, events[-1].sequence)
        executor = ToolExecutor(self.services, journal, conversation.allowed, may_ask=unattended is None)
        usage_key = UsageKey(user.workspace, conversation.form, conversation.agent_id, prepared.model_name)
        self._launch(journal, prepared, AgentLoop(self.services, journal, prepared, executor), usage_key)
        return run

    def get_request(self, run: Run) -> PreparedRequest:
        """Give the request of a run that was just sent."""
        return self._running[run.id].request

    async def wait_for_response(self, run: Run) -> ChatRecord:
        """Wait for the end of a run that was just sent, and give its model, tokens and time."""
        return await asyncio.shield(self._running[run.id].ending)

    async def cancel(self, user: User, conversation_id: str) -> None:
        """Stop the active run, and wait for its end. Another server that has it learns by NOTIFY, or its next save."""
        conversation = await self._db.read(conversations.get, user, conversation_id)
        if running := self._running.get(conversation.active_run or ""):
            running.stop("cancelled")
            await asyncio.wait([running.ending])
        elif conversation.active_run:
            self.delivery.publish(conversation.id, await self._db.write(runs.force_end, conversation.id, "cancelled"))

    async def clear(self, user: User, conversation_id: str) -> None:
        await self.cancel(user, conversation_id)
        await self._db.write(runs.clear, user, conversation_id)
        self.delivery.recheck(conversation_id)

    async def close(self) -> None:
        for running in self._running.values():
            running.stop("interrupted")
        await asyncio.gather(*(running.ending for running in self._running.values()))
        self.delivery.close()
        for task in self._background:
            task.cancel()

    def _launch(self, journal: RunJournal, request: PreparedRequest, loop: AgentLoop, usage_key: UsageKey) -> None:
        running = self._running[journal.run.id] = _ActiveRun(journal.run, request, asyncio.create_task(loop.run()))
        running.ending = asyncio.create_task(self._finish(running, loop, journal, usage_key))
        running.ending.add_done_callback(lambda _task: self._running.pop(running.run.id))
        journal.on_lost = running.writing.cancel

    async def _finish(
        self, running: _ActiveRun, loop: AgentLoop, journal: RunJournal, usage_key: UsageKey
    ) -> ChatRecord:
        state: RunState = "complete"
        error = None
        try:
            await running.writing
        except asyncio.CancelledError:
            state = running.stopped_as
            error = runs.interrupted_message() if state == "interrupted" else None
        except (ProviderError, Problem) as failure:
            state, error = "failed", to_status_message(failure)
        except Exception:
            logger.exception("A run failed")
            state, error = (
                "failed",
                StatusMessage(code="internal", detail=_("Something went wrong on the server. Try again.")),
            )
        response = loop.summarize(state, error)
        usage = token_usage.make_usage_record(usage_key, state, response)
        if not await journal.end(RunChange(state=state, error=error), response, usage):
            with suppress(Unavailable):  # it was ended from outside, but only this server knows what it cost
                await self._db.write(token_usage.add_records, [usage])
        return response

    def _on_notify(self, conversation_ids: list[str]) -> None:
        self.delivery.on_notify(conversation_ids)
        if {running.run.conversation for running in self._running.values()}.intersection(conversation_ids):
            self._heartbeat_due.set()  # another server writes to a run of ours only to end it

    async def _keep_leases(self) -> None:
        last_outage = now() - runs.LEASE
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._heartbeat_due.wait(), HEARTBEAT_SECONDS)
            self._heartbeat_due.clear()
            try:
                if own_runs := [running.run for running in self._running.values()]:
                    still_held = await self._db.write(runs.renew_leases, own_runs)
                    for run in own_runs:
                        if run.id not in still_held and run.id in self._running:
                            self._running[run.id].stop("cancelled")
                if now() - last_outage >= runs.LEASE:  # the other servers could not renew theirs either
                    await self._interrupt_abandoned(now())
            except Unavailable:
                last_outage = now()
            except Exception:
                logger.exception("The leases of the runs could not be kept")

    async def _interrupt_abandoned(self, lapsed_by: datetime) -> None:
        for conversation_id in await self._db.read(runs.list_abandoned, lapsed_by):
            self.delivery.publish(conversation_id, await self._db.write(runs.interrupt, conversation_id, lapsed_by))
