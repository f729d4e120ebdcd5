"""Keeps a packed copy of a form's submissions, in blocks, from which lists and summaries are worked out.

Submitting and deciding only leave a submission marked as not packed. A reader packs those few for itself, so it is
always up to date, and a job stores them once there are many. Deleting a submission deletes its block, in the same
transaction, so the copy never outlives it.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    LargeBinary,
    Row,
    Table,
    Text,
    delete,
    false,
    func,
    insert,
    select,
    update,
)

from formside.db import Database, for_update, metadata, new_id, owner_column
from formside.db.optimistic import Outdated, retry_if_outdated
from formside.forms import store as form_store
from formside.forms import versions
from formside.forms.store import Form, forms
from formside.i18n import N_
from formside.jobs import queue
from formside.jobs.queue import Job, JobKind
from formside.jobs.worker import JobWorker
from formside.submissions.results import packing
from formside.submissions.results.packing import PackedBlock
from formside.submissions.store import submissions

PACK_RESULTS = JobKind("pack_results", N_("Preparing a form’s results"))
BLOCK_SIZE = 2000  # submissions
BLOCK_BYTES = 2_000_000  # of their values
MAX_UNPACKED = 50  # submissions of a form, from which the job runs

blocks = Table(
    "result_blocks",
    metadata,
    Column("id", Text, primary_key=True),
    owner_column("form_id", "forms.id", index=True),
    Column("is_full", Boolean, nullable=False),
    Column("ids", LargeBinary, nullable=False),
)

series = Table(
    "result_series",
    metadata,
    Column("form_id", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    owner_column("block_id", "result_blocks.id", primary_key=True, index=True),
    Column("positions", LargeBinary, nullable=False),
    Column("numbers", LargeBinary, nullable=False),
    Column("texts", LargeBinary, nullable=False),
)

TABLES = (blocks, series)

_IS_UNPACKED = submissions.c.is_packed == false()
_STAMP = tuple(submissions.c["id", "revision", "block_id"])  # what must still hold when a block is stored


class _NewBlock(NamedTuple):
    form: Form
    packed: PackedBlock
    is_full: bool
    stamps: set[tuple[Any, ...]]
    replaces: str | None


def register_job(worker: JobWorker, db: Database) -> None:
    worker.register(PACK_RESULTS, partial(_pack_form, db))


async def catch_up(db: Database) -> None:
    """Have what was stored by an earlier release packed."""

    def list_due(connection: Connection) -> list[Form]:
        every_form = [Form(**row._asdict()) for row in connection.execute(select(forms))]
        return [form for form in every_form if form.version and _is_due(connection, form)]

    for form in await db.read(list_due):
        await db.write(enqueue_if_due, form)


def enqueue_if_due(connection: Connection, form: Form) -> None:
    if _is_due(connection, form):
        queue.enqueue(connection, PACK_RESULTS, f"{form.key} {form.id}", workspace=form.workspace)


def unpack_holders(connection: Connection, form: Form, submission_ids: Collection[str]) -> None:
    """Delete the blocks that hold any revision of these submissions, which the caller has locked."""
    holders = select(submissions.c.block_id).filter_by(form_id=form.id).where(submissions.c.id.in_(submission_ids))
    for block_id in sorted(set(filter(None, connection.scalars(holders)))):
        _delete_block(connection, form, block_id)


def pack_the_rest(connection: Connection, form: Form) -> Iterator[PackedBlock]:
    """Pack the submissions whose latest revision no stored block has."""
    unpacked = select(submissions.c.id, submissions.c.size).filter_by(form_id=form.id).where(_IS_UNPACKED)
    left = sorted(connection.execute(unpacked), key=lambda row: row.id)
    while left:
        count = _count_fitting(left)
        yield _pack(connection, form, [row.id for row in left[:count]])
        left = left[count:]


async def _pack_form(db: Database, job: Job) -> None:
    async def store_next() -> bool:
        if block := await db.compute(_prepare_block, job):
            await db.write(_store_block, block)
        return block is not None

    while await retry_if_outdated(store_next):
        pass


def _is_due(connection: Connection, form: Form) -> bool:
    unpacked = select(submissions.c.size).filter_by(form_id=form.id).where(_IS_UNPACKED).limit(MAX_UNPACKED).subquery()
    count, size = connection.execute(select(func.count(), func.sum(unpacked.c.size))).one()
    return bool(count >= MAX_UNPACKED or (size or 0) >= BLOCK_BYTES)


def _prepare_block(connection: Connection, job: Job) -> _NewBlock | None:
    """Pack the next block. It replaces one that has room, or else one with a submission that has been revised."""
    form = form_store.find(connection, str(job.workspace), job.key.split()[0])
    if not (form and _is_due(connection, form)):
        return None

    def list_members(condition: ColumnElement[bool]) -> Sequence[Row[*tuple[Any, ...]]]:
        members = select(*_STAMP, submissions.c.size).filter_by(form_id=form.id).where(condition)
        return connection.execute(members.order_by(submissions.c.id).limit(BLOCK_SIZE)).all()

    if loose := list_members(submissions.c.block_id.is_(None)):
        replaces = connection.scalar(select(blocks.c.id).filter_by(form_id=form.id, is_full=False).limit(1))
    else:
        replaces = connection.scalar(
            select(submissions.c.block_id).filter_by(form_id=form.id).where(_IS_UNPACKED).limit(1)
        )
    candidates = [*(list_members(submissions.c.block_id == replaces) if replaces else ()), *loose]
    members = sorted(candidates[: _count_fitting(candidates)], key=lambda row: row.id)
    is_full = len(members) == BLOCK_SIZE or sum(row.size for row in members) >= BLOCK_BYTES
    packed = _pack(connection, form, [row.id for row in members])
    return _NewBlock(form, packed, is_full, {(row.id, row.revision, row.block_id) for row in members}, replaces)


def _store_block(connection: Connection, block: _NewBlock) -> None:
    form, block_id = block.form, new_id()
    is_member = (submissions.c.form_id == form.id) & submissions.c.id.in_([stamp[0] for stamp in block.stamps])
    locked = connection.execute(for_update(select(*_STAMP).where(is_member).order_by(submissions.c.id)))
    if set(map(tuple, locked)) != block.stamps:
        raise Outdated
    connection.execute(insert(blocks).values(id=block_id, form_id=form.id, is_full=block.is_full, ids=block.packed.ids))
    owners = {"form_id": form.id, "block_id": block_id}
    connection.execute(
        insert(series), [owners | {"name": name, **each._asdict()} for name, each in block.packed.series.items()]
    )
    connection.execute(update(submissions).where(is_member).values(block_id=block_id, is_packed=True))
    if block.replaces:
        _delete_block(connection, form, block.replaces)


def _delete_block(connection: Connection, form: Form, block_id: str) -> None:
    members = update(submissions).filter_by(form_id=form.id, block_id=block_id)
    connection.execute(members.values(block_id=None, is_packed=False))
    connection.execute(delete(blocks).filter_by(id=block_id))


def _count_fitting(rows: Sequence[Row[*tuple[Any, ...]]]) -> int:
    """Say how many of these submissions, from the first, go into one block."""
    sizes = list(accumulate(row.size for row in rows[:BLOCK_SIZE]))
    return min(bisect_left(sizes, BLOCK_BYTES) + 1, len(sizes))


def _pack(connection: Connection, form: Form, ids: list[str]) -> PackedBlock:
    query = select(submissions).filter_by(form_id=form.id).where(submissions.c.id.in_(ids))
    rows = sorted(connection.execute(query), key=lambda row: row.id)
    return packing.pack(rows, versions.get_definitions(connection, form, {row.version for row in rows}))
