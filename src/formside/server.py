"""`formside serve`: one process, or several that share a socket."""

import asyncio
import gc
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from contextlib import nullcontext, suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from types import FrameType

import uvicorn
from filelock import FileLock, Timeout

from formside import outbound
from formside.accounts import users
from formside.accounts.workspaces import DEFAULT_WORKSPACE
from formside.app import create_app
from formside.db import Database, files
from formside.ops import bootstrap
from formside.ops import demo as demo_content
from formside.ops.installation import Installation, open_installation
from formside.problems import Problem
from formside.settings import Settings
from formside.telemetry import logs
from formside.web.stalls import STALL_SECONDS, StallDroppingProtocol

RESTART_SECONDS = 1
UNSENT_BYTES = 128 * 1024  # in the kernel, for each client. With its own megabytes, a slow one would look stalled


def serve(settings: Settings, host: str, port: int, *, demo: bool, workers: int) -> None:
    logs.set_up(settings)
    if settings.network.certificate_file:
        outbound.load_ssl_context(settings.network)  # so that a bad file stops the start with its cause
    listener = _listen(host, port)  # first, so that a second server touches nothing of the one that is running
    installation = open_installation(settings)
    if installation.db.is_sqlite and workers > 1:
        raise Problem("Several workers need PostgreSQL: set FORMSIDE_DATABASE_URL.")
    with (
        _acquire_server_lock(installation.db) if installation.db.is_sqlite else nullcontext(),
        suppress(KeyboardInterrupt),
    ):
        if installation.db.is_sqlite:
            files.remove_incoming(installation.db.url)
            installation.db.shrink()
        if demo:
            with installation.db.writing() as connection:
                demo_content.install(connection, installation.vault)
        greeting = _build_greeting(installation.db, host, listener.getsockname()[1])
        if workers == 1:
            _Server(installation, greeting, warm_up=demo).run([listener])
        else:
            installation.db.close()
            _supervise(workers, settings, listener, greeting)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise Problem(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NOTSENT_LOWAT, UNSENT_BYTES)
    return listener


def _acquire_server_lock(db: Database) -> FileLock:
    try:
        (lock := FileLock(f"{db.url.database}.serving", timeout=3)).acquire()
    except Timeout:
        raise Problem(f"Another server is using {db.url.database}. Several servers need PostgreSQL.") from None
    return lock


def _build_greeting(db: Database, host: str, port: int) -> str:
    with db.writing() as connection:
        setup_secret = bootstrap.issue_setup_secret(connection)
        can_sign_in = any(user.has_password for user in users.list_administrators(connection, DEFAULT_WORKSPACE))
    shown_host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    url = f"http://{shown_host}:{port}"
    greeting = f"Formside is at {url}"
    if setup_secret:
        greeting += f"\nCreate the administrator at {url}/setup/{setup_secret}"
    elif not can_sign_in:
        greeting += "\nNo administrator has a password yet. `formside invite NAME` gives a link that sets one."
    return greeting


def _supervise(count: int, settings: Settings, listener: socket.socket, greeting: str) -> None:
    """Run the worker processes: replace one that dies, and pass SIGTERM on."""

    def start(greeting: str = "") -> BaseProcess:
        worker = multiprocessing.get_context("spawn").Process(target=_run_worker, args=(settings, listener, greeting))
        worker.start()
        return worker

    signal.signal(signal.SIGTERM, lambda _signal, _frame: sys.exit())
    workers = [start(greeting), *(start() for _ in range(count - 1))]
    try:
        while wait([worker.sentinel for worker in workers]):
            time.sleep(RESTART_SECONDS)
            workers = [worker if worker.is_alive() else start() for worker in workers]
    finally:
        listener.close()
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join()


def _run_worker(settings: Settings, listener: socket.socket, greeting: str) -> None:
    def stop_after(supervisor: BaseProcess) -> None:
        supervisor.join()
        os.kill(os.getpid(), signal.SIGTERM)

    logs.set_up(settings)
    threading.Thread(target=stop_after, args=[multiprocessing.parent_process()], daemon=True).start()
    with suppress(KeyboardInterrupt):
        _Server(open_installation(settings), greeting).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, installation: Installation, greeting: str, *, warm_up: bool = False) -> None:
        self._app = create_app(installation, warm_up=warm_up)
        self._greeting = greeting
        self._drain_seconds = installation.settings.drain_seconds
        proxies = installation.settings.trusted_proxies
        options = uvicorn.Config(
            self._app,
            log_config=None,
            access_log=False,  # one-time links and searches are in the URLs
            proxy_headers=bool(proxies),
            forwarded_allow_ips=proxies,
            http=StallDroppingProtocol,
            timeout_keep_alive=STALL_SECONDS,  # after uvicorn's 5 s, a busy server could close on an unread request
            ws="websockets-sansio",
            ws_max_size=1024,  # a client only listens
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=5,
        )
        super().__init__(options)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        gc.freeze()  # or each full collection would walk all the imported modules, while every stream waits
        gc.set_threshold(20_000)  # a large form makes thousands of objects a request, and nearly all go by themselves
        gc.enable()
        if self._greeting:
            print(self._greeting, flush=True)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        if sig == signal.SIGINT:  # someone at a terminal does not want to wait
            self._drain_seconds = 0
        super().handle_exit(sig, frame)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Let running answers end, then stop. Requests are served meanwhile, since an answer may await an approval."""
        runner, began = self._app.state.runner, time.monotonic()
        runner.is_draining = True
        while runner.load and time.monotonic() < began + self._drain_seconds:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        await self._app.state.suite_runner.aclose()
        await runner.close()  # uvicorn waits for open streams, and this is what ends them
        await super().shutdown(sockets)
