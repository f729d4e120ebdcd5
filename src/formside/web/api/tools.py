"""MCP servers, and a conversation's tools."""

from litestar import delete, get, post, put
from litestar.response import Stream
from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.agents.tool_labels import translate_labels
from formside.chat import conversations, tool_files
from formside.chat.request import form_context
from formside.chat.run.approvals import ApprovalDecision
from formside.db import ResultPage
from formside.serialization import JsonStruct
from formside.tools import servers
from formside.tools.access import AvailableTool, NativeToolSource, ToolSelection
from formside.tools.server_types import McpServer
from formside.web.api.responses import content_disposition, file_response
from formside.web.dependencies import (
    ConnectionsDep,
    CurrentUser,
    Db,
    IfMatch,
    Injected,
    PathParam,
    QueryParam,
    RunnerDep,
    VaultDep,
)
from formside.workflows import admin_actions


class Selected(JsonStruct, frozen=True):
    selection: ToolSelection


class ToolOnOffer(JsonStruct, frozen=True):
    name: str
    title: str
    description: str
    server: str
    server_title: str


class ToolMenu(Selected, frozen=True):
    items: list[ToolOnOffer]


class Decided(JsonStruct, frozen=True):
    decision: ApprovalDecision


@get("/api/mcp-servers", needs=Permission.AI_MANAGE)
async def list_servers(db: Db, user: CurrentUser, cursor: QueryParam = None) -> ResultPage[McpServer]:
    return await db.read(servers.list_page, user.workspace, cursor)


@get("/api/mcp-servers/{key:str}", needs=Permission.AI_MANAGE)
async def read_server(db: Db, user: CurrentUser, key: PathParam) -> McpServer:
    return (await db.read(servers.get, user.workspace, key)).public


@put("/api/mcp-servers/{key:str}", needs=Permission.AI_MANAGE)
async def put_server(
    db: Db, vault: VaultDep, user: CurrentUser, key: PathParam, payload: Injected[McpServer], if_match: IfMatch = None
) -> McpServer:
    """Add or replace an MCP server.

    The values of `env` and `headers` are secret. One that is null is kept, unless the address has another origin.
    """
    return (await db.write(servers.save, vault, user, key, payload, if_match)).public


@delete("/api/mcp-servers/{key:str}", needs=Permission.AI_MANAGE)
async def delete_server(db: Db, user: CurrentUser, key: PathParam) -> None:
    await db.write(admin_actions.remove_server, user, key)


@get("/api/conversations/{conversation_id:str}/tools", needs=Permission.CHAT_READ)
async def list_tools(db: Db, connections: ConnectionsDep, user: CurrentUser, conversation_id: PathParam) -> ToolMenu:
    """List the tools that the chat offers and the user is granted."""
    tool_access = await connections.refresh_tools(await db.read(form_context.load_tool_access, user, conversation_id))
    return ToolMenu(tool_access.selection, list(map(_describe_tool, tool_access.granted)))


def _describe_tool(offer: AvailableTool) -> ToolOnOffer:
    tool, server = offer.tool, offer.server
    title, description = (
        translate_labels(tool) if isinstance(server, NativeToolSource) else (tool.title, tool.description)
    )
    return ToolOnOffer(offer.alias, title, description, server.key, server.title)


@put("/api/conversations/{conversation_id:str}/tools", needs=Permission.CHAT_USE, status_code=204)
async def select_tools(db: Db, user: CurrentUser, conversation_id: PathParam, payload: Injected[Selected]) -> None:
    """Choose the tools that a conversation may use. The choice holds from the next answer on."""

    def select(connection: Connection) -> None:
        conversations.change(
            connection, conversations.get(connection, user, conversation_id), selection=payload.selection
        )

    await db.write(select)


@post("/api/conversations/{conversation_id:str}/approvals/{call_id:str}", needs=Permission.CHAT_USE, status_code=204)
async def decide(
    runner: RunnerDep, user: CurrentUser, conversation_id: PathParam, call_id: PathParam, payload: Injected[Decided]
) -> None:
    await runner.services.approvals.decide(user, conversation_id, call_id, payload.decision)


@get(
    "/api/conversations/{conversation_id:str}/files/{file_id:str}",
    needs=Permission.CHAT_READ,
    media_type="application/octet-stream",
)
async def read_file(db: Db, user: CurrentUser, conversation_id: PathParam, file_id: PathParam) -> Stream:
    """Download a file that a tool gave."""
    file, name, type = await db.read(tool_files.get, user, conversation_id, file_id)
    return file_response(db, file, type, content_disposition("attachment", name))


ROUTES = [list_servers, read_server, put_server, delete_server, list_tools, select_tools, decide, read_file]
