"""The queue and its workers, on a real database. Two workers stand for two servers."""

import asyncio
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, closing
from datetime import timedelta

import pytest
from sqlalchemy import event, select

from formside import i18n
from formside.db import Database, notify, now
from formside.documents import store as documents
from formside.documents.file_type import FileType
from formside.jobs import queue, worker
from formside.jobs.queue import JobKind
from formside.jobs.worker import JobError, JobWorker
from formside.ops import bootstrap

GREET = JobKind("test.greet", "Greeting", concurrency=2)
OTHER = JobKind("test.other", "Something else")


@pytest.fixture
def db(own_server, monkeypatch):
    monkeypatch.setattr(worker, "POLL_SECONDS", 3600)  # so a test hangs unless a commit wakes the worker
    monkeypatch.setattr(worker, "START_DELAY", timedelta())
    with closing(own_server.db) as opened:
        yield opened


@asynccontextmanager
async def running(db, handlers, **options):
    async with aclosing(JobWorker(db, **options)) as job_worker:
        for kind, handler in handlers.items():
            job_worker.register(kind, handler)
        await job_worker.start()
        yield job_worker


def run(scenario):
    asyncio.run(asyncio.wait_for(scenario, 60))


def stored(db):
    with db.reading() as connection:
        return connection.execute(select(queue.jobs)).all()


class Handler:
    """Reports each job that it starts, and holds it until `may_end` is set."""

    def __init__(self, *, blocks=False):
        self.started, self.may_end, self.was_cancelled = asyncio.Queue(), asyncio.Event(), asyncio.Event()
        if not blocks:
            self.may_end.set()

    async def __call__(self, job):
        self.started.put_nowait(job)
        try:
            await self.may_end.wait()
        except asyncio.CancelledError:
            self.was_cancelled.set()
            raise


def test_a_job_is_stored_once_and_only_if_its_cause_commits(db):
    def fail_after_enqueueing(connection):
        queue.enqueue(connection, GREET, "rolled back")
        raise LookupError

    with pytest.raises(LookupError):
        run(db.write(fail_after_enqueueing))
    assert stored(db) == []
    for _ in range(2):
        run(db.write(queue.enqueue, GREET, "ada"))
    assert [job.key for job in stored(db)] == ["ada"]


def test_a_commit_starts_a_job_in_the_language_of_its_cause(db):
    languages = []

    async def greet(_job):
        languages.append(i18n.current_language())

    async def scenario():
        async with running(db, {GREET: greet}) as job_worker:
            for language in ("hu", "en"):
                i18n.prefer_language(language)
                await db.write(queue.enqueue, GREET, "ada")
                await job_worker.wait(GREET.name, "ada")

    run(scenario())
    assert (languages, stored(db)) == (["hu", "en"], [])


@pytest.mark.parametrize("own_server", ["postgresql"], indirect=True)
def test_a_commit_on_another_server_starts_a_job(db, own_server, monkeypatch):
    def enqueue_elsewhere(connection, key):
        with monkeypatch.context() as patch:
            patch.setattr(notify, "_THIS_SERVER", "another")
            queue.enqueue(connection, GREET, key)

    async def scenario():
        with closing(Database(own_server.installation.settings.database_url)) as elsewhere:
            async with running(db, {GREET: (handler := Handler())}):
                for key in ("ada", "ben", "cy"):
                    await elsewhere.write(enqueue_elsewhere, key)
                    assert (await handler.started.get()).key == key

    run(scenario())


def test_a_failed_job_is_retried_until_it_succeeds_and_its_cause_quotes_nobody(db, monkeypatch):
    monkeypatch.setattr(queue, "FIRST_RETRY", timedelta(milliseconds=20))
    errors, seen, succeeded = [JobError("The line is busy."), ValueError("Ada's diagnosis")], [], asyncio.Event()

    async def greet(job):
        seen.append((job.failures, job.cause))
        if errors:
            raise errors.pop(0)
        succeeded.set()

    async def scenario():
        async with running(db, {GREET: greet}) as job_worker:
            await db.write(queue.enqueue, GREET, "ada")
            await succeeded.wait()
            await job_worker.wait(GREET.name, "ada")

    run(scenario())
    assert seen[:2] == [(0, None), (1, "The line is busy.")]
    assert (seen[2][0], "unexpected error" in seen[2][1], "Ada" in seen[2][1], stored(db)) == (2, True, False, [])


def test_a_recurring_job_that_keeps_failing_keeps_its_schedule(db):
    with db.writing() as connection:
        queue.enqueue(connection, GREET)
        [job] = queue.claim(connection, "worker", GREET, 1)
        queue.record_failure(connection, job._replace(failures=20), "No.", longest_wait=timedelta(minutes=1))
        assert queue.find(connection, GREET.name, "").due <= now() + timedelta(minutes=1)


def test_the_wait_doubles_after_each_failure_up_to_an_hour(db):
    assert [queue.retry_delay(count).total_seconds() for count in (1, 2, 3, 11, 10_000)] == [5, 10, 20, 3600, 3600]
    with db.writing() as connection:
        queue.enqueue(connection, GREET)
        (job,), before = queue.claim(connection, "one", GREET, 1), now()
        queue.record_failure(connection, job._replace(failures=8), "No.")
        assert queue.find(connection, GREET.name, "").due >= before + queue.retry_delay(9)
        assert queue.claim(connection, "one", GREET, 1) == []


