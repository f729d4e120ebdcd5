"""Runs the checks of one press of Run, one after another. A form has one such suite run at a time.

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
from formside.chat.request.prepare import UnattendedOptions
from formside.chat.run.runner import ChatRunner
from formside.checks import assertions, outcomes, run_check
from formside.checks.assertions import CheckResult
from formside.db import Json, Timestamp, metadata, new_id, now, owner_column, upsert
from formside.forms.design.saved_checks import Check
from formside.forms.store import Form
from formside.i18n import _
from formside.jobs.background import BackgroundTasks
from formside.problems import Conflict, NotFound
from formside.serialization import JsonStruct

HEARTBEAT_SECONDS = 1
LEASE = timedelta(seconds=15)

logger = logging.getLogger(__name__)


class SuiteRun(NamedTuple):
    id: str
    user: User
    form: Form
    checks: Sequence[Check]
    override: UnattendedOptions


class SuiteProgress(JsonStruct, frozen=True):
    questions: tuple[str, ...]
    done: int = 0

    @property
    def waiting(self) -> tuple[str, ...]:
        """The questions that have no outcome yet. The first is being asked."""
        return self.questions[self.done :]


suite_runs = Table(
    "check_rounds",
    metadata,
    owner_column("form_id", "forms.id", primary_key=True),
    Column("id", Text, nullable=False),
    Column("progress", Json(SuiteProgress), nullable=False),
    Column("lease", Timestamp, nullable=False),
)


async def run_suite(
    runner: ChatRunner, user: User, form: Form, checks: Sequence[Check], override: UnattendedOptions
) -> AsyncIterator[CheckResult]:
    is_comparison = bool(override.provider or override.model)
    for check in checks:
        outcome = await run_check.run_check(runner, user, form.key, check, override)
        await runner.services.db.write(outcomes.save, form, check, outcome, is_comparison)
        yield assertions.evaluate_check(check, outcome)


class SuiteRunner:
    """Runs suites in the background of this server, for the designer."""

    def __init__(self, runner: ChatRunner) -> None:
        self._runner = runner
        self._db = runner.services.db
        self._background = BackgroundTasks()

    def start(self, suite_run: SuiteRun) -> None:
        results = run_suite(self._runner, suite_run.user, suite_run.form, suite_run.checks, suite_run.override)
        self._background.start(self._run_under_lease(suite_run.id, results))

    async def aclose(self) -> None:
        await self._background.aclose()

    async def _run_under_lease(self, suite_run_id: str, results: AsyncIterator[CheckResult]) -> None:
        async def work() -> None:
            async for _result in results:
                await self._db.write(_renew_lease, suite_run_id, finished=1)

        working = asyncio.create_task(work())
        try:
            while not working.done() and await self._db.write(_renew_lease, suite_run_id):
                await asyncio.wait([working], timeout=HEARTBEAT_SECONDS)
        finally:
            working.cancel()
            try:
                with suppress(asyncio.CancelledError, NotFound):  # it was stopped, or its form was deleted
                    await working
            except Exception:
                logger.exception("A form's checks could not be run")
            await self._db.write(stop, id=suite_run_id)


def get_progress(connection: Connection, form: Form) -> SuiteProgress | None:
    found: SuiteProgress | None = connection.scalar(
        select(suite_runs.c.progress).filter_by(form_id=form.id).where(suite_runs.c.lease > now())
    )
    return found


def stop(connection: Connection, /, **which: str) -> None:
    """Stop a suite run, named by `form_id` or by `id`."""
    connection.execute(delete(suite_runs).filter_by(**which))


def begin(
    connection: Connection, user: User, form: Form, checks: Sequence[Check], override: UnattendedOptions
) -> SuiteRun:
    """Store a new suite run for a locked form. Pass it to `SuiteRunner.start` once this is committed."""
    if get_progress(connection, form):
        raise Conflict(_("The checks are already running."))
    if override.provider or override.model:
        outcomes.remove_comparison(connection, form)
    first = SuiteProgress(tuple(check.question for check in checks))
    upsert(connection, suite_runs, form_id=form.id, id=(suite_run_id := new_id()), progress=first, lease=now() + LEASE)
    return SuiteRun(suite_run_id, user, form, checks, override)


def _renew_lease(connection: Connection, suite_run_id: str, finished: int = 0) -> bool:
    """Extend the lease and count the finished checks. Gives whether the suite run should go on."""
    update_run = update(suite_runs).filter_by(id=suite_run_id)
    progress = connection.scalar(update_run.values(lease=now() + LEASE).returning(suite_runs.c.progress))
    if progress and finished:
        connection.execute(update_run.values(progress=structs.replace(progress, done=progress.done + finished)))
    return progress is not None
