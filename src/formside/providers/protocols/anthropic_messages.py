"""Anthropic's Messages API. Whether a model thinks is left to its own default."""

from collections.abc import AsyncIterator, Iterator, Sequence
from itertools import groupby
from typing import Any, TypeAlias

import httpx2
import msgspec
from msgspec import UNSET, Struct, structs

from formside import serialization
from formside.audit.log import Usage
from formside.providers.errors import CONTENT_FILTER, ProviderHTTPError
from formside.providers.messages import Delta, Finish, ModelMessage, ModelName, ModelRequest, StreamEvent
from formside.providers.protocols import history, schemas
from formside.providers.protocols.event_stream import StreamReader
from formside.providers.protocols.interface import ProviderProtocol, drop_none, join_route
from formside.providers.quirks import Quirk
from formside.tools.interface import Tool

DEFAULT_MAX_TOKENS = 16_000  # the API needs a limit, and thinking counts towards it
MAX_UNIONS = 16  # in an answer's schema

_Block: TypeAlias = dict[str, Any]

_ECHO = "content_blocks"
_THINKING = ("thinking", "redacted_thinking")
_STATUSES = {"rate_limit_error": 429, "api_error": 500, "overloaded_error": 529}  # of errors in a stream
_FINISH_REASONS = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": CONTENT_FILTER}


class AnthropicMessages(ProviderProtocol):
    headers = {"anthropic-version": "2023-06-01"}
    quirks = Quirk.NO_SEED
    symptoms = {
        Quirk.NO_CACHE_BREAKPOINTS: "cache_control",
        Quirk.REASONING_REFUSED: "signature|thinking.*cannot be modified",
        Quirk.SCHEMA_REFUSED: "output.(config|format)|structured output|schema|grammar",
    }

    def build_url(self, address: str) -> httpx2.URL:
        return join_route(address, "/messages")

    def build_models_url(self, address: str) -> httpx2.URL:
        return super().build_models_url(address).copy_set_param("limit", 1000)

    def build_body(self, request: ModelRequest, quirks: Quirk) -> dict[str, Any]:
        if request.schema and schemas.count_unions(request.schema) > MAX_UNIONS:
            quirks |= Quirk.SCHEMA_REFUSED
        schema, words = schemas.choose_format(request.schema, quirks)
        first, *messages = history.fit_call_ids(history.join_prompt(request, words), history.USUAL_CALL_ID)
        prompt = history.find_prompt(messages)
        # A thought is signed with all that came before it, and an earlier turn's context is not sent again.
        messages = history.drop_reasoning(
            messages, before=len(messages) if Quirk.REASONING_REFUSED in quirks else prompt
        )
        tools, system = list(map(_encode_tool, request.tools)), _encode_text(first.content)
        contents = list(map(_encode_content, messages))
        if Quirk.NO_CACHE_BREAKPOINTS not in quirks:
            # What later requests repeat: the instructions, the earlier turns, and this answer's steps.
            _mark_for_caching([tools, system])
            _mark_for_caching(contents[:prompt])
            _mark_for_caching(contents[prompt + 1 :])
        fields = {
            "model": request.model,
            "system": system or None,
            "messages": _join_turns(messages, contents),
            "tools": tools or None,
            "output_config": schema and {"format": _encode_format(schema)},
            "max_tokens": request.max_tokens or DEFAULT_MAX_TOKENS,
            "stream": True,
        }
        return drop_none(fields)

    def read_reply(self, response: httpx2.Response) -> AsyncIterator[StreamEvent]:
        return _Reader().read(response)


def _encode_format(schema: schemas.Schema) -> dict[str, Any]:
    without_limits = schemas.rewrite(schema, lambda each: {name: each[name] for name in each if name != "maxItems"})
    return {"type": "json_schema", "schema": without_limits}


def _encode_tool(tool: Tool) -> _Block:
    # These are refused at a schema's top. The arguments are still checked against them before the tool runs.
    schema = {name: value for name, value in tool.schema.items() if name not in ("anyOf", "oneOf", "allOf")}
    input_schema = serialization.to_builtins(schema) | {"type": "object"}
    return {"name": tool.name, "description": tool.description, "input_schema": input_schema}


def _encode_text(text: str) -> list[_Block]:
    return [{"type": "text", "text": text}] if text.strip() else []  # a blank block is refused


def _encode_content(message: ModelMessage) -> list[_Block]:
    if message.role == "tool":
        return [{"type": "tool_result", "tool_use_id": message.answers, "content": message.content}]
    images = [
        {"type": "image", "source": {"type": "base64", "media_type": each.type, "data": each.base64}}
        for each in message.pictures
    ]
    calls = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": _decode_arguments(call.arguments)}
        for call in message.calls
    ]
    said = message.echo.get(_ECHO) or _encode_text(message.content)
    return [*images, *history.fill_in_calls(said, calls)] or _encode_text("(Nothing was said.)")


