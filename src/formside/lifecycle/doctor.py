"""Checks an installation, part by part."""

from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import NamedTuple

from formside.accounts import workspaces
from formside.documents import jobs
from formside.lifecycle.installation import open_database, open_vault
from formside.problems import Problem
from formside.providers import store as providers
from formside.providers.builtin import CATALOGUE, BuiltinModels
from formside.providers.gateway import Gateway
from formside.providers.kinds import Builtin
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
        db = open_database(settings)
        yield Finding(True, subject, f"{db.url} is up to date")
        subject = "secret key"
        vault = open_vault(settings, db)
        yield Finding(True, subject, "matches the database")
    except Problem as problem:
        yield Finding(False, subject, problem.detail)
        return
    with db.reading() as connection:
        every = [
            (key, each) for key in workspaces.every(connection) for each in providers.every(connection, key).values()
        ]
        languages = {key: workspace.ocr_languages for key, workspace in workspaces.every(connection).items()}
    db.close()
    for key, chosen in languages.items():
        lack = jobs.lacking(chosen)
        yield Finding(not lack, f"reading scans in {key}", lack or f"Tesseract has {', '.join(chosen)}")
    yield await _try_sandbox()
    async with (
        aclosing(BuiltinModels(settings.models)) as models,
        aclosing(Gateway(vault, models, settings.provider_timeout)) as gateway,
    ):
        for workspace, configured in every:
            if configured.provider.enabled:
                yield await _try_provider(gateway, models, workspace, configured)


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
