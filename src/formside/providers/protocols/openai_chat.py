"""OpenAI's chat completions format, read leniently: vendors leave out, or null, almost any part of a chunk."""

import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import AsyncIterable, AsyncIterator, Container
from typing import Any

import httpx2
import msgspec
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
from formside.providers.protocols.interface import ProviderProtocol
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


_CHUNK_DECODER = msgspec.json.Decoder(_Chunk)
_UNSUPPORTED = re.compile(r"unsupported|unknown|unrecogni[sz]ed|extra|not (supported|permitted|allowed)", re.IGNORECASE)


class OpenAIChat(ProviderProtocol):
    def build_url(self, address: str) -> httpx2.URL:
        url = httpx2.URL(address)  # people paste either the API's base or the whole route
        return url.copy_with(path=url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions")

    def build_body(self, request: ModelRequest, unsupported: Container[str]) -> dict[str, Any]:
        prompt = next(message for message in reversed(request.messages) if message.role == "user")
        fields = {
            "model": request.model,
            "messages": [_encode_message(each, request.context if each is prompt else "") for each in request.messages],
            "tools": list(map(encode_tool, request.tools)) or None,
            "response_format": request.schema and _encode_response_format(request.schema),
            "seed": request.seed,
            "max_completion_tokens" if "max_tokens" in unsupported else "max_tokens": request.max_tokens,
            "stream": True,
            "stream_options": None if "stream_options" in unsupported else {"include_usage": True},
        }
        return {name: value for name, value in fields.items() if value is not None}

    def read_reply(self, response: httpx2.Response) -> AsyncIterator[StreamEvent]:
        return _parse_stream(httpx2.EventSource(response))

    def find_unsupported_parameter(self, error: ProviderHTTPError, sent: dict[str, Any]) -> str | None:
        text = error.full_text if error.status in (400, 422) else ""
        if "stream_options" in sent and ("stream_options" in text or "include_usage" in text):
            return "stream_options"
        if "max_tokens" in sent and "max_tokens" in text and _UNSUPPORTED.search(text):  # and not merely too large
            return "max_tokens"
        return None


def encode_tool(tool: Tool) -> dict[str, Any]:
    function = {
        "name": tool.name,
        "description": tool.description,
        "parameters": serialization.to_builtins(tool.schema),
    }
    return {"type": "function", "function": function}


def _encode_response_format(schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema, "strict": True}}


def _encode_message(message: ModelMessage, context: str = "") -> dict[str, Any]:
    # In one message, since some chat templates refuse two from the user in a row.
    text = f"{context}\n\n{message.content}" if context else message.content
    urls = [f"data:{each.type};base64,{b64encode(each.content).decode()}" for each in message.pictures]
    parts = [*({"type": "image_url", "image_url": {"url": url}} for url in urls), {"type": "text", "text": text}]
    tool_fields = {"tool_calls": list(map(_encode_call, message.calls)), "tool_call_id": message.answers}
    given = {name: value for name, value in tool_fields.items() if value}
    return {
        "role": message.role,
        "content": parts if urls else text,
        **given,
        **serialization.to_builtins(message.echo),
    }


def _encode_call(call: ToolCall) -> dict[str, Any]:
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": function, **serialization.to_builtins(call.echo)}


async def _parse_stream(events: AsyncIterable[httpx2.ServerSentEvent]) -> AsyncIterator[StreamEvent]:
    """Translate a stream's chunks into events. The stream is complete once it has a finish reason or [DONE]."""
    has_model_name = is_finished = False
    accumulator, reasoning_by_field = ToolCallAccumulator(), defaultdict[str, list[str]](list)
    async for event in events:
        if (data := event.data.strip()) == "[DONE]":
            is_finished = True
            break
        if not data:
            continue
        try:
            chunk = _CHUNK_DECODER.decode(storable.clean_json(data.encode()))
        except msgspec.DecodeError:
            raise ProviderError("provider_protocol", _("The provider sent something that is not an answer.")) from None
        if chunk.model and not has_model_name:
            has_model_name = True
            yield ModelName(chunk.model)
        for choice in (chunk.choices or ())[:1]:
            delta = choice.delta or _Delta()
            if reasoning := delta.reasoning_content or delta.reasoning:
                reasoning_by_field["reasoning_content" if delta.reasoning_content else "reasoning"].append(reasoning)
                yield Delta("reasoning", reasoning)
            if text := delta.content or delta.refusal:
                yield Delta("text", text)
            for call_delta in delta.tool_calls or ():
                if started := accumulator.add(call_delta):
                    yield started
            if choice.finish_reason == "error":
                raise ProviderHTTPError(chunk.error)
            if choice.finish_reason:
                is_finished = True
                yield Finish(choice.finish_reason)
        if chunk.usage and chunk.usage.prompt_tokens is not None:
            yield Usage(input_tokens=chunk.usage.prompt_tokens, output_tokens=chunk.usage.completion_tokens or 0)
        if chunk.error:
            raise ProviderHTTPError(chunk.error)
    if not is_finished:
        raise ProviderError("provider_cut_off", _("The provider stopped before the answer was complete. Try again."))
    if calls := accumulator.build_calls():
        yield ToolCalls(calls, {field: "".join(texts) for field, texts in reasoning_by_field.items()})