def _decode_arguments(arguments: str) -> Any:
    return serialization.to_builtins(serialization.read_json(arguments.encode()))


def _mark_for_caching(contents: Sequence[list[_Block]]) -> None:
    if blocks := [block for content in contents for block in content]:
        blocks[-1]["cache_control"] = {"type": "ephemeral"}


def _join_turns(messages: Sequence[ModelMessage], contents: Sequence[list[_Block]]) -> list[dict[str, Any]]:
    """Make the roles alternate, starting with the user, who also gives all of a step's results in one message."""
    sides = [
        ("assistant" if each.role == "assistant" else "user", blocks)
        for each, blocks in zip(messages, contents, strict=True)
    ]
    if sides[0][0] == "assistant":
        sides.insert(0, ("user", _encode_text("(The conversation begins.)")))
    return [
        {"role": role, "content": [block for _role, blocks in same for block in blocks]}
        for role, same in groupby(sides, lambda side: side[0])
    ]


class _OutputDetails(Struct):
    thinking_tokens: int | None = None


class _Usage(Struct):
    input_tokens: int | None = None  # only those after the last mark for caching
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None
    output_tokens: int | None = None
    output_tokens_details: _OutputDetails | None = None

    def to_usage(self) -> Usage:
        return Usage(
            (self.input_tokens or 0) + (self.cache_creation_input_tokens or 0) + (self.cache_read_input_tokens or 0),
            self.output_tokens or 0,
            cached_tokens=self.cache_read_input_tokens or UNSET,
            reasoning_tokens=(self.output_tokens_details or _OutputDetails()).thinking_tokens or UNSET,
        )


class _Message(Struct):
    model: str | None = None
    usage: _Usage | None = None


class _BlockStart(Struct):
    type: str
    id: str | None = None
    name: str | None = None
    text: str = ""
    thinking: str = ""
    signature: str = ""
    data: str = ""


class _Delta(Struct):
    text: str | None = None
    thinking: str | None = None
    signature: str | None = None
    partial_json: str | None = None
    stop_reason: str | None = None


class _Event(Struct):
    type: str = ""
    index: int = 0
    delta: _Delta | None = None
    content_block: _BlockStart | None = None
    message: _Message | None = None
    usage: _Usage | None = None
    error: Any = None


class _Reader(StreamReader):
    decoder = msgspec.json.Decoder(_Event)

    def __init__(self) -> None:
        super().__init__()
        self._usage: _Usage | None = None
        self._blocks: dict[int, _BlockStart] = {}
        self._pieces: dict[int, list[str]] = {}  # of each block's text or thinking

    def translate(self, chunk: _Event) -> Iterator[StreamEvent]:
        if chunk.type == "content_block_delta" and (delta := chunk.delta):
            if text := delta.text or delta.thinking:
                self._pieces.setdefault(chunk.index, []).append(text)
                yield Delta("text" if delta.text else "reasoning", text)
            elif delta.partial_json:
                self.calls.add_arguments(chunk.index, delta.partial_json)
            elif delta.signature and (block := self._blocks.get(chunk.index)):
                block.signature += delta.signature
        elif block := chunk.content_block:
            yield from self._start_block(chunk.index, block)
        elif chunk.message:
            self._usage = chunk.message.usage
            if chunk.message.model:
                yield ModelName(chunk.message.model)
        elif chunk.type == "message_delta":
            yield from self._end_message(chunk)
        elif chunk.error:
            raise ProviderHTTPError.in_stream(chunk.error, _STATUSES)

    def build_echo(self) -> dict[str, Any]:
        if not any(block.type in _THINKING for block in self._blocks.values()):
            return {}
        echoed: list[_Block | None] = []
        for index, block in self._blocks.items():
            text = "".join(self._pieces.get(index, ()))
            match block.type:
                case "thinking":
                    echoed.append({"type": block.type, "thinking": text, "signature": block.signature})
                case "redacted_thinking":
                    echoed.append({"type": block.type, "data": block.data})
                case "text":
                    echoed += _encode_text(text)
                case "tool_use":
                    echoed.append(None)
        return {_ECHO: echoed}

    def _start_block(self, index: int, block: _BlockStart) -> Iterator[StreamEvent]:
        self._blocks[index] = block
        if text := block.text or block.thinking:
            self._pieces[index] = [text]
            yield Delta("text" if block.text else "reasoning", text)
        if block.type == "tool_use" and (started := self.calls.start(index, block.id, block.name)):
            yield started

    def _end_message(self, chunk: _Event) -> Iterator[StreamEvent]:
        if chunk.usage:  # its counts are totals, and replace those that the message started with
            self._usage = structs.replace(self._usage or _Usage(), **drop_none(structs.asdict(chunk.usage)))
        if self._usage:
            yield self._usage.to_usage()
        if reason := chunk.delta and chunk.delta.stop_reason:
            self.is_finished = True
            yield Finish(_FINISH_REASONS.get(reason, "stop"))
