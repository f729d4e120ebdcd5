"""OpenAI's Chat Completions, read leniently: vendors leave out, or null, almost any part of a chunk."""

import re
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from typing import Any

import httpx2
import msgspec
from msgspec import Struct

from formside import serialization
from formside.providers.errors import ProviderHTTPError
from formside.providers.messages import Delta, Finish, ModelMessage, ModelName, ModelRequest, StreamEvent, ToolCall
from formside.providers.protocols import history, schemas
from formside.providers.protocols.event_stream import StreamReader
from formside.providers.protocols.interface import ProviderProtocol, drop_none, join_route
from formside.providers.protocols.openai_usage import OpenAIUsage
from formside.providers.protocols.tool_call_deltas import ToolCallDelta
from formside.providers.quirks import Quirk
from formside.tools.interface import Tool

_UNSUPPORTED = r"(?=.*(unsupported|unknown|unrecogni[sz]ed|extra|not (supported|permitted|allowed)))"
_REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details")
_SHORT_CALL_ID = re.compile(r"[a-zA-Z0-9]{9}")


class OpenAIChat(ProviderProtocol):
    symptoms = {
        Quirk.NO_STREAM_OPTIONS: "stream_options|include_usage",
        Quirk.MAX_COMPLETION_TOKENS: rf"^{_UNSUPPORTED}.*max_tokens",  # and not merely too large
        Quirk.RANDOM_SEED: r"^(?=.*(extra_forbidden|extra inputs|random_seed)).*\bseed",
        Quirk.NO_SEED: "seed",
        Quirk.NO_STORE: r"\bstore\b",
        Quirk.TOOLS_WITHOUT_REASONING: "reasoning_effort",
        Quirk.REASONING_IN_EVERY_TURN: "reasoning_content.*passed back|missing.*reasoning_content",
        Quirk.REASONING_REFUSED: rf"^{_UNSUPPORTED}.*(reasoning(?!_effort)|extra_content)|invalid.*signature",
        Quirk.SHORT_CALL_IDS: "tool call id.*length of 9",
        Quirk.NO_QUOTES_IN_ENUMS: "not allowed in string literals",
        Quirk.NO_JSON_SCHEMA: "response_format.*unavailable|not support.*json_schema|json_schema.? is not supported",
        Quirk.SCHEMA_REFUSED: "response.format|schema|grammar",
    }

    def build_url(self, address: str) -> httpx2.URL:
        return join_route(address, "/chat/completions")

    def build_body(self, request: ModelRequest, quirks: Quirk) -> dict[str, Any]:
        schema, words = schemas.choose_format(request.schema, quirks)
        seed_name = "random_seed" if Quirk.RANDOM_SEED in quirks else "seed"
        limit_name = "max_completion_tokens" if Quirk.MAX_COMPLETION_TOKENS in quirks else "max_tokens"
        fields = {
            "model": request.model,
            "messages": _encode_messages(request, words, quirks),
            "tools": list(map(encode_tool, request.tools)) or None,
            "reasoning_effort": "none" if request.tools and Quirk.TOOLS_WITHOUT_REASONING in quirks else None,
            "response_format": schema and _encode_response_format(schema),
            seed_name: None if Quirk.NO_SEED in quirks else request.seed,
            limit_name: request.max_tokens,
            "store": False if Quirk.STORES_CHATS in quirks and Quirk.NO_STORE not in quirks else None,
            "stream": True,
            "stream_options": None if Quirk.NO_STREAM_OPTIONS in quirks else {"include_usage": True},
        }
        return drop_none(fields)

    def read_reply(self, response: httpx2.Response) -> AsyncIterator[StreamEvent]:
        return _Reader().read(response)


def encode_tool(tool: Tool) -> dict[str, Any]:
    function = {
        "name": tool.name,
        "description": tool.description,
        "parameters": serialization.to_builtins(tool.schema),
    }
    return {"type": "function", "function": function}


def _encode_response_format(schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema, "strict": True}}


def _encode_messages(request: ModelRequest, last_words: str, quirks: Quirk) -> list[dict[str, Any]]:
    messages = history.join_prompt(request, last_words)
    if Quirk.REASONING_REFUSED in quirks:
        messages = history.drop_reasoning(messages, before=len(messages))
    if Quirk.SHORT_CALL_IDS in quirks:
        messages = list(history.fit_call_ids(messages, _SHORT_CALL_ID))
    encoded = list(map(_encode_message, messages))
    if request.tools and Quirk.REASONING_IN_EVERY_TURN in quirks:
        return [{"reasoning_content": ""} | each if each["role"] == "assistant" else each for each in encoded]
    return encoded


