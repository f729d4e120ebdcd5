"""Wires the parts together, and serves them."""

import socket
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress

import uvicorn
from litestar import Litestar
from litestar.config.compression import CompressionConfig
from litestar.datastructures import State

from formside.accounts import users
from formside.accounts.allowances import MessageLimits
from formside.accounts.workspaces import DEFAULT
from formside.chat.approvals import Approvals
from formside.chat.checks.rounds import Rounds
from formside.chat.means import Means
from formside.chat.runner import Runner
from formside.documents.library import Library
from formside.lifecycle import demo as demo_content
from formside.lifecycle import founding
from formside.lifecycle.housekeeping import Housekeeping
from formside.lifecycle.installation import Installation, open_installation
from formside.problems import Problem
from formside.providers import store as providers
from formside.providers.builtin import BuiltinModels
from formside.providers.gateway import Gateway
from formside.search.indexer import Indexer
from formside.settings import Settings
from formside.telemetry import logs, metrics
from formside.tools.connections import Connections
from formside.tools.native import Natives
from formside.web import access, api, assets, designer, errors, pages, routing
from formside.web.door import door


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
            runner = Runner(means, MessageLimits(settings))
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


def serve(settings: Settings, host: str, port: int, *, demo: bool) -> None:
    logs.set_up(settings)
    listener = _listen(host, port)  # first, so that a second server touches nothing of the one that is running
    installation = open_installation(settings)
    with installation.db.writing() as connection:
        if demo:
            demo_content.install(connection, installation.vault)
        setup_secret = founding.setup_secret(connection)
        can_sign_in = any(user.has_password for user in users.administrators(connection, DEFAULT))

    shown_host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    url = f"http://{shown_host}:{listener.getsockname()[1]}"
    greeting = f"Formside is at {url}"
    if setup_secret:
        greeting += f"\nCreate the administrator at {url}/setup/{setup_secret}"
    elif not can_sign_in:
        greeting += "\nNo administrator has a password yet. `formside invite NAME` gives a link that sets one."
    with suppress(KeyboardInterrupt):
        _Server(create_app(installation, warm_up=demo), greeting, settings.trusted_proxies).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise Problem(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


class _Server(uvicorn.Server):
    def __init__(self, app: Litestar, greeting: str, trusted_proxies: str) -> None:
        options = uvicorn.Config(
            door(app),
            log_config=None,
            access_log=False,  # one-time links and searches are in the URLs
            proxy_headers=bool(trusted_proxies),
            forwarded_allow_ips=trusted_proxies,
            ws="websockets-sansio",
            ws_max_size=1024,  # a client only listens
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=5,
        )
        super().__init__(options)
        self._app = app
        self._greeting = greeting

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        print(self._greeting, flush=True)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await self._app.state.rounds.aclose()
        await self._app.state.runner.close()  # uvicorn waits for open streams, and this is what ends them
        await super().shutdown(sockets)
