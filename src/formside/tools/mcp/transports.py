"""The three ways to a server: a command's pipes, Streamable HTTP, and the older SSE."""

import asyncio
import os
import sys
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, TextIO
from uuid import uuid4

import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from mcp.types import Implementation

from formside import outbound, storable
from formside.tools.mcp import oauth
from formside.tools.oauth_tokens import TokenStore
from formside.tools.server_types import Command, Http
from formside.tools.servers import Secrets, StoredServer

MAX_REPLY = 32_000_000
MAX_DIAGNOSTICS = 4000

_WATCHDOG = (sys.executable, "-I", "-S", str(Path(__file__).with_name("process_watchdog.py")))
_SSE_ONLY_STATUSES = (400, 404, 405)  # how a server with only SSE answers a POST to its address
_SESSION_CHECK = "session_check"  # marks the request of `_has_forgotten_session`


class Transport:
    def __init__(self, server: StoredServer, secrets: Secrets, tokens: TokenStore) -> None:
        self._server = server
        self._secrets = secrets
        self._authorisation = oauth.create_authorisation(server, secrets, tokens)
        self._stderr = bytearray()
        self._statuses: dict[str, int] = {}  # the latest for each method

    @property
    def diagnostics(self) -> str:
        """The end of what a command wrote to stderr, or the status with which an address refused."""
        refusal = f"HTTP {status}" if (status := self._statuses.get("POST", 0)) >= 300 else ""
        return storable.clean_text(self._stderr.decode(errors="replace")).strip() or refusal

    async def open(self, stack: AsyncExitStack) -> Client:
        match self._server.settings:
            case Command(command=command, args=args):
                program, *arguments = *_WATCHDOG, str(os.getpid()), command, *args
                parameters = StdioServerParameters(command=program, args=arguments, env=self._secrets.values)
                stderr = stack.enter_context(self._capture_stderr())
                return await stack.enter_async_context(_create_mcp_client(stdio_client(parameters, stderr)))
            case Http(url=url):
                http = await stack.enter_async_context(self._create_http_client())
                streamable = streamable_http_client(url, http_client=http, max_sse_event_size=MAX_REPLY)
                try:
                    return await stack.enter_async_context(_create_mcp_client(streamable))
                except* MCPError:
                    if self._statuses.get("POST") not in _SSE_ONLY_STATUSES:
                        raise
                sse = sse_client(url, httpx_client_factory=self._create_http_client, max_sse_event_size=MAX_REPLY)
                return await stack.enter_async_context(_create_mcp_client(sse, mode="legacy"))

    def _create_http_client(self, *_arguments: object, **_options: object) -> httpx2.AsyncClient:
        async def record_status(response: httpx2.Response) -> None:
            self._statuses[response.request.method] = response.status_code

        async def correct_status(response: httpx2.Response) -> None:
            if response.status_code == 400 and await _has_forgotten_session(client, response.request):
                response.status_code = 404  # which is what the protocol asks for, and the SDK understands

        client = outbound.create_client(allow_private=self._server.allow_private, max_reply=MAX_REPLY)
        client.headers.update(self._secrets.values)
        client.timeout = httpx2.Timeout(None, connect=10)  # each call has a limit of its own
        client.event_hooks = {"response": [record_status, correct_status]}
        if self._authorisation:
            client.auth = self._authorisation.auth
        return client

    @contextmanager
    def _capture_stderr(self) -> Iterator[TextIO]:
        """Open a pipe for a command's stderr. It is always drained, and the last bytes are kept as diagnostics."""

        def drain() -> None:
            self._stderr = (self._stderr + os.read(reading, 65_536))[-MAX_DIAGNOSTICS:]

        (reading, writing), loop = os.pipe(), asyncio.get_running_loop()
        loop.add_reader(reading, drain)
        with os.fdopen(reading), os.fdopen(writing, "w") as pipe:
            try:
                yield pipe
            finally:
                loop.remove_reader(reading)


async def _has_forgotten_session(client: httpx2.AsyncClient, refused: httpx2.Request) -> bool:
    """Find out whether a request was refused for its session, by asking for the tools in the same one.

    Many servers answer 400 after a restart, each in its own words. A call that ran can end in a 400 too.
    """
    if refused.method != "POST" or MCP_SESSION_ID not in refused.headers or _SESSION_CHECK in refused.extensions:
        return False
    headers = {name: value for name, value in refused.headers.items() if name != "content-length"}
    listing = {"jsonrpc": "2.0", "id": str(uuid4()), "method": "tools/list"}
    async with client.stream(
        "POST", refused.url, json=listing, headers=headers, auth=None, extensions={_SESSION_CHECK: True}
    ) as response:
        return response.status_code in (400, 404)


def _create_mcp_client(streams: Any, mode: str = "auto") -> Client:
    about = Implementation(name="Formside", version=version("formside"))
    return Client(streams, mode=mode, client_info=about, cache=None, validate_tool_results=False)
