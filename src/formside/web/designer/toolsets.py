"""The dialogs for a chat's MCP servers, its overrides and its pinned arguments. They are all parts of one setting."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import structs

from formside import serialization
from formside.chat.request.assemble import estimate_tool_tokens
from formside.forms.controls import Chat
from formside.forms.controls.toolsets import Pin, ServerUse
from formside.tools.access import AvailableTool
from formside.tools.interface import Tool
from formside.tools.servers import StoredServer
from formside.web.form_fields import FormFields

BY_MODEL, BY_VALUE = "model", "value"  # or by a part of the document


class ArgumentView(NamedTuple):
    name: str
    source: str
    pin: Pin | None


class ToolView(NamedTuple):
    name: str
    tool: Tool | None  # None if the server no longer lists it
    is_ticked: bool
    tokens: int
    arguments: list[ArgumentView]


class ServerView(NamedTuple):
    key: str
    server: StoredServer | None
    use: ServerUse
    lines: list[ToolView]

    @property
    def missing(self) -> list[str]:
        is_known = self.server and self.server.tools is not None
        return [line.name for line in self.lines if line.is_ticked and not line.tool] if is_known else []


def build_server_views(chat: Chat, servers: Mapping[str, StoredServer]) -> dict[str, ServerView]:
    return {
        use.server: ServerView(
            use.server, server := servers.get(use.server), use, list(_list_tool_views(chat, use, server))
        )
        for use in chat.mcp_servers or ()
    }


def parse_posted(before: tuple[ServerUse, ...] | None, parts: FormFields) -> tuple[ServerUse, ...] | None:
    if "" in parts and not parts.get_bool(""):
        return None
    uses = {use.server: use for use in before or ()}
    if "use" in parts:
        uses = {key: uses.get(key) or ServerUse(key) for key in parts.get_list("use")}
    if use := uses.get(parts.get_text("server")):
        ticked = tuple(parts.get_list("tools")) if parts.get_bool("override") else None
        uses[use.server] = _apply_pins(structs.replace(use, tools=ticked), parts)
    return tuple(uses.values())


def _apply_pins(use: ServerUse, parts: FormFields) -> ServerUse:
    for choice in parts.get_list("pin"):
        tool, argument, source = serialization.parse(serialization.read_json(choice.encode()), tuple[str, str, str])
        if source == BY_MODEL:
            use = use.without_pin(tool, argument)
        elif source != _get_argument_source(use, tool, argument):
            use = use.with_pin(tool, argument, "" if source == BY_VALUE else {"document": source})
    return use


def _list_tool_views(chat: Chat, use: ServerUse, server: StoredServer | None) -> Iterator[ToolView]:
    listed = {tool.name: tool for tool in (server and server.tools) or ()}
    pins = {(pin.tool, pin.argument): pin for pin in chat.pins if pin.server == use.server}
    for name in dict.fromkeys([*listed, *(use.tools or ()), *use.pinned]):
        tool, pinned = listed.get(name), use.pinned.get(name, {})
        names = dict.fromkeys([*(tool.parameters if tool else ()), *pinned])
        arguments = [
            ArgumentView(each, _get_argument_source(use, name, each), pins.get((name, each))) for each in names
        ]
        tokens = estimate_tool_tokens(AvailableTool(name, server, tool, pinned).for_model) if server and tool else 0
        yield ToolView(name, tool, bool(tool) if use.tools is None else name in use.tools, tokens, arguments)


def _get_argument_source(use: ServerUse, tool: str, argument: str) -> str:
    match use.pinned.get(tool, {}).get(argument, ...):
        case {"document": str(part)}:
            return part
        case value:
            return BY_MODEL if value is ... else BY_VALUE
