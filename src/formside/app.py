"""Wires the parts together."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from litestar import Litestar
from litestar.config.compression import CompressionConfig
from litestar.datastructures import State

from formside.accounts.workspaces import DEFAULT
from formside.chat.checks.rounds import Rounds
from formside.lifecycle.housekeeping import Housekeeping
from formside.lifecycle.installation import Installation
from formside.lifecycle.running import running
from formside.providers import store as providers
from formside.search.indexer import Indexer
from formside.telemetry import metrics
from formside.web import access, api, assets, designer, errors, pages, routing


def create_app(installation: Installation, *, warm_up: bool = False) -> Litestar:
    settings, db, vault = installation

    @asynccontextmanager
    async def lifespan(app: Litestar) -> AsyncIterator[None]:
        async with (
            aclosing(metrics.Sharing(db)),
            running(installation, is_server=True) as (runner, models),
            aclosing(Housekeeping(db, vault)) as housekeeping,
            aclosing(Indexer(db, runner.means.library)) as indexer,
        ):
            app.state.update(runner.means._asdict(), runner=runner, models=models)
            app.state.update(housekeeping=housekeeping, indexer=indexer, rounds=Rounds(runner))
            await indexer.resume()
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
