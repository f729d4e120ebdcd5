"""The dialogs for a chat's MCP servers, its overrides and its pinned arguments. They are all parts of one setting."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import structs

from formside import shapes
from formside.chat.assemble import tool_tokens
from formside.forms.controls import Chat
from formside.forms.controls.toolsets import Pin, ServerUse
from formside.tools.interface import Tool
from formside.tools.offers import Offer
from formside.tools.servers import Configured
from formside.web.fields import Fields

BY_MODEL, BY_VALUE = "model", "value"  # or by a part of the document


class Argument(NamedTuple):
    name: str
    source: str
    pin: Pin | None


class Line(NamedTuple):
    name: str
    tool: Tool | None  # None if the server no longer lists it
    is_ticked: bool
    tokens: int
    arguments: list[Argument]


class Shown(NamedTuple):
    key: str
    server: Configured | None
    use: ServerUse
    lines: list[Line]

    @property
    def missing(self) -> list[str]:
        is_known = self.server and self.server.tools is not None
        return [line.name for line in self.lines if line.is_ticked and not line.tool] if is_known else []


def shown(chat: Chat, servers: Mapping[str, Configured]) -> dict[str, Shown]:
    return {
        use.server: Shown(use.server, server := servers.get(use.server), use, list(_lines(chat, use, server)))
        for use in chat.mcp_servers or ()
    }


def posted(before: tuple[ServerUse, ...] | None, parts: Fields) -> tuple[ServerUse, ...] | None:
    if "" in parts and not parts.flag(""):
        return None
    uses = {use.server: use for use in before or ()}
    if "use" in parts:
        uses = {key: uses.get(key) or ServerUse(key) for key in parts.ticked("use")}
    if use := uses.get(parts.text("server")):
        ticked = tuple(parts.ticked("tools")) if parts.flag("override") else None
        uses[use.server] = _with_pins(structs.replace(use, tools=ticked), parts)
    return tuple(uses.values())


def _with_pins(use: ServerUse, parts: Fields) -> ServerUse:
    for choice in parts.ticked("pin"):
        tool, argument, source = shapes.parse(shapes.read_json(choice.encode()), tuple[str, str, str])
        if source == BY_MODEL:
            use = use.without_pin(tool, argument)
        elif source != _source(use, tool, argument):
            use = use.with_pin(tool, argument, "" if source == BY_VALUE else {"document": source})
    return use


def _lines(chat: Chat, use: ServerUse, server: Configured | None) -> Iterator[Line]:
    listed = {tool.name: tool for tool in (server and server.tools) or ()}
    pins = {(pin.tool, pin.argument): pin for pin in chat.pins if pin.server == use.server}
    for name in dict.fromkeys([*listed, *(use.tools or ()), *use.pinned]):
        tool, pinned = listed.get(name), use.pinned.get(name, {})
        names = dict.fromkeys([*(tool.parameters if tool else ()), *pinned])
        arguments = [Argument(each, _source(use, name, each), pins.get((name, each))) for each in names]
        tokens = tool_tokens(Offer(name, server, tool, pinned).for_model) if server and tool else 0
        yield Line(name, tool, bool(tool) if use.tools is None else name in use.tools, tokens, arguments)


def _source(use: ServerUse, tool: str, argument: str) -> str:
    match use.pinned.get(tool, {}).get(argument, ...):
        case {"document": str(part)}:
            return part
        case value:
            return BY_MODEL if value is ... else BY_VALUE
