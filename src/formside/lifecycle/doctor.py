"""Checks an installation, part by part."""

from collections.abc import AsyncIterator
from contextlib import aclosing, closing
from typing import NamedTuple

from sqlalchemy import make_url

from formside.accounts import workspaces
from formside.accounts.workspaces import Workspace
from formside.documents import jobs
from formside.lifecycle import installation
from formside.problems import Problem
from formside.providers import store as providers
from formside.providers.builtin import CATALOGUE, BuiltinModels
from formside.providers.gateway import Gateway
from formside.providers.kinds import AgentProvider, Builtin
from formside.providers.messages import ProviderError
from formside.providers.store import Configured
from formside.settings import Settings
from formside.tools.interface import ToolFailure
from formside.tools.native.sandbox import Sandbox


class Finding(NamedTuple):
    is_ok: bool
    subject: str
    detail: str


async def examine(settings: Settings) -> AsyncIterator[Finding]:
    subject = "database"
    try:
        if not installation.has_data(settings):  # and none is made, so that a restore can follow
            yield Finding(True, subject, f"{make_url(settings.database_url)} is empty, ready for `serve` or `restore`")
            yield _try_tesseract(workspaces.DEFAULT, Workspace(title="Formside"))
            yield await _try_sandbox()
            return
        db = installation.open_database(settings)
        yield Finding(True, subject, f"{db.url} is up to date")
        subject = "secret key"
        vault = installation.open_vault(settings, db)
        yield Finding(True, subject, "matches the database")
    except Problem as problem:
        yield Finding(False, subject, problem.detail)
        return
    with closing(db), db.reading() as connection:
        known = workspaces.every(connection)
        every = [(key, each) for key in known for each in providers.every(connection, key).values()]
    for key, each in known.items():
        yield _try_tesseract(key, each)
    yield await _try_sandbox()
    async with (
        aclosing(BuiltinModels(settings.models)) as models,
        aclosing(Gateway(vault, models, settings.provider_timeout)) as gateway,
    ):
        for workspace, configured in every:
            # An agent answers through other providers, which are tried themselves.
            if configured.provider.enabled and not isinstance(configured.provider, AgentProvider):
                yield await _try_provider(gateway, models, workspace, configured)


def _try_tesseract(key: str, workspace: Workspace) -> Finding:
    lack = jobs.lacking(workspace.ocr_languages)
    return Finding(not lack, f"reading scans in {key}", lack or f"Tesseract has {', '.join(workspace.ocr_languages)}")


async def _try_sandbox() -> Finding:
    sandbox = Sandbox()
    engine, why = await sandbox.choice()
    try:
        result = await sandbox.run("print(6 * 7)")
    except (ToolFailure, OSError, RuntimeError) as error:
        return Finding(False, "code sandbox", f"{engine.name} fails: {error}")
    detail = f"{engine.name} fails: {result.text}" if result.is_error else f"{engine.name} runs {engine.abilities}"
    return Finding(not result.is_error, "code sandbox", f"{detail} ({why})" if why else detail)


async def _try_provider(gateway: Gateway, models: BuiltinModels, workspace: str, configured: Configured) -> Finding:
    model = configured.provider.model if isinstance(configured.provider, Builtin) else None
    subject = f"built-in model of {workspace}" if model else f"provider {configured.key} of {workspace}"
    if model in CATALOGUE and models.progress(model).stage == "absent":
        return Finding(True, subject, f"{model} is not downloaded yet; its first use downloads {CATALOGUE[model]} MB")
    try:
        return Finding(True, subject, f"{await gateway.probe(configured)} answers")
    except ProviderError as error:
        return Finding(False, subject, (model and models.progress(model).cause) or error.detail)
