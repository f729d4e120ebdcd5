"""Checks an installation, part by part."""

from collections.abc import AsyncIterator
from contextlib import aclosing, closing
from typing import NamedTuple

from sqlalchemy import Connection, make_url

from formside.accounts import workspaces
from formside.accounts.workspaces import Workspace
from formside.documents import worker_tasks
from formside.jobs import queue
from formside.ops import installation
from formside.problems import Problem
from formside.providers import probes
from formside.providers import store as providers
from formside.providers.builtin import CATALOGUE, BuiltinModels
from formside.providers.gateway import ProviderGateway
from formside.providers.messages import ProviderError
from formside.providers.store import StoredProvider
from formside.settings import Settings
from formside.tools.interface import ToolFailure
from formside.tools.native.sandbox import Sandbox
from formside.workflows import provider_advice


class Diagnosis(NamedTuple):
    is_ok: bool
    subject: str
    detail: str


async def diagnose(settings: Settings) -> AsyncIterator[Diagnosis]:
    subject = "database"
    try:
        if not installation.has_data(settings):  # and none is made, so that a restore can follow
            yield Diagnosis(
                True, subject, f"{make_url(settings.database_url)} is empty, ready for `serve` or `restore`"
            )
            yield _check_tesseract(workspaces.DEFAULT_WORKSPACE, Workspace(title="Formside"))
            yield await _check_sandbox()
            return
        db = installation.open_database(settings)
        yield Diagnosis(True, subject, f"{db.url} is up to date")
        subject = "secret key"
        vault = installation.open_vault(settings, db)
        yield Diagnosis(True, subject, "matches the database")
    except Problem as problem:
        yield Diagnosis(False, subject, problem.detail)
        return
    with closing(db), db.reading() as connection:
        known = workspaces.list_all(connection)
        all_providers = [(key, each) for key in known for each in providers.list_all(connection, key).values()]
        job_diagnoses = [_check_jobs(connection, key) for key in known]
    for diagnosis in job_diagnoses:
        yield diagnosis
    for key, each in known.items():
        yield _check_tesseract(key, each)
    yield await _check_sandbox()
    async with (
        aclosing(BuiltinModels(settings.models)) as models,
        aclosing(ProviderGateway(vault, models, settings.provider_timeout)) as gateway,
    ):
        for workspace, stored in all_providers:
            # An agent answers through other providers, which are tried themselves.
            if stored.provider.enabled and not stored.provider.agent_id:
                yield await _check_provider(gateway, models, workspace, stored)


def _check_jobs(connection: Connection, workspace: str) -> Diagnosis:
    is_default, subject = workspace == workspaces.DEFAULT_WORKSPACE, f"background jobs of {workspace}"
    worst, total = queue.list_failing(connection, workspace, with_server_wide=is_default, limit=1)
    if not worst:
        return Diagnosis(True, subject, "none keeps failing")
    job = worst[0]
    return Diagnosis(
        False, subject, f"{total} failing; the worst, {job.kind}, has failed {job.failures} times: {job.cause}"
    )


def _check_tesseract(key: str, workspace: Workspace) -> Diagnosis:
    missing = worker_tasks.describe_missing_ocr(workspace.ocr_languages)
    return Diagnosis(
        not missing, f"reading scans in {key}", missing or f"Tesseract has {', '.join(workspace.ocr_languages)}"
    )


async def _check_sandbox() -> Diagnosis:
    sandbox = Sandbox()
    engine, why = await sandbox.choose_engine()
    try:
        result = await sandbox.run("print(6 * 7)")
    except (ToolFailure, OSError, RuntimeError) as error:
        return Diagnosis(False, "code sandbox", f"{engine.name} fails: {error}")
    detail = f"{engine.name} fails: {result.text}" if result.is_error else f"{engine.name} runs {engine.abilities}"
    return Diagnosis(not result.is_error, "code sandbox", f"{detail} ({why})" if why else detail)


async def _check_provider(
    gateway: ProviderGateway, models: BuiltinModels, workspace: str, stored: StoredProvider
) -> Diagnosis:
    model = stored.provider.local_model
    subject = f"built-in model of {workspace}" if model else f"provider {stored.key} of {workspace}"
    if model in CATALOGUE and models.progress(model).stage == "absent":
        return Diagnosis(True, subject, f"{model} is not downloaded yet; its first use downloads {CATALOGUE[model]} MB")
    try:
        return Diagnosis(True, subject, f"{await probes.probe_answer(gateway, stored)} answers")
    except ProviderError as error:
        return Diagnosis(
            False, subject, (model and models.progress(model).cause) or provider_advice.describe_failure(error)
        )
