"""The MCP servers of a chat: which of each one's tools it offers, and the arguments that the designer has fixed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from msgspec import Meta, structs

from formside.forms.property_schema import KeyedField, any_value_setting
from formside.i18n import N_
from formside.serialization import JsonStruct, Key, Title

MAX_SERVERS = 20

# A pinned argument is any JSON value, an {"expr"}, or {"document": PART} for a part of the chat's source document.
DOCUMENT_PARTS = {"name": N_("The document’s name"), "content": N_("The document’s content, in base64")}

Pins = Annotated[dict[Title, Any], Meta(max_length=100)]


class ServerUse(JsonStruct, frozen=True):
    server: Key
    tools: Annotated[tuple[Title, ...], Meta(max_length=1000)] | None = None  # None offers all
    pinned: Annotated[dict[Title, Pins], Meta(max_length=1000)] = {}

    def with_pin(self, tool: str, argument: str, value: object) -> "ServerUse":
        return structs.replace(self, pinned=self.pinned | {tool: self.pinned.get(tool, {}) | {argument: value}})

    def without_pin(self, tool: str, argument: str) -> "ServerUse":
        remaining = {name: value for name, value in self.pinned.get(tool, {}).items() if name != argument}
        return structs.replace(
            self, pinned={name: pins for name, pins in (self.pinned | {tool: remaining}).items() if pins}
        )


@dataclass(frozen=True)
class Pin(KeyedField):
    server: str
    tool: str
    argument: str

    def document_part(self, owner: object) -> str | None:
        match value := self.get_value(owner):
            case {"document": str(part)} if len(value) == 1 and part in DOCUMENT_PARTS:
                return part
        return None


def list_pins(uses: tuple[ServerUse, ...]) -> Iterator[Pin]:
    for position, use in enumerate(uses):
        for tool, arguments in use.pinned.items():
            for argument in arguments:
                key = f"mcpServers[{position}].pinned.{tool}.{argument}"
                steps = ("mcp_servers", position, "pinned", tool, argument)
                yield Pin(key, key, "", any_value_setting(argument), steps, use.server, tool, argument)
