"""Runs the queue's jobs in this process."""

import asyncio
import errno
import logging
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial

from formside import i18n
from formside.db import Database, new_id, notify, now
from formside.i18n import N_
from formside.jobs import queue
from formside.jobs.background import BackgroundTasks
from formside.jobs.queue import Job, JobKind, jobs
from formside.problems import Unavailable

POLL_SECONDS = 5  # a commit wakes the workers, so this only covers a lost signal and `JobKind.has_work`
START_DELAY = timedelta(seconds=1)  # of recurring jobs, so that a first start is not slowed

# A handler with more to do returns how long to wait before its next run. Even with no wait, other jobs go first.
JobHandler = Callable[[Job], Awaitable[timedelta | None]]

logger = logging.getLogger(__name__)


class JobError(Exception):
    """A failure that a handler can explain. Administrators read the cause, so it is a fixed sentence marked `N_`."""


class JobWorker:
    """A server's worker takes any job. A command's worker takes only those that the command waits for."""

    def __init__(self, db: Database, *, is_server: bool = True) -> None:
        self._db = db
        self._is_server = is_server
        self._id = new_id()
        self._handlers: dict[JobKind, JobHandler] = {}
        self._running: dict[Job, asyncio.Task[None]] = {}
        self._awaited_keys: list[str] = []
        self._changed = asyncio.Event()
        self._background = BackgroundTasks()
        self._dispatcher: asyncio.Task[None] | None = None
        self._is_closing = False

    @property
    def titles(self) -> dict[str, str]:
        return {kind.name: kind.title for kind in self._handlers}

    def register(self, kind: JobKind, handler: JobHandler) -> None:
        self._handlers[kind] = handler

    async def start(self) -> None:
        """Begin to take jobs of the registered kinds."""
        if self._is_server:
            await self._db.write(queue.schedule_recurring, self._handlers, now() + START_DELAY)
            if self._db.is_sqlite:  # it has one server, so a lease can only be that of one which died
                await self._db.write(queue.expire_leases)
        self._background.start(notify.watch(self._db, queue.CHANNEL, self._wake))
        self._background.start(self._keep_leases())
        self._dispatcher = asyncio.create_task(self._dispatch())

    async def wait(self, kind: str, key: str) -> None:
        """Wait until a job has succeeded or failed once more, on any server."""
        recurs = any(each.every for each in self._handlers if each.name == kind)
        self._awaited_keys.append(key)
        if not self._is_server:
            self._wake()
        try:
            while True:
                changed = self._changed
                if not (job := await self._db.read(queue.find, kind, key)):
                    return
                if (job.failures or recurs) and not job.worker and job.due > now():  # it has run, and is put off
                    return
                await _wait_at_most(changed, POLL_SECONDS)
        finally:
            self._awaited_keys.remove(key)

    async def wait_briefly(self, kind: str, key: str, seconds: float = 5) -> None:
        """Wait as `wait` does, but give up after some seconds, so that a page can show how a quick job went."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.wait(kind, key), seconds)

    async def aclose(self) -> None:
        """Stop the running jobs, and hand them back."""
        self._is_closing = True
        self._wake()
        if self._dispatcher:
            await self._dispatcher  # not cancelled, or a claim that is being committed would be left behind
            await self._background.aclose()
            with suppress(Unavailable):  # then the leases run out
                await self._db.write(queue.release_leases, self._id)

    def _wake(self) -> None:
        """Wake the dispatcher and the waiters. Each takes the event before it reads, so none misses a change."""
        self._changed.set()
        self._changed = asyncio.Event()

    async def _dispatch(self) -> None:
        while not self._is_closing:
            changed, pause = self._changed, float(POLL_SECONDS)
            try:
                pause = await self._start_due_jobs()
            except Unavailable:
                pass  # the database layer has logged it
            except Exception:
                logger.exception("The job queue could not be read")
            await _wait_at_most(changed, pause)

    async def _start_due_jobs(self) -> float:
        """Fill the free slots of each kind and lane, and return the seconds until it is worth looking again."""
        busy = Counter((job.kind, job.lane) for job in self._running)
        kinds = [kind for kind in self._handlers if busy[kind.name, None] < kind.concurrency]
        wanted = [jobs.c.id.not_in([job.id for job in self._running])]
        if not self._is_server:
            wanted.append(jobs.c.key.in_(list(self._awaited_keys)))
        pause = float(POLL_SECONDS)
        for (kind, lane), wait in (await self._db.read(queue.get_waits, kinds, *wanted)).items():
            if wait:
                pause = min(pause, wait.total_seconds())
                continue
            if not (free := kind.concurrency - busy[kind.name, lane]):
                continue
            for job in await self._db.write(queue.claim, self._id, kind, free, jobs.c.lane == lane, *wanted):
                self._running[job] = self._background.start(self._run(kind, job))
                self._running[job].add_done_callback(partial(self._free_slot, job))
                pause = 0
        return pause

    def _free_slot(self, job: Job, _task: object) -> None:
        del self._running[job]
        self._wake()

    async def _run(self, kind: JobKind, job: Job) -> None:
        i18n.prefer_language(job.language)
        with suppress(Unavailable):  # the outcome is not stored, so the job runs again when its lease ends
            try:
                again_after = await self._handlers[kind](job)
            except Exception as error:
                cause = _describe_failure(error)
                facts = {"kind": job.kind, "job": job.id, "failures": job.failures + 1, "cause": cause}
                is_expected = isinstance(error, JobError | Unavailable)
                logger.warning("A job failed, and will be retried", exc_info=not is_expected, extra={"facts": facts})
                await self._db.write(queue.record_failure, job, cause, kind.every or kind.longest_retry)
            else:
                await self._db.write(queue.record_success, job, kind.every if again_after is None else again_after)

    async def _keep_leases(self) -> None:
        """Renew the leases of the running jobs, and stop a job that was deleted or taken over."""
        while True:
            await asyncio.sleep(queue.LEASE.total_seconds() / 3)
            if not (running := dict(self._running)):
                continue
            try:
                held = await self._db.write(queue.renew_leases, self._id, [job.id for job in running])
            except Unavailable:
                continue
            except Exception:
                logger.exception("The leases of the running jobs could not be renewed")
                continue
            for job, task in running.items():
                if job.id not in held:
                    task.cancel()


def _describe_failure(error: Exception) -> str:
    """Give the cause as a fixed sentence. An exception's own message can quote what a user wrote."""
    match error:
        case JobError():
            return str(error)
        case Unavailable(code="database_unavailable"):
            return N_("The database was full or could not be reached.")
        case OSError(errno=errno.ENOSPC) | Unavailable(code="disk_full"):
            return N_("The server’s disk is full.")
    return N_("An unexpected error occurred. The server’s log has the details, under this job’s id.")


async def _wait_at_most(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
