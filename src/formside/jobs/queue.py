"""The table of jobs, and the queries that add, claim and end them.

A row exists until its job has succeeded. `due` says when a worker may next take it. For a running job, that is the end
of its lease, so the job of a server that died comes due like any other.

Users take turns: when a run ends, all of its user's jobs of that kind go to the back of the line. A kind can
instead have lanes, such as one for each webhook. Each lane then has its own line and its own slots.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    Index,
    Integer,
    Select,
    Table,
    Text,
    UniqueConstraint,
    case,
    delete,
    func,
    literal,
    or_,
    select,
    update,
)

from formside.db import Timestamp, insert_missing, metadata, new_id, notify, now, owner_column, workspace_column
from formside.db.schema import dialect_insert
from formside.i18n import N_, current_language

CHANNEL = "formside_jobs"
LEASE = timedelta(seconds=15)
FIRST_RETRY = timedelta(seconds=5)
LONGEST_RETRY = timedelta(hours=1)
FAILING_AFTER = 3  # failures in a row, from which administrators see a job

_SERVER_DIED = N_("The server stopped responding while it ran this job.")


@dataclass(frozen=True)
class JobKind:
    name: str  # stored in the table, so it never changes
    title: str  # for administrators, marked with `N_`
    concurrency: int = 1  # in each process. A kind has its slots to itself, so it cannot starve another
    every: timedelta | None = None  # makes it recur, at most this long after each run
    longest_retry: timedelta = LONGEST_RETRY
    has_work: Callable[[Connection], object] | None = None  # holds a due job back, without a write, while it is falsy
    has_lanes: bool = False  # each of its jobs names a `lane`, and `concurrency` is for each lane


class Job(NamedTuple):
    id: str
    kind: str
    key: str
    workspace: str | None
    user_id: str | None
    language: str
    due: datetime
    worker: str | None
    failures: int
    cause: str | None
    lane: str | None


jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("key", Text, nullable=False),
    workspace_column(nullable=True),  # null for the whole server's jobs
    # One column for each kind of subject, so that deleting or erasing the subject deletes its jobs.
    owner_column("document_id", "documents.id", nullable=True, index=True),
    owner_column("collection_id", "collections.id", nullable=True, index=True),
    owner_column("delivery_id", "webhook_deliveries.id", nullable=True, index=True),
    Column("user_id", Text, ForeignKey("users.id", ondelete="SET NULL"), index=True),  # whose turn it uses
    Column("last_turn", Timestamp),  # when a run of this kind last ended for that user
    Column("language", Text, nullable=False),  # of the request that caused it
    Column("due", Timestamp, nullable=False),
    Column("worker", Text),  # the one that is running it
    Column("run_again", Boolean, nullable=False, default=False),  # it was enqueued again while it was running
    Column("failures", Integer, nullable=False, default=0),  # in a row
    Column("cause", Text),  # of the last failure: a fixed sentence, in English
    Column("lane", Text),
    UniqueConstraint("kind", "key"),
    Index(None, "kind", "lane", "due"),
    Index(None, "kind", "due"),
)

_JOB_COLUMNS = [jobs.c[name] for name in Job._fields]


def enqueue(connection: Connection, /, kind: JobKind, key: str = "", **owners: str | None) -> None:
    """Store a job, which starts once this transaction commits.

    `owners` are its `workspace`, its subject's column, and its `lane` or the `user_id` whose turn it uses.

    There is one job for each kind and key. If it is waiting for a retry, it is tried now. If it is running, it runs
    once more, since it may have read too early to see this transaction.
    """
    enqueue_many(connection, kind, {key: owners})


def enqueue_many(connection: Connection, kind: JobKind, owners_by_key: Mapping[str, Mapping[str, str | None]]) -> None:
    """Store one job or more, as `enqueue` does, with one statement. All must name the same columns."""
    rows = [{**_new_row(kind, key, now()), **owners} for key, owners in owners_by_key.items()]
    insert = dialect_insert(connection.dialect.name, jobs)
    connection.execute(insert.on_conflict_do_update(index_elements=["kind", "key"], set_=_run_soon()), rows)
    notify.signal(connection, CHANNEL)


def schedule_recurring(connection: Connection, kinds: Collection[JobKind], first_due: datetime) -> None:
    """Give each recurring kind its one row, unless it has it."""
    insert_missing(connection, jobs, [_new_row(kind, "", first_due) for kind in kinds if kind.every])


def find(connection: Connection, kind: str, key: str) -> Job | None:
    row = connection.execute(select(*_JOB_COLUMNS).filter_by(kind=kind, key=key)).first()
    return Job(*row) if row else None


def get_waits(
    connection: Connection, kinds: Collection[JobKind], *where: ColumnElement[bool]
) -> dict[tuple[JobKind, str | None], timedelta]:
    """Say how long it is until the next job of each kind and lane is due. Those with nothing to do are left out."""
    earliest = (select(func.min(jobs.c.due)).where(jobs.c.kind == kind.name, *where) for kind in kinds)
    times = connection.execute(select(*(query.scalar_subquery() for query in earliest))).one() if kinds else ()
    waits: dict[tuple[JobKind, str | None], timedelta] = {}
    moment = now()
    for kind, first in zip(kinds, times, strict=True):
        if first and (first > moment or not kind.has_work or kind.has_work(connection)):
            lanes = _list_lanes(connection, kind, *where) if kind.has_lanes else [(None, first)]
            waits |= {(kind, lane): max(due - moment, timedelta()) for lane, due in lanes}
    return waits


def has_due_job(connection: Connection, kind: JobKind) -> bool:
    """Say whether a job of this kind is waiting for a slot."""
    return bool(connection.scalar(select(jobs.c.id).where(jobs.c.kind == kind.name, jobs.c.due <= now()).limit(1)))


def claim(connection: Connection, worker: str, kind: JobKind, limit: int, *where: ColumnElement[bool]) -> list[Job]:
    """Lease the longest-waiting due jobs of a kind. Taking one over from a dead server counts as a failure."""
    due = _lock_available(jobs.c.kind == kind.name, jobs.c.due <= now(), *where)
    turns = [] if kind.has_lanes else [func.coalesce(jobs.c.last_turn, jobs.c.due)]  # a lane is read off its index
    first = due.order_by(*turns, jobs.c.due).limit(limit)
    if not (ids := connection.scalars(first).all()):
        return []
    was_abandoned = jobs.c.worker.is_not(None)
    lease = update(jobs).values(
        worker=worker,
        due=now() + LEASE,
        run_again=False,
        failures=jobs.c.failures + case((was_abandoned, 1), else_=0),
        cause=case((was_abandoned, _SERVER_DIED), else_=jobs.c.cause),
    )
    return [Job(*row) for row in connection.execute(lease.where(jobs.c.id.in_(ids)).returning(*_JOB_COLUMNS))]


def renew_leases(connection: Connection, worker: str, ids: Collection[str]) -> set[str]:
    """Extend the leases of these jobs, and return the ids of those that the worker still holds."""
    held = jobs.c.id.in_(ids), jobs.c.worker == worker
    connection.execute(update(jobs).where(jobs.c.id.in_(_lock_available(*held))).values(due=now() + LEASE))
    return set(connection.scalars(select(jobs.c.id).where(*held)))


def release_leases(connection: Connection, worker: str) -> None:
    """Hand a stopping worker's jobs back, for another to take at once."""
    held = _lock_available(jobs.c.worker == worker)
    if connection.execute(update(jobs).where(jobs.c.id.in_(held)).values(worker=None, due=now())).rowcount:
        notify.signal(connection, CHANNEL)


