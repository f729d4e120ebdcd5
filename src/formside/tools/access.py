"""The tools of one run: narrowed, named for the model, and with their pinned arguments out of its sight. No I/O."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct, structs

from formside.accounts.users import User
from formside.serialization import Title
from formside.tools import arguments, native, pins
from formside.tools.interface import PROPOSE_TOOL, Tool
from formside.tools.server_types import Grants, find_grant
from formside.tools.servers import StoredServer

MAX_ALIAS = 64

ToolSelection: TypeAlias = Literal["all"] | Annotated[tuple[Title, ...], Meta(max_length=2000)]


class NativeToolSource(Struct, frozen=True):
    """An agent's choice of the tools that come with Formside, standing where a server would."""

    title: str
    tools: tuple[Tool, ...]
    grants: Grants
    key: str = "(native)"  # which no server can have

    def needs_approval(self, tool: Tool, *, holds_private: bool) -> bool:
        """Whether a call must be approved: if the tool takes a URL, and the chat holds private data.

        An address that the model makes up can carry away whatever the chat holds.
        """
        return holds_private and "url" in tool.parameters


ToolSource: TypeAlias = StoredServer | NativeToolSource


class Toolset(Struct, frozen=True):
    """A server, as a chat's designer has set it up."""

    server: ToolSource
    only: Collection[str] | None = None
    pinned: Mapping[str, Mapping[str, Any]] = {}  # by tool, then by argument


class AvailableTool(Struct, frozen=True):
    alias: str
    server: ToolSource
    tool: Tool
    pinned: Mapping[str, Any]

    @property
    def for_model(self) -> Tool:
        schema = {"type": "object"} | self.tool.schema
        schema["properties"] = {name: each for name, each in self.tool.parameters.items() if name not in self.pinned}
        if isinstance(required := schema.get("required"), list):
            schema["required"] = [name for name in required if name not in tuple(self.pinned)]
        return structs.replace(self.tool, name=self.alias, schema=schema)

    def with_pinned_arguments(self, written: Mapping[str, Any]) -> dict[str, Any]:
        """Add the pinned arguments to the model's, each in the type that the tool wants."""
        return {**written, **{name: pins.fit_value(self.tool, name, value) for name, value in self.pinned.items()}}

    def validate_arguments(self, given: Mapping[str, Any]) -> None:
        """Raise `ToolFailure` if the arguments do not fit the tool."""
        if isinstance(self.server, NativeToolSource):
            native.validate_arguments(self.tool.name, given)
        else:
            arguments.check(given, self.tool.schema, hidden=self.pinned)


class ToolAccess(Struct, frozen=True, dict=True):
    """What decides the tools of one run: the designer's toolsets, the user's grants and the user's selection.

    Each of the three can only narrow them.
    """

    toolsets: Sequence[Toolset]
    user: User
    selection: ToolSelection = "all"

    @property
    def servers(self) -> list[StoredServer]:
        return [toolset.server for toolset in self.toolsets if isinstance(toolset.server, StoredServer)]

    @cached_property
    def granted(self) -> list[AvailableTool]:
        """The tools that the designer offers and this user is granted, of those that each server is known to list.

        A tool is withheld if one of its pins no longer binds.
        """
        listed = [
            AvailableTool(tool.name, toolset.server, tool, toolset.pinned.get(tool.name, {}))
            for toolset in self.toolsets
            for tool in toolset.server.tools or ()
            if toolset.only is None or tool.name in toolset.only
        ]
        name_counts = Counter([PROPOSE_TOOL, *(offer.tool.name for offer in listed)])
        return [
            structs.replace(offer, alias=_make_alias(offer, has_name_clash=name_counts[offer.tool.name] > 1))
            for offer in listed
            if _is_granted(offer, self.user) and all(pins.can_bind(offer.tool, name) for name in offer.pinned)
        ]

    @cached_property
    def offers(self) -> dict[str, AvailableTool]:
        """The granted tools that the user has selected, by alias."""
        return {
            offer.alias: offer
            for offer in self.granted
            if self.selection == "all" or offer.alias in self.selection or offer.tool.name in self.selection
        }


def _is_granted(offer: AvailableTool, user: User) -> bool:
    groups = find_grant(offer.server.grants, offer.tool.name)
    return not user.only_form if groups is None else not user.groups.isdisjoint(groups)


def _make_alias(offer: AvailableTool, *, has_name_clash: bool) -> str:
    """Choose the name by which the model calls a tool.

    It is the real name, if providers accept that and no other tool has it. Otherwise it depends only on the server's
    key and that name.
    """
    if not has_name_clash and re.fullmatch(rf"[A-Za-z0-9_-]{{1,{MAX_ALIAS}}}", offer.tool.name):
        return offer.tool.name
    full_name = f"{offer.server.key}/{offer.tool.name}"
    suffix = "_" + hashlib.sha256(full_name.encode()).hexdigest()[:8]
    readable = re.sub(r"[^A-Za-z0-9_-]", "_", f"{offer.server.key[:16]}_{offer.tool.name}")
    return readable[: MAX_ALIAS - len(suffix)] + suffix
