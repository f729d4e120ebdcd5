"""This process's connections to MCP servers: opened on first use, shared by a workspace's chats, closed when idle.

A connection belongs to one revision of one workspace's server, so no other workspace or setting can reach it.
"""

import asyncio
import importlib
import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import structs

from formside.db import Database
from formside.i18n import _
from formside.tools import servers
from formside.tools.interface import Result, ToolFailure
from formside.tools.kinds import Http
from formside.tools.offers import Kit
from formside.tools.servers import Configured
from formside.tools.tokens import TokenStore
from formside.vault import Vault

if TYPE_CHECKING:
    from formside.tools.mcp.oauth import Authorisation
    from formside.tools.mcp.session import Session

T = TypeVar("T")

LIST_SECONDS = 15
RELIST_SECONDS = 3  # after these, a run goes on with the tools that the server last listed
IDLE_SECONDS = 600
SWEEP_SECONDS = 2

logger = logging.getLogger(__name__)


class Connections:
    def __init__(self, db: Database, vault: Vault) -> None:
        self._db = db
        self._vault = vault
        self._sessions: dict[str, Session] = {}  # by revision
        self._background: set[asyncio.Task[Any]] = set()
        self._sweeper = asyncio.create_task(self._sweep())

    async def listed(self, server: Configured) -> Configured:
        """The server with the tools that it lists now. If that fails, it keeps its last ones, and says why."""
        try:
            tools = await self._ask(server, lambda session: session.tools(), LIST_SECONDS, is_repeatable=True)
        except ToolFailure as failure:
            return structs.replace(server, last_error=failure.cause)
        if tools != server.tools:
            await self._db.write(servers.observe, server.revision, tools=tools)
        return structs.replace(server, tools=tools, last_error=None)

    def start_listing(self, server: Configured) -> asyncio.Task[Configured]:
        return self._in_background(asyncio.create_task(self.listed(server)))

    async def relisted(self, server: Configured) -> Configured:
        """As `listed`, but with little patience once the server has answered or failed before."""
        listing, is_new = self.start_listing(server), server.tools is None and not server.last_error
        await asyncio.wait([listing], timeout=None if is_new else RELIST_SECONDS)
        if listing.done():
            return listing.result()
        return structs.replace(server, last_error=None) if server.tools else server  # slow, but perhaps not down

    async def refreshed(self, kit: Kit) -> Kit:
        """Asking for each run follows a changing list whether or not its server announces changes."""
        now = {server.revision: server for server in await asyncio.gather(*map(self.relisted, kit.servers))}
        toolsets = [
            structs.replace(each, server=now[each.server.revision]) if isinstance(each.server, Configured) else each
            for each in kit.toolsets
        ]
        return structs.replace(kit, toolsets=toolsets)

    async def call(self, server: Configured, name: str, arguments: dict[str, object]) -> Result:
        """Raises `ToolFailure`."""
        limit = server.settings.timeout
        return await self._ask(server, lambda session: session.call(name, arguments), limit, is_repeatable=False)

    async def authorisation(self, server: Configured) -> "Authorisation | None":
        await asyncio.to_thread(importlib.import_module, "formside.tools.mcp.session")  # off the event loop
        from formside.tools.mcp.oauth import Authorisation

        if not (isinstance(server.settings, Http) and server.settings.oauth):
            return None
        store = TokenStore(self._db, self._vault, server.revision)
        return Authorisation(server, server.settings, server.secrets(self._vault), store)

    async def aclose(self) -> None:
        self._sweeper.cancel()
        for revision in list(self._sessions):
            self._close(revision)
        await asyncio.gather(*self._background, return_exceptions=True)

    async def _ask(
        self, server: Configured, request: Callable[["Session"], Awaitable[T]], seconds: int, *, is_repeatable: bool
    ) -> T:
        session = await self._session(server)
        from formside.tools.mcp.session import Forgotten

        was_kept = session.has_connected
        try:
            async with asyncio.timeout(seconds):
                try:
                    return await request(session)
                except ToolFailure as failure:
                    if not (isinstance(failure, Forgotten) or (is_repeatable and was_kept and session.is_over)):
                        raise
                return await request(session := await self._session(server))
        except TimeoutError:
            if is_repeatable and was_kept and session.idle_seconds:  # not busy, but silent: start it afresh
                session.close()
            cause = session.diagnosed(_("The server did not answer within %(seconds)d seconds.", seconds=seconds))
            failed = ToolFailure(f"The tool did not answer within {seconds} seconds. It may still have acted.", cause)
        except ToolFailure as failure:
            failed = failure
        await self._db.write(servers.observe, server.revision, last_error=failed.cause)
        raise failed

    async def _session(self, server: Configured) -> "Session":
        def kept() -> "Session | None":
            session = self._sessions.get(server.revision)
            return session if session and not session.is_over else None

        if session := kept():
            return session
        authorisation = await self.authorisation(server)
        from formside.tools.mcp.session import Session
        from formside.tools.mcp.transports import Transport

        if not (session := kept()):
            self._close(server.revision)
            transport = Transport(server, server.secrets(self._vault), authorisation.auth if authorisation else None)
            session = self._sessions[server.revision] = Session(transport)
        return session

    def _close(self, revision: str) -> None:
        if session := self._sessions.pop(revision, None):
            self._in_background(session.close())

    def _in_background(self, task: asyncio.Task[T]) -> asyncio.Task[T]:
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return task

    async def _sweep(self) -> None:
        """Also closes the connection to a server that was changed or deleted, through this process or another."""
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            try:
                opened = list(self._sessions)
                current = await self._db.read(servers.current, opened) if opened else set()
            except Exception:
                logger.exception("The connections to MCP servers could not be checked")
                continue
            for revision in opened:
                session = self._sessions.get(revision)
                if session and session.idle_seconds > (IDLE_SECONDS if revision in current else 0):
                    self._close(revision)
