"""The trials of one press of Run, one after another. A form has one round at a time.

Its progress is in the database, under a lease, so any server can show it or stop it.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple

from msgspec import structs
from sqlalchemy import Column, Connection, Table, Text, delete, select, update

from formside.accounts.users import User
from formside.background import Background
from formside.chat.checks import judging, outcomes, trial
from formside.chat.checks.judging import Result
from formside.chat.runner import Runner
from formside.chat.turn import Unattended
from formside.db import Json, Timestamp, metadata, new_id, now, owned_by, upsert
from formside.forms.saved_checks import Check
from formside.forms.store import Form
from formside.i18n import _
from formside.problems import Conflict, NotFound
from formside.shapes import Shape

HEARTBEAT_SECONDS = 1
LEASE = timedelta(seconds=15)

logger = logging.getLogger(__name__)


class Round(NamedTuple):
    id: str
    user: User
    form: Form
    checks: Sequence[Check]
    override: Unattended


class Progress(Shape, frozen=True):
    questions: tuple[str, ...]
    done: int = 0

    @property
    def waiting(self) -> tuple[str, ...]:
        """The first is being asked."""
        return self.questions[self.done :]


rounds = Table(
    "check_rounds",
    metadata,
    owned_by("form_id", "forms.id", primary_key=True),
    Column("id", Text, nullable=False),
    Column("progress", Json(Progress), nullable=False),
    Column("lease", Timestamp, nullable=False),
)


async def run(
    runner: Runner, user: User, form: Form, checks: Sequence[Check], override: Unattended
) -> AsyncIterator[Result]:
    is_comparison = bool(override.provider or override.model)
    for check in checks:
        outcome = await trial.outcome_of(runner, user, form.key, check, override)
        await runner.means.db.write(outcomes.keep, form, check, outcome, is_comparison)
        yield judging.judge(check, outcome)


class Rounds:
    """Those that this server runs in the background, for the designer."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._db = runner.means.db
        self._background = Background()

    def start(self, begun: Round) -> None:
        results = run(self._runner, begun.user, begun.form, begun.checks, begun.override)
        self._background.start(self._keep(begun.id, results))

    async def aclose(self) -> None:
        await self._background.aclose()

    async def _keep(self, round_id: str, results: AsyncIterator[Result]) -> None:
        async def work() -> None:
            async for _result in results:
                await self._db.write(_renew, round_id, steps=1)

        working = asyncio.create_task(work())
        try:
            while not working.done() and await self._db.write(_renew, round_id):
                await asyncio.wait([working], timeout=HEARTBEAT_SECONDS)
        finally:
            working.cancel()
            try:
                with suppress(asyncio.CancelledError, NotFound):  # it was stopped, or its form was deleted
                    await working
            except Exception:
                logger.exception("A form's checks could not be run")
            await self._db.write(stop, id=round_id)


def progress(connection: Connection, form: Form) -> Progress | None:
    found: Progress | None = connection.scalar(
        select(rounds.c.progress).filter_by(form_id=form.id).where(rounds.c.lease > now())
    )
    return found


def stop(connection: Connection, /, **which: str) -> None:
    """By `form_id` or by `id`."""
    connection.execute(delete(rounds).filter_by(**which))


def begin(connection: Connection, user: User, form: Form, checks: Sequence[Check], override: Unattended) -> Round:
    """For a locked form. `Rounds.start` takes it from here, once this is committed."""
    if progress(connection, form):
        raise Conflict(_("The checks are already running."))
    if override.provider or override.model:
        outcomes.forget_comparison(connection, form)
    first = Progress(tuple(check.question for check in checks))
    upsert(connection, rounds, form_id=form.id, id=(round_id := new_id()), progress=first, lease=now() + LEASE)
    return Round(round_id, user, form, checks, override)


def _renew(connection: Connection, round_id: str, steps: int = 0) -> bool:
    """Gives whether it should go on."""
    mine = update(rounds).filter_by(id=round_id)
    so_far = connection.scalar(mine.values(lease=now() + LEASE).returning(rounds.c.progress))
    if so_far and steps:
        connection.execute(mine.values(progress=structs.replace(so_far, done=so_far.done + steps)))
    return so_far is not None
