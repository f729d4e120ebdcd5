"""Wires the parts together."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from litestar import Litestar
from litestar.config.compression import CompressionConfig
from litestar.datastructures import State

from formside.accounts.allowances import MessageLimits
from formside.accounts.workspaces import DEFAULT
from formside.chat.approvals import Approvals
from formside.chat.checks.rounds import Rounds
from formside.chat.means import Means
from formside.chat.runner import Runner
from formside.documents.library import Library
from formside.lifecycle.housekeeping import Housekeeping
from formside.lifecycle.installation import Installation
from formside.providers import store as providers
from formside.providers.builtin import BuiltinModels
from formside.providers.gateway import Gateway
from formside.search.indexer import Indexer
from formside.telemetry import metrics
from formside.tools.connections import Connections
from formside.tools.native import Natives
from formside.web import access, api, assets, designer, errors, pages, routing


def create_app(installation: Installation, *, warm_up: bool = False) -> Litestar:
    settings, db, vault = installation

    @asynccontextmanager
    async def lifespan(app: Litestar) -> AsyncIterator[None]:
        async with (
            aclosing(metrics.Sharing(db)),
            aclosing(BuiltinModels(settings.models)) as models,
            aclosing(Gateway(vault, models, settings.provider_timeout)) as gateway,
            aclosing(Library(db)) as library,
            aclosing(Housekeeping(db, vault)) as housekeeping,
            aclosing(Indexer(db, library)) as indexer,
            aclosing(Connections(db, vault)) as connections,
            aclosing(Natives(db, settings)) as natives,
        ):
            means = Means(db, gateway, library, connections, natives, Approvals(db, settings.approval_timeout))
            runner = Runner(means, MessageLimits(settings), settings.max_runs)
            await runner.open()
            app.state.update(models=models, gateway=gateway, library=library, connections=connections, runner=runner)
            app.state.update(indexer=indexer, rounds=Rounds(runner))
            await indexer.resume()
            app.state.housekeeping = housekeeping
            if warm_up:
                models.start(await db.read(providers.builtin_model, DEFAULT))
            yield
        db.close()

    return Litestar(
        [api.ROUTER, *pages.ROUTES, *designer.ROUTES, *assets.ROUTES],
        state=State({"db": db, "vault": vault, "metrics_token": settings.metrics_token}),
        lifespan=[lifespan],
        guards=[access.guard],
        dependencies=routing.DEPENDENCIES,
        exception_handlers={Exception: errors.explain},
        compression_config=CompressionConfig("gzip", gzip_compress_level=4, exclude=["^/api/", r"\.gzip$"]),
        request_max_body_size=routing.MAX_BODY,
        openapi_config=None,
        logging_config=None,
    )
