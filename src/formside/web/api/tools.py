"""MCP servers, and a conversation's tools."""

from litestar import Response, delete, get, post, put
from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.agents.tool_labels import labels
from formside.chat import conversations, files, surroundings
from formside.chat.approvals import Decision
from formside.db import Page
from formside.lifecycle import configuring
from formside.shapes import Shape
from formside.tools import servers
from formside.tools.kinds import Server
from formside.tools.offers import NativeTools, Offer, Selection
from formside.web.api.reply import disposition
from formside.web.routing import Db, Given, IfMatch, InPath, InQuery, Me, TheConnections, TheRunner, TheVault


class Selected(Shape, frozen=True):
    selection: Selection


class ToolOnOffer(Shape, frozen=True):
    name: str
    title: str
    description: str
    server: str
    server_title: str


class ToolMenu(Selected, frozen=True):
    items: list[ToolOnOffer]


class Decided(Shape, frozen=True):
    decision: Decision


@get("/api/mcp-servers", needs=Permission.AI_MANAGE)
async def list_servers(db: Db, user: Me, cursor: InQuery = None) -> Page[Server]:
    return await db.read(servers.page, user.workspace, cursor)


@get("/api/mcp-servers/{key:str}", needs=Permission.AI_MANAGE)
async def read_server(db: Db, user: Me, key: InPath) -> Server:
    return (await db.read(servers.get, user.workspace, key)).public


@put("/api/mcp-servers/{key:str}", needs=Permission.AI_MANAGE)
async def put_server(
    db: Db, vault: TheVault, user: Me, key: InPath, payload: Given[Server], if_match: IfMatch = None
) -> Server:
    """The values of `env` and `headers` are secret. One that is null is kept, unless the address has another origin."""
    return (await db.write(servers.save, vault, user, key, payload, if_match)).public


@delete("/api/mcp-servers/{key:str}", needs=Permission.AI_MANAGE)
async def delete_server(db: Db, user: Me, key: InPath) -> None:
    await db.write(configuring.remove_server, user, key)


@get("/api/conversations/{conversation_id:str}/tools", needs=Permission.CHAT_READ)
async def list_tools(db: Db, connections: TheConnections, user: Me, conversation_id: InPath) -> ToolMenu:
    """Those that the chat offers and the user is granted."""
    kit = await connections.refreshed(await db.read(surroundings.kit_of, user, conversation_id))
    return ToolMenu(kit.selection, list(map(_on_offer, kit.granted)))


def _on_offer(offer: Offer) -> ToolOnOffer:
    tool, server = offer.tool, offer.server
    title, description = labels(tool) if isinstance(server, NativeTools) else (tool.title, tool.description)
    return ToolOnOffer(offer.alias, title, description, server.key, server.title)


@put("/api/conversations/{conversation_id:str}/tools", needs=Permission.CHAT_USE, status_code=204)
async def select_tools(db: Db, user: Me, conversation_id: InPath, payload: Given[Selected]) -> None:
    """It holds from the next answer on."""

    def select(connection: Connection) -> None:
        conversations.change(
            connection, conversations.get(connection, user, conversation_id), selection=payload.selection
        )

    await db.write(select)


@post("/api/conversations/{conversation_id:str}/approvals/{call_id:str}", needs=Permission.CHAT_USE, status_code=204)
async def decide(
    runner: TheRunner, user: Me, conversation_id: InPath, call_id: InPath, payload: Given[Decided]
) -> None:
    await runner.means.approvals.decide(user, conversation_id, call_id, payload.decision)


@get(
    "/api/conversations/{conversation_id:str}/files/{file_id:str}",
    needs=Permission.CHAT_READ,
    media_type="application/octet-stream",
    response_class=Response,
)
async def read_file(db: Db, user: Me, conversation_id: InPath, file_id: InPath) -> Response[bytes]:
    """A file that a tool gave."""
    file = await db.read(files.get, user, conversation_id, file_id)
    return Response(file.content, media_type=file.type, headers=disposition("attachment", file.name))


ROUTES = [list_servers, read_server, put_server, delete_server, list_tools, select_tools, decide, read_file]
