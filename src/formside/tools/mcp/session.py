"""One connection to a server.

The SDK's client must be entered and left by the same task, so each session has one that does nothing else.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import httpx2
from mcp import Client, MCPError
from mcp.client.oauth import AuthorizationRequiredError, OAuthUnavailableError
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from mcp.types import METHOD_NOT_FOUND

from formside import storable
from formside.i18n import _
from formside.outbound import PrivateAddress
from formside.tools.interface import SessionExpired, Tool, ToolFailure, ToolResult
from formside.tools.mcp import content
from formside.tools.mcp.transports import Transport
from formside.tools.oauth_tokens import TokenStore
from formside.tools.servers import Secrets, StoredServer

CONNECT_SECONDS = 60  # a command may have to fetch its package first
MAX_TOOLS = 1000
MAX_PAGES = 200


class McpSession:
    def __init__(self, server: StoredServer, secrets: Secrets, tokens: TokenStore) -> None:
        self._transport = Transport(server, secrets, tokens)
        self._client: Client | None = None
        self._connection_error: BaseException | None = None
        self._connect_finished = asyncio.Event()
        self._must_close = asyncio.Event()
        self._active_requests = 0
        self._last_used = time.monotonic()
        self._connection_task = asyncio.create_task(self._hold_connection())

    @property
    def is_closed(self) -> bool:
        return self._must_close.is_set()

    @property
    def has_connected(self) -> bool:
        return self._client is not None

    @property
    def idle_seconds(self) -> float:
        return 0 if self._active_requests else time.monotonic() - self._last_used

    async def list_tools(self) -> tuple[Tool, ...]:
        found: dict[str, Tool] = {}
        cursors: list[str | None] = [None]
        async with self._use_client() as client:
            while len(cursors) <= MAX_PAGES and len(found) < MAX_TOOLS:
                page = await client.list_tools(cursor=cursors[-1])
                found |= {tool.name: tool for tool in map(content.convert_tool, page.tools)}
                if not page.next_cursor or page.next_cursor in cursors:
                    break
                cursors.append(page.next_cursor)
        return tuple(found.values())[:MAX_TOOLS]

    async def call(self, name: str, arguments: dict[str, object]) -> ToolResult:
        async with self._use_client() as client:
            return content.convert_result(await client.call_tool(name, arguments))

    def close(self) -> asyncio.Task[None]:
        """Begin to close, and return the task that ends once the connection, and any process behind it, has."""
        if not (self._connect_finished.is_set() or self.is_closed):
            self._connection_task.cancel()
        self._must_close.set()
        return self._connection_task

    def with_diagnostics(self, cause: str) -> str:
        return f"{cause}\n{self._transport.diagnostics}".strip()

    async def _hold_connection(self) -> None:
        try:
            async with AsyncExitStack() as stack:
                async with asyncio.timeout(CONNECT_SECONDS):
                    self._client = await self._transport.open(stack)
                self._connect_finished.set()
                await self._must_close.wait()
        except Exception as error:
            self._connection_error = error
        finally:
            self._must_close.set()
            self._connect_finished.set()

    @asynccontextmanager
    async def _use_client(self) -> AsyncIterator[Client]:
        self._active_requests += 1
        try:
            await self._connect_finished.wait()
            if self.is_closed or not self._client:
                raise ConnectionError
            yield self._client
        except Exception as error:
            raise self._to_tool_failure(self._connection_error or error) from None
        finally:
            self._active_requests -= 1
            self._last_used = time.monotonic()

    def _to_tool_failure(self, error: BaseException) -> ToolFailure:
        while (
            inner := error.exceptions[0]
            if isinstance(error, BaseExceptionGroup)
            else _get_transport_error(error.__cause__)
        ):
            error = inner
        kind, for_model = ToolFailure, "The connection to the tool's server failed."
        match error:
            case SessionNotFoundError():
                kind, cause = SessionExpired, _("The session with the server has expired.")
            case AuthorizationRequiredError():
                for_model, cause = (
                    "The tool's server is not authorised.",
                    _("This server must be authorised first."),
                )
            case PrivateAddress():
                cause = _("Only an administrator of the default workspace may use a private address.")
            case httpx2.ConnectError() | httpx2.ConnectTimeout():
                cause = _("The server cannot be reached: %(cause)s", cause=error)
            case ConnectionClosedError() | ConnectionError() | httpx2.RequestError():
                cause = _("The server closed the connection.")
            case TimeoutError():
                cause = _("The server did not answer within %(seconds)d seconds.", seconds=CONNECT_SECONDS)
            case MCPError() if self.has_connected and error.code != METHOD_NOT_FOUND:
                message = storable.clean_text(error.message)[:1000]
                return ToolFailure(f"The tool's server refused the call: {message}", self.with_diagnostics(message))
            case ValueError() if self.has_connected:  # the connection is sound, and other calls may be using it
                cause = _("The server did not answer as an MCP server does.")
                return ToolFailure(
                    "The tool's reply cannot be read. It may still have acted.", self.with_diagnostics(cause)
                )
            case _:
                cause = _("The server did not answer as an MCP server does.")
        self.close()
        return kind(for_model, self.with_diagnostics(cause))


def _get_transport_error(cause: BaseException | None) -> BaseException | None:
    """Return an SDK error's cause if our transport raised it. The SDK wraps such errors in its own."""
    is_ours = isinstance(cause, httpx2.RequestError | AuthorizationRequiredError | OAuthUnavailableError)
    return cause if is_ours else None
