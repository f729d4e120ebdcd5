"""Checks an installation, part by part."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, closing
from typing import NamedTuple
from urllib.parse import urlsplit

from sqlalchemy import Connection, make_url

from formside import outbound
from formside.accounts import workspaces
from formside.accounts.oidc import issuers, protocol
from formside.accounts.oidc.issuers import StoredIssuer
from formside.accounts.workspaces import Workspace
from formside.db import Database, notify
from formside.documents import worker_tasks
from formside.jobs import queue
from formside.ops import installation
from formside.problems import Problem
from formside.providers import probes
from formside.providers import store as providers
from formside.providers.builtin import CATALOGUE, EMBEDDING_MODELS, BuiltinModels, ModelFailed
from formside.providers.embedders import Embedders
from formside.providers.gateway import ProviderGateway
from formside.providers.messages import ProviderError
from formside.providers.store import StoredProvider
from formside.search import collections
from formside.search.embedder import Embedder, EmbeddingFailed
from formside.settings import NetworkSettings, Settings, SmtpSettings, locate_model_cache
from formside.tools import servers
from formside.tools.connections import McpConnections
from formside.tools.interface import ToolFailure
from formside.tools.native.sandbox import Sandbox
from formside.tools.server_types import Http
from formside.vault import Vault
from formside.workflows import provider_advice


class Diagnosis(NamedTuple):
    is_ok: bool
    subject: str
    detail: str


async def diagnose(settings: Settings) -> AsyncIterator[Diagnosis]:
    subject = "certificates"
    try:
        outbound.load_ssl_context(settings.network)
        if file := settings.network.certificate_file:
            yield Diagnosis(True, subject, f"those in {file} are trusted, beside the system’s")
        if settings.network.proxy_url:
            yield await _check_proxy(settings.network)
        if settings.smtp:
            yield await _check_mail_server(settings, settings.smtp)
        subject = "database"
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
    with closing(db):
        with db.reading() as connection:
            known = workspaces.list_all(connection)
            all_providers = [(key, each) for key in known for each in providers.list_all(connection, key).values()]
            all_issuers = {key: found for key in known if (found := issuers.find(connection, key))}
            diagnoses = [_check_jobs(connection, key) for key in known]
        if not db.is_sqlite:
            diagnoses.append(await _check_notifications(db))
        for key in known:
            diagnoses += await _check_mcp_servers(db, vault, key)
    for diagnosis in diagnoses:
        yield diagnosis
    for key, each in known.items():
        yield _check_tesseract(key, each)
    yield await _check_sandbox()
    for key, issuer in all_issuers.items():
        yield await _check_single_sign_on(key, issuer)
    async with (
        aclosing(BuiltinModels(settings.models)) as models,
        aclosing(ProviderGateway(vault, models, settings.provider_timeout)) as gateway,
        aclosing(Embedders(gateway, models, settings.embedding_model)) as embedders,
    ):
        for workspace, stored in all_providers:
            # An agent answers through other providers, which are tried themselves.
            if stored.provider.enabled and not stored.provider.agent_id:
                yield await _check_provider(settings, gateway, models, workspace, stored)
        with closing(db), db.reading() as connection:
            in_use = _list_embedders(connection, embedders)
        for workspace, embedder in in_use:
            yield await _check_embedder(settings, workspace, embedder)


async def _check_proxy(network: NetworkSettings) -> Diagnosis:
    address = urlsplit(url := network.proxy_url or "").netloc.rpartition("@")[2]  # without the password
    try:
        await outbound.check_proxy(url)
    except outbound.NetworkSetupError as error:
        return Diagnosis(False, "proxy", f"{address}: {error}")
    return Diagnosis(True, "proxy", f"{address} takes connections; excepted: {', '.join(network.no_proxy) or 'none'}")


async def _check_mail_server(settings: Settings, server: SmtpSettings) -> Diagnosis:
    from formside.mail import smtp

    address = f"{server.scheme}://{server.host}:{server.port}"
    try:
        await smtp.check_server(server, outbound.load_ssl_context(settings.network))
    except smtp.SmtpFailure as failure:
        return Diagnosis(False, "e-mail", f"{address}: {failure.cause} {failure.reply}")
    if not settings.public_url:
        return Diagnosis(False, "e-mail", "mails with a link to this server wait until FORMSIDE_PUBLIC_URL is set")
    detail = f"{address} takes mail from {server.sender}; links lead to {settings.public_url}"
    is_exposed = server.scheme == "smtp" and server.username
    return Diagnosis(True, "e-mail", detail + ("; its password is sent unencrypted" if is_exposed else ""))


async def _check_notifications(db: Database) -> Diagnosis:
    if await notify.can_listen(db):
        return Diagnosis(True, "notifications", "servers hear of each other’s changes at once")
    detail = (
        "none arrive, as with PgBouncer in transaction mode. All works, but several servers see each other’s "
        "changes up to 5 seconds late. Session mode has no such delay"
    )
    return Diagnosis(True, "notifications", detail)


async def _check_mcp_servers(db: Database, vault: Vault, workspace: str) -> list[Diagnosis]:
    """Ask each server that is reached over HTTP for its tools. No command is started."""
    stored = await db.read(servers.list_all, workspace)
    async with aclosing(McpConnections(db, vault)) as connections:
        listings = (connections.list_tools(each) for each in stored.values() if isinstance(each.settings, Http))
        listed = await asyncio.gather(*listings)
    return [
        Diagnosis(
            not each.last_error,
            f"MCP server {each.key} of {workspace}",
            " ".join(each.last_error.split()) if each.last_error else "lists its tools",
        )
        for each in listed
    ]


async def _check_single_sign_on(workspace: str, stored: StoredIssuer) -> Diagnosis:
    subject = f"single sign-on of {workspace}"
    try:
        await protocol.discover(stored.issuer.url, allow_private=stored.allow_private)
    except protocol.OidcError as error:
        return Diagnosis(False, subject, error.detail)
    return Diagnosis(True, subject, f"{stored.issuer.url} answers")


async def _check_absent_model(settings: Settings, subject: str, model: str) -> Diagnosis:
    """Say that a model will be downloaded. Where the settings suggest a closed network, first see that it can be."""
    if settings.network.proxy_url or settings.models != locate_model_cache():
        from formside.providers.builtin.download import check_download

        try:
            await asyncio.to_thread(check_download, model)
        except ModelFailed as error:
            return Diagnosis(False, subject, f"{model} is not in {settings.models}. {error}")
    size = (CATALOGUE | EMBEDDING_MODELS)[model]
    return Diagnosis(True, subject, f"{model} is not downloaded yet; its first use downloads {size} MB")


def _list_embedders(connection: Connection, embedders: Embedders) -> list[tuple[str, Embedder]]:
    """List the embedders that each workspace's collections use."""
    chosen = {
        (workspace, embedder.id): (workspace, embedder)
        for workspace in workspaces.list_all(connection)
        for collection in collections.list_all(connection, workspace).values()
        if (embedder := embedders.choose(connection, workspace, collection.language))
    }
    return list(chosen.values())


async def _check_embedder(settings: Settings, workspace: str, embedder: Embedder) -> Diagnosis:
    subject = f"search by meaning in {workspace}"
    if embedder.is_preparing:
        return await _check_absent_model(settings, subject, embedder.title)
    try:
        await embedder.embed(["Is this working?"])
    except EmbeddingFailed as error:
        return Diagnosis(False, subject, f"{embedder.title}: {embedder.describe_delay() or error}")
    return Diagnosis(True, subject, f"{embedder.title} answers")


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
    settings: Settings, gateway: ProviderGateway, models: BuiltinModels, workspace: str, stored: StoredProvider
) -> Diagnosis:
    model = stored.provider.local_model
    subject = f"built-in model of {workspace}" if model else f"provider {stored.key} of {workspace}"
    if model in CATALOGUE and models.progress(model).stage == "absent":
        return await _check_absent_model(settings, subject, model)
    try:
        return Diagnosis(True, subject, f"{await probes.probe_answer(gateway, stored)} answers")
    except ProviderError as error:
        return Diagnosis(
            False, subject, (model and models.progress(model).cause) or provider_advice.describe_failure(error)
        )
