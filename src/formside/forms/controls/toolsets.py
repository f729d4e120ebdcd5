"""The MCP servers of a chat: which of each one's tools it offers, and the arguments that the designer has fixed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta, structs

from formside import shapes
from formside.forms.settings import Expr, Field, S, Setting
from formside.i18n import N_
from formside.shapes import Key, Shape, Title

MAX_SERVERS = 20

# A pinned argument is any JSON value, an {"expr"}, or {"document": PART} for a part of the chat's source document.
DOCUMENT_PARTS = {"name": N_("The document’s name"), "content": N_("The document’s content, in base64")}

Pins = Annotated[dict[Title, Any], Meta(max_length=100)]


class ServerUse(Shape, frozen=True):
    server: Key
    tools: Annotated[tuple[Title, ...], Meta(max_length=1000)] | None = None  # None offers all
    pinned: Annotated[dict[Title, Pins], Meta(max_length=1000)] = {}

    def __hash__(self) -> int:
        return hash((self.server, self.tools))

    def with_pin(self, tool: str, argument: str, value: object) -> "ServerUse":
        return structs.replace(self, pinned=self.pinned | {tool: self.pinned.get(tool, {}) | {argument: value}})

    def without_pin(self, tool: str, argument: str) -> "ServerUse":
        left = {name: value for name, value in self.pinned.get(tool, {}).items() if name != argument}
        return structs.replace(self, pinned={name: pins for name, pins in (self.pinned | {tool: left}).items() if pins})


@dataclass(frozen=True)
class Pin(Field):
    """A pinned argument as a setting, so that it is checked, renamed and edited as any other."""

    position: int
    server: str
    tool: str
    argument: str

    def of(self, owner: Any) -> Any:
        match value := owner.mcp_servers[self.position].pinned[self.tool][self.argument]:
            case {"expr": str(source)} if len(value) == 1:
                return Expr(source)
        return value

    def put(self, owner: S, value: object) -> S:
        uses = list(getattr(owner, "mcp_servers"))  # noqa: B009  (only a chat has pins)
        uses[self.position] = uses[self.position].with_pin(self.tool, self.argument, shapes.to_plain(value))
        return structs.replace(owner, mcp_servers=tuple(uses))

    def applies(self, owner: object) -> bool:
        return True

    def document_part(self, owner: object) -> str | None:
        match value := self.of(owner):
            case {"document": str(part)} if len(value) == 1 and part in DOCUMENT_PARTS:
                return part
        return None


def pins(uses: tuple[ServerUse, ...]) -> Iterator[Pin]:
    for position, use in enumerate(uses):
        for tool, arguments in use.pinned.items():
            for argument in arguments:
                key = f"mcpServers[{position}].pinned.{tool}.{argument}"
                yield Pin(
                    key, key, "", Setting(argument, gives="any", template=True), position, use.server, tool, argument
                )
