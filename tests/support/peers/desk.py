"""An MCP server on the SDK: `desk.py stdio`, or `desk.py streamable-http|sse|oauth PORT`."""

import asyncio
import os
import secrets
import sys
import time
from collections import Counter
from pathlib import Path

from mcp.server import MCPServer
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.server.mcpserver import Context, Image
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.auth import OAuthToken
from mcp.types import ToolAnnotations

READS = ToolAnnotations(read_only_hint=True)
transport, port = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else None


class Issuer:
    """Consents at once."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client):
        self.clients[client.client_id] = client

    async def authorize(self, client, params):
        code = secrets.token_hex()
        kept = params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=[], expires_at=time.time() + 60, client_id=client.client_id, **kept
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, code):
        return self.codes.pop(code, None)

    async def load_refresh_token(self, client, token):
        return self.refresh.pop(token, None)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def exchange_authorization_code(self, client, grant, scopes=None):
        access, refresh = secrets.token_hex(), secrets.token_hex()
        about = {"client_id": client.client_id, "scopes": [], "resource": grant.resource}
        self.access[access], self.refresh[refresh] = (
            AccessToken(token=access, **about),
            RefreshToken(token=refresh, **about),
        )
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)

    exchange_refresh_token = exchange_authorization_code


issuer, signing_in = Issuer(), {}
if transport == "oauth":
    address, registration = f"http://127.0.0.1:{port}", ClientRegistrationOptions(enabled=True)
    auth = AuthSettings(
        issuer_url=address, resource_server_url=f"{address}/mcp", client_registration_options=registration
    )
    transport, signing_in = "streamable-http", {"auth_server_provider": issuer, "auth": auth}

desk = MCPServer("Desk", log_level="WARNING", **signing_in)
made, meetings = Counter(), {}


@desk.tool(annotations=READS)
def find_order(number: int, buyer: str = "") -> str:
    """Find an order."""
    return f"Order {number} of {buyer or 'nobody'} has shipped."


@desk.tool()
def refund(order: int) -> str:
    """Refund an order."""
    made[order] += 1
    return f"Refunded {order}."


@desk.tool(annotations=READS)
def refunds(order: int) -> str:
    return str(made[order])


@desk.tool()
def save(name: str, content: str) -> str:
    return f"Saved {name}, which begins {content[:8]}."


@desk.tool(annotations=READS)
async def meet(place: str) -> str:
    """Answers only once a second call is here too."""
    await meetings.setdefault(place, asyncio.Barrier(2)).wait()
    return "Met."


@desk.tool(annotations=READS)
async def stall(order: int = 0) -> str:
    try:
        await asyncio.Event().wait()
    finally:
        made[order] += 1


@desk.tool(annotations=READS)
async def slow_refund(order: int) -> str:
    made[order] += 1
    await asyncio.sleep(0.3)
    return f"Refunded {order}."


@desk.tool(annotations=READS)
def essay() -> str:
    return "word " * 100_000


@desk.tool(annotations=READS)
def chart() -> Image:
    return Image(data=b"\x89PNG made up", format="png")


@desk.tool(annotations=READS)
def complain() -> str:
    raise ToolError("The ledger is locked.")


@desk.tool(annotations=READS)
def crash(tally: str) -> str:
    with Path(tally).open("a") as file:
        file.write("|")
    print("Out of toner", file=sys.stderr, flush=True)
    os._exit(3)


@desk.tool(annotations=READS)
def whoami(context: Context) -> str:
    header = context.headers.get("x-key") if port else os.environ.get("DESK_KEY")
    return f"{os.getpid()} {header} {os.environ.get('FORMSIDE_DATA')}"


@desk.tool(annotations=READS)
def learn(name: str) -> str:
    desk.add_tool(lambda: "New.", name=name, annotations=READS)
    return "Learnt."


@desk.tool(annotations=READS)
def expire_tokens() -> str:
    issuer.access.clear()
    return "Expired."


desk.run(transport, **({"host": "127.0.0.1", "port": port} if port else {}))
