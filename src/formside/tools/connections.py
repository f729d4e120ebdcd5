"""This process's connections to MCP servers: opened on first use, shared by a workspace's chats, closed when idle.

A connection belongs to one revision of one workspace's server, so no other workspace or setting can reach it.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from msgspec import structs

from formside import lazy_import
from formside.db import Database
from formside.i18n import _
from formside.jobs.background import BackgroundTasks
from formside.tools import servers
from formside.tools.access import ToolAccess
from formside.tools.interface import SessionExpired, ToolFailure, ToolResult
from formside.tools.oauth_tokens import TokenStore
from formside.tools.servers import StoredServer
from formside.vault import Vault

if TYPE_CHECKING:
    from formside.tools.mcp.oauth import Authorisation
    from formside.tools.mcp.session import McpSession

T = TypeVar("T")

LIST_SECONDS = 15
RELIST_SECONDS = 3  # after these, a run goes on with the tools that the server last listed
IDLE_SECONDS = 600
SWEEP_SECONDS = 2

logger = logging.getLogger(__name__)


class McpConnections:
    def __init__(self, db: Database, vault: Vault) -> None:
        self._db = db
        self._vault = vault
        self._sessions: dict[str, McpSession] = {}  # by revision
        self._closing_tasks: set[asyncio.Task[None]] = set()  # waited for, and never cancelled
        self._background = BackgroundTasks()
        self._background.start(self._close_idle_sessions())

    async def list_tools(self, server: StoredServer) -> StoredServer:
        """Ask a server for its tools, and return it with them.

        If that fails, it keeps its last ones, and `last_error` says why.
        """
        try:
            tools = await self._send_request(
                server, lambda session: session.list_tools(), LIST_SECONDS, is_repeatable=True
            )
        except ToolFailure as failure:
            return structs.replace(server, last_error=failure.cause)
        if tools != server.tools or server.last_error:
            await self._db.write(servers.save_status, server.revision, tools=tools, last_error=None)
        return structs.replace(server, tools=tools, last_error=None)

    def start_listing(self, server: StoredServer) -> asyncio.Task[StoredServer]:
        return self._background.start(self.list_tools(server))

    async def list_tools_quickly(self, server: StoredServer) -> StoredServer:
        """Do as `list_tools`, but wait only briefly for a server that has answered or failed before."""
        listing, is_new = self.start_listing(server), server.tools is None and not server.last_error
        await asyncio.wait([listing], timeout=None if is_new else RELIST_SECONDS)
        if listing.done():
            return listing.result()
        return structs.replace(server, last_error=None) if server.tools else server  # slow, but perhaps not down

    async def refresh_tools(self, tool_access: ToolAccess) -> ToolAccess:
        """Return the tool access with each server's current tools.

        Asking for each run follows a changing list, whether or not its server announces changes.
        """
        refreshed = {
            server.revision: server
            for server in await asyncio.gather(*map(self.list_tools_quickly, tool_access.servers))
        }
        toolsets = [
            structs.replace(each, server=refreshed[each.server.revision])
            if isinstance(each.server, StoredServer)
            else each
            for each in tool_access.toolsets
        ]
        return structs.replace(tool_access, toolsets=toolsets)

    async def call(self, server: StoredServer, name: str, arguments: dict[str, object]) -> ToolResult:
        """Call a tool on a server, or raise `ToolFailure`."""
        limit = server.settings.timeout
        return await self._send_request(
            server, lambda session: session.call(name, arguments), limit, is_repeatable=False
        )

    async def get_authorisation(self, server: StoredServer) -> "Authorisation | None":
        await lazy_import.import_in_thread("formside.tools.mcp.oauth")
        from formside.tools.mcp import oauth

        return oauth.create_authorisation(server, server.decrypt_secrets(self._vault), self._make_token_store(server))

    async def aclose(self) -> None:
        await self._background.aclose()
        for revision in list(self._sessions):
            self._close_session(revision)
        await asyncio.gather(*self._closing_tasks, return_exceptions=True)

    async def _send_request(
        self,
        server: StoredServer,
        request: Callable[["McpSession"], Awaitable[T]],
        seconds: int,
        *,
        is_repeatable: bool,
    ) -> T:
        session = await self._ensure_session(server)
        was_reused = session.has_connected
        try:
            async with asyncio.timeout(seconds):
                try:
                    return await request(session)
                except ToolFailure as failure:
                    if is_repeatable and was_reused and session.idle_seconds:  # it may have restarted, whatever it says
                        session.close()
                    if not (
                        isinstance(failure, SessionExpired) or (is_repeatable and was_reused and session.is_closed)
                    ):
                        raise
                return await request(session := await self._ensure_session(server))
        except TimeoutError:
            if is_repeatable and was_reused and session.idle_seconds:  # not busy, but silent: start it afresh
                session.close()
            cause = session.with_diagnostics(
                _("The server did not answer within %(seconds)d seconds.", seconds=seconds)
            )
            failed = ToolFailure(f"The tool did not answer within {seconds} seconds. It may still have acted.", cause)
        except ToolFailure as failure:
            failed = failure
        await self._db.write(servers.save_status, server.revision, last_error=failed.cause)
        raise failed

    async def _ensure_session(self, server: StoredServer) -> "McpSession":
        await lazy_import.import_in_thread("formside.tools.mcp.session")
        from formside.tools.mcp.session import McpSession

        session = self._sessions.get(server.revision)
        if not session or session.is_closed:
            self._close_session(server.revision)
            session = McpSession(server, server.decrypt_secrets(self._vault), self._make_token_store(server))
            self._sessions[server.revision] = session
        return session

    def _make_token_store(self, server: StoredServer) -> TokenStore:
        return TokenStore(self._db, self._vault, server.revision)

    def _close_session(self, revision: str) -> None:
        if session := self._sessions.pop(revision, None):
            self._closing_tasks.add(closing := session.close())
            closing.add_done_callback(self._closing_tasks.discard)

    async def _close_idle_sessions(self) -> None:
        """Keep closing the sessions that have been idle for long.

        It also closes those whose server was changed or deleted, through this process or another.
        """
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            try:
                opened = list(self._sessions)
                current = await self._db.read(servers.filter_current_revisions, opened) if opened else set()
            except Exception:
                logger.exception("The connections to MCP servers could not be checked")
                continue
            for revision in opened:
                session = self._sessions.get(revision)
                if session and session.idle_seconds > (IDLE_SECONDS if revision in current else 0):
                    self._close_session(revision)
