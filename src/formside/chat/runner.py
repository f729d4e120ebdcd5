"""The runs of this server. A run is a task of its own, so it carries on when its client goes away."""

import asyncio
import logging
from dataclasses import dataclass, field

from formside.accounts.allowances import MessageLimits
from formside.accounts.users import User
from formside.audit.log import Note
from formside.chat import conversations, runs, spending
from formside.chat.delivery import Delivery
from formside.chat.events import Remark, RunChange, State
from formside.chat.journal import Committer, Journal
from formside.chat.loop import Answer, remark
from formside.chat.means import Means
from formside.chat.runs import Prompt
from formside.chat.saves import Run
from formside.chat.spending import Account
from formside.chat.toolbox import Toolbox
from formside.chat.turn import Unattended
from formside.i18n import _
from formside.problems import Problem
from formside.providers.messages import ProviderError

HEARTBEAT_SECONDS = 2

logger = logging.getLogger(__name__)


@dataclass
class _Running:
    run: Run
    writing: asyncio.Task[None]
    ending: asyncio.Task[Note] = field(init=False)
    stopped_as: State = "interrupted"

    def stop(self, state: State) -> None:
        if not self.writing.cancelling():
            self.stopped_as = state
            self.writing.cancel()


class Runner:
    def __init__(self, means: Means, limits: MessageLimits) -> None:
        self.means = means
        self.delivery = Delivery(means.db)
        self._db = means.db
        self._committer = Committer(means.db, self.delivery)
        self._limits = limits
        self._running: dict[str, _Running] = {}  # by run
        self._background: list[asyncio.Task[None]] = []

    async def open(self, *, is_server: bool = True) -> None:
        # SQLite has one server, so whatever was running when this one starts has lost its own.
        await self._interrupt_abandoned(leases_count=not (is_server and self._db.is_sqlite))
        self._background = [asyncio.create_task(self._committer.run()), asyncio.create_task(self._keep_leases())]

    async def send(self, user: User, conversation_id: str, prompt: Prompt, unattended: Unattended | None = None) -> Run:
        run, assembled, events, allowed, account = await self._db.write(
            runs.start, user, conversation_id, prompt, self._limits, unattended
        )
        if assembled and account:
            self.delivery.publish(conversation_id, events)
            journal = Journal(self._committer, run, events[-1].sequence)
            toolbox = Toolbox(self.means, journal, allowed, may_ask=unattended is None)
            self._launch(journal, Answer(self.means, journal, assembled, toolbox), account)
        return run

    async def response(self, run: Run) -> Note:
        """How a run that was just sent ends: its model, tokens and time."""
        return await asyncio.shield(self._running[run.id].ending)

    async def cancel(self, user: User, conversation_id: str) -> None:
        """Returns once the run has ended. Another server that has it finds out at its next save or heartbeat."""
        conversation = await self._db.read(conversations.get, user, conversation_id)
        if running := self._running.get(conversation.active_run or ""):
            running.stop("cancelled")
            await asyncio.wait([running.ending])
        elif conversation.active_run:
            self.delivery.publish(
                conversation.id, await self._db.write(runs.end_from_outside, conversation.id, "cancelled")
            )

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

    def _launch(self, journal: Journal, answer: Answer, account: Account) -> None:
        running = self._running[journal.run.id] = _Running(journal.run, asyncio.create_task(answer.write()))
        running.ending = asyncio.create_task(self._end(running, answer, journal, account))
        journal.on_lost = running.writing.cancel

    async def _end(self, running: _Running, answer: Answer, journal: Journal, account: Account) -> Note:
        state: State = "complete"
        error = None
        try:
            await running.writing
        except asyncio.CancelledError:
            state = running.stopped_as
            error = runs.interruption() if state == "interrupted" else None
        except (ProviderError, Problem) as failure:
            state, error = "failed", remark(failure)
        except Exception:
            logger.exception("A run failed")
            state, error = "failed", Remark(code="internal", detail=_("Something went wrong on the server. Try again."))
        response = answer.response(state, error)
        spent = spending.settle(account, state, response)
        if not await journal.end(RunChange(state=state, error=error), response, spent):
            try:  # it was ended from outside, but only this server knows what it cost
                await self._db.write(spending.count, [spent])
            except Exception:
                logger.exception("A run's tokens could not be counted")
        del self._running[running.run.id]
        return response

    async def _keep_leases(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            try:
                if mine := [running.run for running in self._running.values()]:
                    still_held = await self._db.write(runs.renew, mine)
                    for run in mine:
                        if run.id not in still_held and run.id in self._running:
                            self._running[run.id].stop("cancelled")
                await self._interrupt_abandoned(leases_count=True)
            except Exception:
                logger.exception("The leases of the runs could not be kept")

    async def _interrupt_abandoned(self, *, leases_count: bool) -> None:
        for conversation_id in await self._db.read(runs.abandoned, leases_count=leases_count):
            self.delivery.publish(
                conversation_id, await self._db.write(runs.end_from_outside, conversation_id, "interrupted")
            )
