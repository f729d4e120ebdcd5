"""Running a model's Python."""

from typing import Annotated

from msgspec import Meta

from formside.i18n import N_
from formside.tools.interface import ToolResult
from formside.tools.native.definition import ToolContext, ToolGroup

GROUP = ToolGroup("code-interpreter", N_("Code Interpreter"))


@GROUP.tool
async def execute_python(
    context: ToolContext, code: Annotated[str, Meta(min_length=1, max_length=100_000)]
) -> ToolResult:
    """Run Python in a sandbox without a network, and get what it prints. Nothing is kept between calls. Files that it
    writes in the current folder are given to the user as downloads."""
    return await context.sandbox.run(code)
