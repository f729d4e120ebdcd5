"""The runner with all its means, as both the server and `formside check` need it."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from formside.accounts.allowances import MessageLimits
from formside.chat.approvals import Approvals
from formside.chat.means import Means
from formside.chat.runner import Runner
from formside.documents.library import Library
from formside.lifecycle.installation import Installation
from formside.providers.builtin import BuiltinModels
from formside.providers.gateway import Gateway
from formside.tools.connections import Connections
from formside.tools.native import Natives


@asynccontextmanager
async def running(installation: Installation, *, is_server: bool) -> AsyncIterator[tuple[Runner, BuiltinModels]]:
    settings, db, vault = installation
    async with (
        aclosing(BuiltinModels(settings.models)) as models,
        aclosing(Gateway(vault, models, settings.provider_timeout)) as gateway,
        aclosing(Library(db)) as library,
        aclosing(Connections(db, vault)) as connections,
        aclosing(Natives(db, settings)) as natives,
    ):
        means = Means(db, gateway, library, connections, natives, Approvals(db, settings.approval_timeout))
        runner = Runner(means, MessageLimits(settings), settings.max_runs)
        await runner.open(is_server=is_server)
        try:
            yield runner, models
        finally:
            await runner.close()
