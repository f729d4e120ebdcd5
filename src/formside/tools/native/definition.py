"""Defines a native tool: one typed function under `@GROUP.tool`.

The model reads its docstring, and its parameters after the first. An `async` function is given a `ToolContext`. A plain
one is a query: it is given a `QueryContext`, and runs whole on a database thread. It returns a `ToolResult`, or
anything that can be written as JSON.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple, Self, TypeVar

import msgspec
from msgspec import Meta
from sqlalchemy import Connection

from formside.accounts.users import User
from formside.db import Database
from formside.settings import ServiceUrls
from formside.tools.interface import Tool, ToolFailure
from formside.tools.native.sandbox import Sandbox
from formside.tools.native.web import WebClient

ToolFunction = TypeVar("ToolFunction", bound=Callable[..., object])
Start = Annotated[int, Meta(ge=0, description="To read on, the nextStart of the last reply")]

TEXT_SLICE = 20_000  # characters of a long text


class ToolContext(NamedTuple):
    user: User
    db: Database
    services: ServiceUrls
    web: WebClient
    sandbox: Sandbox


class QueryContext(NamedTuple):
    user: User
    connection: Connection


class NativeFunction(NamedTuple):
    tool: Tool
    function: Callable[..., object]
    arguments: type[msgspec.Struct]

    @classmethod
    def from_function(cls, function: Callable[..., object]) -> Self:
        name = function.__name__
        _context, *parameters = inspect.signature(function).parameters.values()
        fields = [
            (each.name, each.annotation, msgspec.NODEFAULT if each.default is each.empty else each.default)
            for each in parameters
        ]
        arguments = msgspec.defstruct(name, fields, kw_only=True, forbid_unknown_fields=True)
        schema = msgspec.json.schema(arguments)["$defs"][name]
        del schema["title"]
        title, description = name.replace("_", " ").capitalize(), " ".join((function.__doc__ or "").split())
        return cls(Tool(name, title, description, schema, is_read_only=True), function, arguments)

    def parse_arguments(self, written: Mapping[str, Any]) -> dict[str, Any]:
        """Convert a model's arguments to the function's, or raise `ToolFailure`.

        It allows for models that write null for what they mean to leave out, and numbers as text.
        """
        given = {name: value for name, value in written.items() if value is not None}
        try:
            return msgspec.structs.asdict(msgspec.convert(given, self.arguments, strict=False))
        except msgspec.ValidationError as error:
            raise ToolFailure(f"The arguments are not valid: {error}. The tool was not run.") from None

    async def run(self, context: ToolContext, written: Mapping[str, Any]) -> object:
        arguments = self.parse_arguments(written)
        if inspect.iscoroutinefunction(self.function):
            return await self.function(context, **arguments)
        return await context.db.read(
            lambda connection: self.function(QueryContext(context.user, connection), **arguments)
        )


class ToolGroup:
    def __init__(self, id: str, title: str) -> None:
        self.id = id
        self.title = title
        self.functions: list[NativeFunction] = []

    def tool(self, function: ToolFunction) -> ToolFunction:
        self.functions.append(NativeFunction.from_function(function))
        return function

    @property
    def tools(self) -> list[Tool]:
        return [native.tool for native in self.functions]


def slice_text(text: str, start: int) -> dict[str, object]:
    more = {"nextStart": start + TEXT_SLICE, "length": len(text)} if len(text) > start + TEXT_SLICE else {}
    return {"text": text[start : start + TEXT_SLICE], **more}
