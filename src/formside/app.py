"""Builds the Litestar application: its routes, middleware and services."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager

from litestar import Litestar
from litestar.config.compression import CompressionConfig
from litestar.datastructures import State
from litestar.plugins import PluginProtocol

from formside.accounts.workspaces import DEFAULT_WORKSPACE
from formside.checks.suite_runs import SuiteRunner
from formside.ops.installation import Installation
from formside.ops.services import open_services
from formside.providers import store as providers
from formside.telemetry import metrics
from formside.web import api, assets, auth, dependencies, designer, error_brand, errors, pages
from formside.web.middleware import add_request_middleware


class _App(Litestar):
    @staticmethod
    def _get_default_plugins(plugins: list[PluginProtocol]) -> list[PluginProtocol]:
        """Add none. Litestar would import Pydantic and attrs for theirs, only because the SDKs install them."""
        return plugins


def create_app(installation: Installation, *, warm_up: bool = False) -> Litestar:
    settings, db, vault = installation

    @asynccontextmanager
    async def lifespan(app: Litestar) -> AsyncIterator[None]:
        async with aclosing(metrics.MetricsFlusher(db)), open_services(installation, is_server=True) as services:
            app.state.update(services._asdict() | services.runner.services._asdict())
            app.state.update(suite_runner=SuiteRunner(services.runner))
            if warm_up:
                services.models.start(await db.read(providers.get_builtin_model, DEFAULT_WORKSPACE))
            yield
        db.close()

    app = _App(
        [api.ROUTER, *pages.ROUTES, *designer.ROUTES, *assets.ROUTES],
        state=State(
            {
                "db": db,
                "vault": vault,
                "smtp": settings.smtp,
                "mails_links": bool(settings.smtp and settings.public_url),
                "metrics_token": settings.metrics_token,
            }
        ),
        lifespan=[lifespan],
        guards=[auth.guard],
        dependencies=dependencies.DEPENDENCIES,
        after_exception=[error_brand.load_brand],
        exception_handlers={Exception: errors.handle_exception},
        compression_config=CompressionConfig(
            "gzip", gzip_compress_level=4, exclude=["^/api/", r"\.(gzip|js)$", r"^/static/.*\.css$"]
        ),
        request_max_body_size=dependencies.MAX_BODY,
        openapi_config=None,
        logging_config=None,
    )
    # Around the router, so that a 404 and a preflight pass through it too.
    app.asgi_handler = add_request_middleware(app.asgi_handler)
    return app