def expire_leases(connection: Connection) -> None:
    """Make every running job due, when its server is known to be gone."""
    connection.execute(update(jobs).where(jobs.c.worker.is_not(None)).values(due=now()))


def record_success(connection: Connection, job: Job, again_after: timedelta | None) -> None:
    _end_turn(connection, job)
    if again_after is None:
        connection.execute(delete(jobs).filter_by(id=job.id, worker=job.worker, run_again=False))
    _reschedule(connection, job, again_after or timedelta(), failures=0, cause=None)


def record_failure(connection: Connection, job: Job, cause: str, longest_wait: timedelta = LONGEST_RETRY) -> None:
    """Put a job off until its next try."""
    _end_turn(connection, job)
    delay = min(retry_delay(job.failures + 1), longest_wait)
    _reschedule(connection, job, delay, failures=job.failures + 1, cause=cause)


def retry_delay(failures: int) -> timedelta:
    """The wait after this many failures in a row. It doubles each time, up to `LONGEST_RETRY`."""
    return min(FIRST_RETRY * (1 << min(failures - 1, 20)), LONGEST_RETRY)


def list_failing(
    connection: Connection, workspace: str, *, with_server_wide: bool, limit: int
) -> tuple[list[Job], int]:
    """List the jobs that keep failing, the worst first, and count them all."""
    failing = jobs.c.failures >= FAILING_AFTER, _belongs_to(workspace, with_server_wide)
    worst = select(*_JOB_COLUMNS).where(*failing).order_by(jobs.c.failures.desc(), jobs.c.id).limit(limit)
    total = connection.execute(select(func.count()).where(*failing)).scalar_one()
    return [Job(*row) for row in connection.execute(worst)], total


