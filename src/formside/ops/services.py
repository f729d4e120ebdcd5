"""The runner with all its means, as both the server and `formside check` need it."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from formside.accounts.rate_limits import MessageLimits
from formside.chat.run.approvals import Approvals
from formside.chat.run.runner import ChatRunner
from formside.chat.run.services import RunServices
from formside.documents.service import DocumentService
from formside.ops.installation import Installation
from formside.providers.builtin import BuiltinModels
from formside.providers.gateway import ProviderGateway
from formside.tools.connections import McpConnections
from formside.tools.native import NativeToolRunner


@asynccontextmanager
async def open_runner(
    installation: Installation, *, is_server: bool
) -> AsyncIterator[tuple[ChatRunner, BuiltinModels]]:
    settings, db, vault = installation
    async with (
        aclosing(BuiltinModels(settings.models)) as models,
        aclosing(ProviderGateway(vault, models, settings.provider_timeout)) as gateway,
        aclosing(DocumentService(db)) as document_service,
        aclosing(McpConnections(db, vault)) as connections,
        aclosing(NativeToolRunner(db, settings)) as natives,
    ):
        services = RunServices(
            db, gateway, document_service, connections, natives, Approvals(db, settings.approval_timeout)
        )
        runner = ChatRunner(services, MessageLimits(settings), settings.max_runs)
        await runner.open(is_server=is_server)
        try:
            yield runner, models
        finally:
            await runner.close()
