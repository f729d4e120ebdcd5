"""Converts the SDK's tools and results to our own types."""

import json
import mimetypes
from base64 import b64decode
from typing import Any
from urllib.parse import unquote

from mcp import types

from formside import serialization
from formside.tools.interface import Tool, ToolFile, ToolResult

MAX_DESCRIPTION = 4000


def convert_tool(listed: types.Tool) -> Tool:
    hints = listed.annotations or types.ToolAnnotations()
    title, description = listed.title or hints.title or listed.name, (listed.description or "")[:MAX_DESCRIPTION]
    fields = _make_storable([listed.name, title[:200], description, listed.input_schema])
    return Tool(*fields, is_read_only=hints.read_only_hint is True)  # type: ignore[misc]


def convert_result(called: types.CallToolResult) -> ToolResult:
    texts: list[str] = []
    files: list[ToolFile] = []
    for block in called.content:
        match block:
            case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
                texts.append(text)
            case types.ImageContent() | types.AudioContent():
                name = f"{block.type}-{len(files) + 1}{mimetypes.guess_extension(block.mime_type) or ''}"
                files.append(_decode_file(name, block.mime_type, block.data))
            case types.EmbeddedResource(resource=types.BlobResourceContents() as resource):
                files.append(
                    _decode_file(unquote(str(resource.uri).rpartition("/")[2]), resource.mime_type, resource.blob)
                )
            case types.ResourceLink():
                texts.append(f"{block.name}: {block.uri}")
    if called.structured_content is not None and not _repeats_content(called, texts):
        texts.append(serialization.encode(called.structured_content))
    return ToolResult(_make_storable("\n".join(texts)), called.is_error, tuple(files))


def _repeats_content(called: types.CallToolResult, texts: list[str]) -> bool:
    """Whether a result's structured content says only what its blocks do, so that the model would read it twice.

    The protocol asks servers to repeat it as text, and SDKs wrap a plain value as `result` or `content`.
    """
    values = [_parse_if_json(text) for text in texts]
    blocks = [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in called.content]
    copies = [*texts, *values, texts, values, blocks] if blocks else []
    return any(called.structured_content in (copy, {"result": copy}, {"content": copy}) for copy in copies)


def _parse_if_json(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _decode_file(name: str, type: str | None, encoded: str) -> ToolFile:
    return ToolFile(_make_storable(name[:200] or "file"), _make_storable((type or "")[:100]), b64decode(encoded))


def _make_storable(value: object) -> Any:
    return serialization.read_json(serialization.encode(value).encode())