def _encode_message(message: ModelMessage) -> dict[str, Any]:
    images = [{"type": "image_url", "image_url": {"url": each.data_url}} for each in message.pictures]
    fields = {
        "role": message.role,
        "content": [*images, {"type": "text", "text": message.content}] if images else message.content,
        "tool_calls": list(map(_encode_call, message.calls)) or None,
        "tool_call_id": message.answers,
        **{name: serialization.to_builtins(message.echo[name]) for name in _REASONING_FIELDS if name in message.echo},
    }
    return drop_none(fields)


def _encode_call(call: ToolCall) -> dict[str, Any]:
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": function, **serialization.to_builtins(call.echo)}


class _Part(Struct):
    """Mistral gives a delta's content as a list of these when its model reasons."""

    text: str | None = None
    thinking: "str | list[_Part] | None" = None


class _Delta(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None
    tool_calls: list[ToolCallDelta] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    finish_reason: str | None = None


class _Chunk(Struct):
    model: str | None = None
    choices: list[_Choice] | None = None
    usage: OpenAIUsage | None = None
    error: Any = None


class _Reader(StreamReader):
    decoder = msgspec.json.Decoder(_Chunk)

    def __init__(self) -> None:
        super().__init__()
        self._has_model_name = False
        self._reasoning_by_field = defaultdict[str, list[str]](list)
        self._details: list[dict[str, Any]] = []

    def translate(self, chunk: _Chunk) -> Iterator[StreamEvent]:
        if chunk.model and not self._has_model_name:
            self._has_model_name = True
            yield ModelName(chunk.model)
        if chunk.choices:
            choice = chunk.choices[0]
            delta = choice.delta or _Delta()
            if delta.reasoning_content or delta.reasoning or delta.reasoning_details:
                yield from self._read_reasoning(delta)
            if content := delta.content or delta.refusal:
                if isinstance(content, str):
                    yield Delta("text", content)
                else:
                    yield from _read_parts(content)
            for call_delta in delta.tool_calls or ():
                if started := self.calls.add(call_delta):
                    yield started
            if choice.finish_reason == "error":
                raise ProviderHTTPError(chunk.error)
            if choice.finish_reason:
                self.is_finished = True
                yield Finish("length" if choice.finish_reason == "model_length" else choice.finish_reason)
        if chunk.usage and (usage := chunk.usage.to_usage()):
            yield usage
        if chunk.error:
            raise ProviderHTTPError(chunk.error)

    def build_echo(self) -> dict[str, Any]:
        echo: dict[str, Any] = {field: "".join(texts) for field, texts in self._reasoning_by_field.items()}
        return echo | ({"reasoning_details": self._details} if self._details else {})

    def _read_reasoning(self, delta: _Delta) -> Iterator[Delta]:
        for piece in delta.reasoning_details or ():
            self._add_detail(piece)
        if text := delta.reasoning_content or delta.reasoning:
            self._reasoning_by_field["reasoning_content" if delta.reasoning_content else "reasoning"].append(text)
        else:
            text = "".join(str(each.get("text") or each.get("summary") or "") for each in delta.reasoning_details or ())
        if text:
            yield Delta("reasoning", text)

    def _add_detail(self, piece: dict[str, Any]) -> None:
        """Join a piece of OpenRouter's reasoning to the block that it continues. A signature ends its block."""
        last = self._details[-1] if self._details else {}
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(str(piece.get("type")))
        if not field or last.get("signature") or any(last.get(key) != piece.get(key) for key in ("type", "index")):
            self._details.append(piece)
            return
        joined = f"{last.get(field) or ''}{piece.get(field) or ''}"
        last |= {key: value for key, value in piece.items() if value} | {field: joined}


def _read_parts(parts: list[_Part]) -> Iterator[Delta]:
    for part in parts:
        if isinstance(part.thinking, list):
            yield from (Delta("reasoning", each.text) for each in part.thinking if each.text)
        elif part.thinking:
            yield Delta("reasoning", part.thinking)
        if part.text:
            yield Delta("text", part.text)