def retry_now(connection: Connection, job_id: str, workspace: str, *, with_server_wide: bool) -> Job | None:
    """End a job's wait for its next try. Returns None if there is no such job."""
    wanted = update(jobs).where(jobs.c.id == job_id, _belongs_to(workspace, with_server_wide))
    row = connection.execute(wanted.values(due=_run_soon()["due"]).returning(*_JOB_COLUMNS)).first()
    notify.signal(connection, CHANNEL)
    return Job(*row) if row else None


def _new_row(kind: JobKind, key: str, due: datetime) -> dict[str, object]:
    return {"id": new_id(), "kind": kind.name, "key": key, "language": current_language(), "due": due}


def _list_lanes(
    connection: Connection, kind: JobKind, *where: ColumnElement[bool]
) -> list[tuple[str | None, datetime]]:
    """List a kind's lanes, each with when its next job is due.

    It jumps through the index from lane to lane. GROUP BY would read every job, so a long lane would slow the others.
    """
    first_lane = select(func.min(jobs.c.lane).label("name")).where(jobs.c.kind == kind.name)
    lanes = first_lane.cte(recursive=True)
    next_lane = first_lane.where(jobs.c.lane > lanes.c.name).scalar_subquery()
    lanes = lanes.union_all(select(next_lane).where(lanes.c.name.is_not(None)))
    # A range leaves PostgreSQL only the lanes' index. With `=`, it may read through another lane's jobs by due time.
    times = select(jobs.c.due).where(jobs.c.kind == kind.name, jobs.c.lane.between(lanes.c.name, lanes.c.name), *where)
    earliest = times.order_by(jobs.c.lane, jobs.c.due).limit(1)
    return [(lane, due) for lane, due in connection.execute(select(lanes.c.name, earliest.scalar_subquery())) if due]


def _run_soon() -> dict[str, object]:
    """The changes that make a waiting job due, and a running one run again. A due job keeps its place in the line."""
    is_running = jobs.c.worker.is_not(None)
    return {"due": case((is_running | (jobs.c.due < now()), jobs.c.due), else_=_moment(now())), "run_again": is_running}


def _end_turn(connection: Connection, job: Job) -> None:
    if job.user_id:
        own = _lock_available(jobs.c.kind == job.kind, jobs.c.user_id == job.user_id)
        connection.execute(update(jobs).where(jobs.c.id.in_(own)).values(last_turn=now()))


def _reschedule(connection: Connection, job: Job, delay: timedelta, **values: object) -> None:
    """End a run. Nothing changes if another worker has taken the job over."""
    due = case((jobs.c.run_again, _moment(now())), else_=_moment(now() + delay))
    connection.execute(update(jobs).filter_by(id=job.id, worker=job.worker).values(worker=None, due=due, **values))
    notify.signal(connection, CHANNEL)


def _moment(time: datetime) -> ColumnElement[datetime]:
    return literal(time, Timestamp)


def _lock_available(*where: ColumnElement[bool]) -> Select[str]:
    """Select and lock jobs, skipping those that another transaction holds. Workers therefore never wait or deadlock."""
    return select(jobs.c.id).where(*where).with_for_update(skip_locked=True)


def _belongs_to(workspace: str, with_server_wide: bool) -> ColumnElement[bool]:
    own = jobs.c.workspace == workspace
    return or_(own, jobs.c.workspace.is_(None)) if with_server_wide else own