def test_two_servers_run_each_job_once(db):
    keys = [str(number) for number in range(40)]

    async def scenario():
        async with AsyncExitStack() as stack:
            handlers = Handler(blocks=True), Handler(blocks=True)
            workers = [await stack.enter_async_context(running(db, {GREET: handler})) for handler in handlers]
            await db.write(lambda connection: [queue.enqueue(connection, GREET, key) for key in keys])
            started = [await handler.started.get() for handler in handlers]
            for handler in handlers:
                handler.may_end.set()
            for key in keys:
                await workers[0].wait(GREET.name, key)
        started += [handler.started.get_nowait() for handler in handlers for _ in range(handler.started.qsize())]
        assert sorted(job.key for job in started) == sorted(keys)

    run(scenario())


def test_a_job_that_is_enqueued_while_it_runs_runs_again(db):
    async def scenario():
        async with running(db, {GREET: (handler := Handler(blocks=True))}) as job_worker:
            await db.write(queue.enqueue, GREET)
            await handler.started.get()
            await db.write(queue.enqueue, GREET)
            handler.may_end.set()
            await job_worker.wait(GREET.name, "")
            assert handler.started.qsize() == 1

    run(scenario())


def test_a_lapsed_lease_is_taken_over_and_its_first_holder_can_change_nothing(db, monkeypatch):
    monkeypatch.setattr(queue, "LEASE", timedelta())
    with db.writing() as connection:
        queue.enqueue(connection, GREET)
        (first,), (second,) = queue.claim(connection, "one", GREET, 1), queue.claim(connection, "two", GREET, 1)
        queue.record_success(connection, first, None)
        queue.record_failure(connection, first, "Too late.")
        assert queue.renew_leases(connection, "one", [first.id]) == set()
        assert queue.find(connection, GREET.name, "") == second
        assert (second.failures, "stopped responding" in second.cause) == (1, True)


def test_a_running_job_keeps_its_lease_and_stops_when_its_subject_is_deleted(db, monkeypatch):
    monkeypatch.setattr(queue, "LEASE", timedelta(milliseconds=150))

    async def scenario():
        document = await db.write(documents.add, "default", None, "a.pdf", FileType("application/pdf", 1), b"")
        async with running(db, {GREET: (handler := Handler(blocks=True))}):
            await db.write(documents.enqueue_job, GREET, document.id)
            job = await handler.started.get()
            while (await db.read(queue.find, job.kind, job.key)).due == job.due:  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            await db.write(documents.remove, select(documents.documents.c.id))
            await handler.was_cancelled.wait()

    run(scenario())
    assert stored(db) == []


def test_a_clean_stop_hands_a_job_back(db):
    async def scenario():
        async with running(db, {GREET: (handler := Handler(blocks=True))}):
            await db.write(queue.enqueue, GREET)
            await handler.started.get()
        assert [job.failures for job in await db.write(queue.claim, "next", GREET, 1)] == [0]

    run(scenario())


def test_a_busy_kind_does_not_starve_another(db):
    async def scenario():
        async with running(db, {GREET: (stuck := Handler(blocks=True)), OTHER: Handler()}) as job_worker:
            for key in "abcde":
                await db.write(queue.enqueue, GREET, key)
            await db.write(queue.enqueue, OTHER)
            await job_worker.wait(OTHER.name, "")
            assert stuck.started.qsize() == GREET.concurrency

    run(scenario())


def test_a_job_with_more_to_do_goes_to_the_back_of_the_line(db):
    turns = []

    async def take_turn(job):
        turns.append(job.key)
        return timedelta() if turns.count(job.key) < 2 else None

    async def scenario():
        for key in "ab":
            await db.write(queue.enqueue, OTHER, key)
        async with running(db, {OTHER: take_turn}) as job_worker:
            await job_worker.wait(OTHER.name, "b")

    run(scenario())
    assert turns == ["a", "b", "a", "b"]


def test_users_take_turns_however_many_jobs_each_has(db):
    turns = []

    async def take_turn(job):
        turns.append(job.key)
        return timedelta() if job.key != "a1" and turns.count(job.key) < 2 else None

    async def scenario():
        for key in ("a1", "a2", "a3", "b1", "c1"):
            user = await db.write(bootstrap.ensure_user, "default", key[0], "member")
            await db.write(queue.enqueue, OTHER, key, user_id=user.id)
        async with running(db, {OTHER: take_turn}) as job_worker:
            await job_worker.wait(OTHER.name, "a3")

    run(scenario())
    assert turns == ["a1", "b1", "c1", "a2", "b1", "c1", "a3", "a2", "a3"]


def test_a_recurring_job_has_one_row_and_writes_nothing_while_it_has_no_work(db, monkeypatch):
    monkeypatch.setattr(worker, "POLL_SECONDS", 0.01)
    work, checks, commits = [], [], []
    kind = JobKind(
        "test.tidy", "Tidying", every=timedelta(milliseconds=10), has_work=lambda _: checks.append(1) or work
    )

    async def scenario():
        async with running(db, {kind: (handler := Handler())}), running(db, {kind: handler}):
            event.listen(db._engine, "commit", commits.append)
            while len(checks) < 10:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
            assert (commits, handler.started.qsize()) == ([], 0)
            work.append("some")
            assert len({(await handler.started.get()).id for _ in range(3)}) == 1

    run(scenario())
    assert len(stored(db)) == 1


def test_a_command_runs_only_the_job_that_it_waits_for(db):
    async def scenario():
        for key in ("the server's", "mine"):
            await db.write(queue.enqueue, GREET, key)
        async with running(db, {GREET: Handler()}, is_server=False) as job_worker:
            await job_worker.wait(GREET.name, "mine")

    run(scenario())
    assert [job.key for job in stored(db)] == ["the server's"]
