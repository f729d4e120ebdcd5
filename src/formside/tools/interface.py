"""A tool and its result, wherever it runs."""

from typing import Any

from msgspec import Struct

PROPOSE_TOOL = "propose_values"  # a form's own tool


class Tool(Struct, frozen=True):
    name: str
    title: str
    description: str
    schema: dict[str, Any]  # JSON Schema of its arguments
    is_read_only: bool = False

    @property
    def parameters(self) -> dict[str, Any]:
        listed = self.schema.get("properties")
        return listed if isinstance(listed, dict) else {}


class ToolFile(Struct, frozen=True):
    name: str
    type: str
    content: bytes


class ToolResult(Struct, frozen=True):
    text: str
    is_error: bool = False
    files: tuple[ToolFile, ...] = ()


class ToolFailure(Exception):
    """A call that gave no result. The message is for the model; `cause` is for administrators only."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause or message


class SessionExpired(ToolFailure):
    """The tool's server no longer knows the connection, and so did nothing."""
