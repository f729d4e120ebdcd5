"""Starts and stops the long-lived services, for the server and for `formside check`."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial
from typing import NamedTuple

from formside import scratch
from formside.accounts.rate_limits import MessageLimits
from formside.chat.run.approvals import Approvals
from formside.chat.run.runner import ChatRunner
from formside.chat.run.services import RunServices
from formside.documents.service import DocumentService
from formside.jobs.worker import JobWorker
from formside.mail.sending import MailSender
from formside.ops.installation import Installation
from formside.providers.builtin import BuiltinModels
from formside.providers.embedders import Embedders
from formside.providers.gateway import ProviderGateway
from formside.search.embedding import CollectionEmbedder
from formside.search.indexer import Indexer
from formside.search.questions import QuestionEmbedder
from formside.submissions.notifications import job as notifications
from formside.submissions.notifications.letterhead import load_letterhead
from formside.submissions.results import blocks
from formside.submissions.webhooks.sender import WebhookSender
from formside.tools.connections import McpConnections
from formside.tools.native import NativeToolRunner
from formside.usage.embedding_meter import EmbeddingMeter
from formside.workflows import evidence, housekeeping, learning, storage


class Services(NamedTuple):
    runner: ChatRunner
    models: BuiltinModels
    embedders: Embedders
    indexer: Indexer
    job_worker: JobWorker


@asynccontextmanager
async def open_services(installation: Installation, *, is_server: bool) -> AsyncIterator[Services]:
    settings, db, vault = installation
    job_worker = JobWorker(db, is_server=is_server)
    async with (
        aclosing(BuiltinModels(settings.models)) as models,
        aclosing(ProviderGateway(vault, models, settings.provider_timeout)) as gateway,
        aclosing(Embedders(gateway, models, settings.embedding_model, EmbeddingMeter(db))) as embedders,
        aclosing(DocumentService(db, job_worker, storage.admit_upload)) as document_service,
        aclosing(McpConnections(db, vault)) as connections,
        aclosing(NativeToolRunner(db, settings)) as natives,
        aclosing(WebhookSender(db, vault, job_worker)),
        aclosing(job_worker),  # last, so that jobs stop before the services that they use
    ):
        indexer = Indexer(db, document_service, job_worker)
        collection_embedder = CollectionEmbedder(db, embedders, job_worker)
        housekeeping.register_jobs(job_worker, db, vault)
        learning.register_job(job_worker, db)
        evidence.register_job(job_worker, db, document_service)
        blocks.register_job(job_worker, db)
        notifications.register_job(job_worker, db, vault)
        make_attachment = partial(notifications.make_attachment, db, document_service)
        mail_sender = MailSender(settings, db, vault, job_worker, make_attachment, load_letterhead)
        await job_worker.start()
        if is_server:
            scratch.remove_abandoned()
            await collection_embedder.catch_up()
            await blocks.catch_up(db)
            await mail_sender.catch_up()
        run_services = RunServices(
            db,
            gateway,
            document_service,
            connections,
            natives,
            QuestionEmbedder(embedders),
            Approvals(db, settings.approval_timeout),
            vault,
        )
        runner = ChatRunner(run_services, MessageLimits(settings), settings.max_runs)
        await runner.open(is_server=is_server)
        try:
            yield Services(runner, models, embedders, indexer, job_worker)
        finally:
            await runner.close()
