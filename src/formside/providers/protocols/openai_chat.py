"""OpenAI's chat completions format, read leniently: vendors leave out, or null, almost any part of a chunk."""

import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import AsyncIterable, AsyncIterator, Container
from typing import Any

import msgspec
from httpx2 import ServerSentEvent
from msgspec import Struct

from formside import serialization, storable
from formside.audit.log import Usage
from formside.i18n import _
from formside.providers.errors import ProviderHTTPError
from formside.providers.messages import (
    Delta,
    Finish,
    ModelMessage,
    ModelName,
    ModelRequest,
    ProviderError,
    StreamEvent,
    ToolCall,
    ToolCalls,
)
from formside.providers.protocols.tool_call_deltas import ToolCallAccumulator, ToolCallDelta
from formside.tools.interface import Tool


class _Delta(Struct):
    content: str | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    tool_calls: list[ToolCallDelta] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    finish_reason: str | None = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Chunk(Struct):
    model: str | None = None
    choices: list[_Choice] | None = None
    usage: _Usage | None = None
    error: Any = None


_chunks = msgspec.json.Decoder(_Chunk)
_UNKNOWN = re.compile(r"unsupported|unknown|unrecogni[sz]ed|extra|not (supported|permitted|allowed)", re.IGNORECASE)


def build_body(request: ModelRequest, unknown: Container[str]) -> dict[str, Any]:
    """Without the `unknown` parameters, on which servers disagree."""
    prompt = next(message for message in reversed(request.messages) if message.role == "user")
    fields = {
        "model": request.model,
        "messages": [_message(each, request.context if each is prompt else "") for each in request.messages],
        "tools": list(map(encode_tool, request.tools)) or None,
        "response_format": request.schema and _held_to(request.schema),
        "seed": request.seed,
        "max_completion_tokens" if "max_tokens" in unknown else "max_tokens": request.max_tokens,
        "stream": True,
        "stream_options": None if "stream_options" in unknown else {"include_usage": True},
    }
    return {name: value for name, value in fields.items() if value is not None}


def encode_tool(tool: Tool) -> dict[str, Any]:
    function = {
        "name": tool.name,
        "description": tool.description,
        "parameters": serialization.to_builtins(tool.schema),
    }
    return {"type": "function", "function": function}


def _held_to(schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema, "strict": True}}


def _message(message: ModelMessage, context: str = "") -> dict[str, Any]:
    # In one message, since some chat templates refuse two from the user in a row.
    text = f"{context}\n\n{message.content}" if context else message.content
    urls = [f"data:{each.type};base64,{b64encode(each.content).decode()}" for each in message.pictures]
    parts = [*({"type": "image_url", "image_url": {"url": url}} for url in urls), {"type": "text", "text": text}]
    about_tools = {"tool_calls": list(map(_call, message.calls)), "tool_call_id": message.answers}
    given = {name: value for name, value in about_tools.items() if value}
    return {
        "role": message.role,
        "content": parts if urls else text,
        **given,
        **serialization.to_builtins(message.echo),
    }


def _call(call: ToolCall) -> dict[str, Any]:
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": function, **serialization.to_builtins(call.echo)}


async def parse_stream(events: AsyncIterable[ServerSentEvent]) -> AsyncIterator[StreamEvent]:
    """Read a stream's events. It is whole once it has a finish reason or [DONE]."""
    named = finished = False
    pieces, thoughts = ToolCallAccumulator(), defaultdict[str, list[str]](list)
    async for event in events:
        if (data := event.data.strip()) == "[DONE]":
            finished = True
            break
        if not data:
            continue
        try:
            chunk = _chunks.decode(storable.clean_json(data.encode()))
        except msgspec.DecodeError:
            raise ProviderError("provider_protocol", _("The provider sent something that is not an answer.")) from None
        if chunk.model and not named:
            named = True
            yield ModelName(chunk.model)
        for choice in (chunk.choices or ())[:1]:
            delta = choice.delta or _Delta()
            if reasoning := delta.reasoning_content or delta.reasoning:
                thoughts["reasoning_content" if delta.reasoning_content else "reasoning"].append(reasoning)
                yield Delta("reasoning", reasoning)
            if text := delta.content or delta.refusal:
                yield Delta("text", text)
            for piece in delta.tool_calls or ():
                if begun := pieces.add(piece):
                    yield begun
            if choice.finish_reason == "error":
                raise ProviderHTTPError(chunk.error)
            if choice.finish_reason:
                finished = True
                yield Finish(choice.finish_reason)
        if chunk.usage and chunk.usage.prompt_tokens is not None:
            yield Usage(input_tokens=chunk.usage.prompt_tokens, output_tokens=chunk.usage.completion_tokens or 0)
        if chunk.error:
            raise ProviderHTTPError(chunk.error)
    if not finished:
        raise ProviderError("provider_cut_off", _("The provider stopped before the answer was complete. Try again."))
    if calls := pieces.calls():
        yield ToolCalls(calls, {field: "".join(texts) for field, texts in thoughts.items()})


def find_unknown_parameter(refusal: ProviderHTTPError, sent: dict[str, Any]) -> str | None:
    """The parameter that a server says it does not know, if `body` can do without it."""
    said = refusal.everything if refusal.status in (400, 422) else ""
    if "stream_options" in sent and ("stream_options" in said or "include_usage" in said):
        return "stream_options"
    if "max_tokens" in sent and "max_tokens" in said and _UNKNOWN.search(said):  # and not merely too large
        return "max_tokens"
    return None
