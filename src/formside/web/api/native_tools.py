"""The tools that an agent can be given."""

from litestar import get

from formside.shapes import Shape
from formside.tools.native import GROUPS
from formside.web.access import MEMBERSHIP


class NativeTool(Shape, frozen=True):
    name: str
    description: str
    group_id: str


class NativeToolGroup(Shape, frozen=True):
    id: str
    title: str
    tools: list[NativeTool]


@get("/api/native-tool", needs=MEMBERSHIP)
async def list_native_tools() -> list[NativeToolGroup]:
    return [
        NativeToolGroup(id, title, [NativeTool(tool.name, tool.description, id) for tool in tools])
        for id, title, tools in GROUPS
    ]


ROUTES = [list_native_tools]
