"""The dialogs for a chat's MCP servers, its overrides and its pinned arguments. They are all parts of one setting."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import structs

from formside import serialization
from formside.chat.request.assemble import estimate_tool_tokens
from formside.forms.controls import Chat
from formside.forms.controls.toolsets import Pin, ServerUse
from formside.tools import pins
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

    @property
    def is_withheld(self) -> bool:
        tool = self.tool
        return tool is not None and not all(pins.can_bind(tool, each.name) for each in self.arguments if each.pin)


class ServerView(NamedTuple):
    key: str
    server: StoredServer | None
    use: ServerUse
    lines: list[ToolView]

    @property
    def offered(self) -> list[ToolView]:
        return [line for line in self.lines if line.is_ticked and line.tool and not line.is_withheld]


def build_server_views(chat: Chat, servers: Mapping[str, StoredServer]) -> dict[str, ServerView]:
    return {
        use.server: ServerView(
            use.server, server := servers.get(use.server), use, list(_list_tool_views(chat, use, server))
        )
        for use in chat.mcp_servers or ()
    }


def find_tool(servers: Mapping[str, StoredServer], key: str, name: str) -> Tool | None:
    listed = servers[key].tools if key in servers else None
    return next((tool for tool in listed or () if tool.name == name), None)


def fit_pin(servers: Mapping[str, StoredServer], pin: Pin, value: object) -> object:
    tool = find_tool(servers, pin.server, pin.tool)
    return pins.fit_value(tool, pin.argument, value) if tool else value


def parse_posted(
    before: tuple[ServerUse, ...] | None, parts: FormFields, servers: Mapping[str, StoredServer]
) -> tuple[ServerUse, ...] | None:
    """Read the dialogs' fields. `kept` has the settings of servers that were switched off, which the browser keeps."""
    if "" in parts and not parts.get_bool(""):
        return None
    uses = {use.server: use for use in before or ()}
    if "use" in parts:
        kept = (
            serialization.parse(serialization.read_json(each.encode()), ServerUse) for each in parts.get_list("kept")
        )
        known = {use.server: use for use in kept} | uses
        uses = {key: known.get(key) or ServerUse(key) for key in parts.get_list("use")}
    if use := uses.get(parts.get_text("server")):
        ticked = tuple(parts.get_list("tools")) if parts.get_bool("override") else None
        uses[use.server] = _apply_pins(structs.replace(use, tools=ticked), parts, servers)
    return tuple(uses.values())


def _apply_pins(use: ServerUse, parts: FormFields, servers: Mapping[str, StoredServer]) -> ServerUse:
    for choice in parts.get_list("pin"):
        tool, argument, source = serialization.parse(serialization.read_json(choice.encode()), tuple[str, str, str])
        if source == BY_MODEL:
            use = use.without_pin(tool, argument)
        elif source != _get_argument_source(use, tool, argument):
            listed = find_tool(servers, use.server, tool)
            first_value = pins.describe_argument(listed, argument).first_value if listed else ""
            use = use.with_pin(tool, argument, first_value if source == BY_VALUE else {"document": source})
    return use


def _list_tool_views(chat: Chat, use: ServerUse, server: StoredServer | None) -> Iterator[ToolView]:
    listed = {tool.name: tool for tool in (server and server.tools) or ()}
    by_argument = {(pin.tool, pin.argument): pin for pin in chat.pins if pin.server == use.server}
    for name in dict.fromkeys([*listed, *(use.tools or ()), *use.pinned]):
        tool, pinned = listed.get(name), use.pinned.get(name, {})
        names = dict.fromkeys([*(tool.parameters if tool else ()), *pinned])
        arguments = [
            ArgumentView(each, _get_argument_source(use, name, each), by_argument.get((name, each))) for each in names
        ]
        tokens = estimate_tool_tokens(AvailableTool(name, server, tool, pinned).for_model) if server and tool else 0
        yield ToolView(name, tool, bool(tool) if use.tools is None else name in use.tools, tokens, arguments)


def _get_argument_source(use: ServerUse, tool: str, argument: str) -> str:
    match use.pinned.get(tool, {}).get(argument, ...):
        case {"document": str(part)}:
            return part
        case value:
            return BY_MODEL if value is ... else BY_VALUE
