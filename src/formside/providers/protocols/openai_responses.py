"""OpenAI's Responses API, used without state: the vendor stores nothing, and reasoning travels back encrypted."""

import hashlib
from collections.abc import AsyncIterator, Iterator
from typing import Any

import httpx2
import msgspec
from msgspec import Struct

from formside import serialization
from formside.providers.errors import CONTENT_FILTER, ProviderHTTPError
from formside.providers.messages import Delta, Finish, ModelMessage, ModelName, ModelRequest, StreamEvent
from formside.providers.protocols import history, openai_chat, schemas
from formside.providers.protocols.event_stream import StreamReader
from formside.providers.protocols.interface import ProviderProtocol, drop_none, join_route
from formside.providers.protocols.openai_usage import ResponsesUsage
from formside.providers.quirks import Quirk
from formside.tools.interface import Tool

MIN_OUTPUT_TOKENS = 16

_ECHO = "output_items"
_STATUSES = {"rate_limit_exceeded": 429, "server_is_overloaded": 503, "server_error": 500}  # of errors in a stream


class OpenAIResponses(ProviderProtocol):
    quirks = Quirk.NO_SEED
    symptoms = {
        Quirk.NO_CACHE_BREAKPOINTS: "prompt_cache_breakpoint",
        Quirk.NO_CACHE_KEY: "prompt_cache_key",
        Quirk.REASONING_REFUSED: r"invalid_encrypted_content|\brs_\w+",
        Quirk.NO_ENCRYPTED_REASONING: r"encrypted.content|\binclude\b",
        Quirk.NO_REASONING_SUMMARY: r"\breasoning\b|\bsummary\b",
        Quirk.NO_QUOTES_IN_ENUMS: "not allowed in string literals",
        Quirk.SCHEMA_REFUSED: r"text\.format|response.format|schema|grammar",
    }

    def build_url(self, address: str) -> httpx2.URL:
        return join_route(address, "/responses")

    def build_body(self, request: ModelRequest, quirks: Quirk) -> dict[str, Any]:
        schema, words = schemas.choose_format(request.schema, quirks)
        system, *messages = history.fit_call_ids(history.join_prompt(request, words), history.USUAL_CALL_ID)
        prompt = history.find_prompt(messages)
        messages = history.drop_reasoning(
            messages, before=len(messages) if Quirk.REASONING_REFUSED in quirks else prompt
        )
        items = [item for message in messages for item in _encode_message(message)]
        tools = list(map(_encode_tool, request.tools))
        # Left alone, the cache's entry would end with the prompt and its context, which no later request repeats.
        is_marked = system.content and Quirk.CACHE_BREAKPOINTS in quirks and Quirk.NO_CACHE_BREAKPOINTS not in quirks
        fields = {
            "model": request.model,
            "instructions": None if is_marked else system.content or None,
            "input": [_encode_marked_instructions(system.content), *items] if is_marked else items,
            "tools": tools or None,
            "text": schema and {"format": {"type": "json_schema", "name": "answer", "schema": schema, "strict": True}},
            "max_output_tokens": request.max_tokens and max(request.max_tokens, MIN_OUTPUT_TOKENS),
            "reasoning": None if Quirk.NO_REASONING_SUMMARY in quirks else {"summary": "auto"},
            "include": None if Quirk.NO_ENCRYPTED_REASONING in quirks else ["reasoning.encrypted_content"],
            "prompt_cache_key": None if Quirk.NO_CACHE_KEY in quirks else _hash_stable_start(system.content, tools),
            "store": False,
            "stream": True,
        }
        return drop_none(fields)

    def read_reply(self, response: httpx2.Response) -> AsyncIterator[StreamEvent]:
        return _Reader().read(response)


def _hash_stable_start(instructions: str, tools: list[dict[str, Any]]) -> str:
    return hashlib.sha256(serialization.encode([instructions, tools]).encode()).hexdigest()[:32]


def _encode_marked_instructions(text: str) -> dict[str, Any]:
    part = {"type": "input_text", "text": text, "prompt_cache_breakpoint": {"mode": "explicit"}}
    return {"type": "message", "role": "system", "content": [part]}


def _encode_tool(tool: Tool) -> dict[str, Any]:
    # Unless told otherwise, this API makes a tool strict, and so its optional arguments required.
    return {"type": "function", **openai_chat.encode_tool(tool)["function"], "strict": False}


def _encode_message(message: ModelMessage) -> list[dict[str, Any]]:
    if message.role == "tool":
        return [{"type": "function_call_output", "call_id": message.answers, "output": message.content}]
    if message.role == "user":
        images = [{"type": "input_image", "image_url": each.data_url, "detail": "auto"} for each in message.pictures]
        content = [*images, {"type": "input_text", "text": message.content}] if images else message.content
        return [{"type": "message", "role": "user", "content": content}]
    calls = [
        {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
        for call in message.calls
    ]
    said = [_encode_answer(message.content)] if message.content else []
    return history.fill_in_calls(message.echo.get(_ECHO) or said, calls)


def _encode_answer(text: str, phase: str | None = None) -> dict[str, Any]:
    return drop_none({"type": "message", "role": "assistant", "content": text, "phase": phase})


class _Text(Struct, omit_defaults=True):
    type: str = ""
    text: str | None = None


class _Item(Struct):
    type: str = ""
    id: str | None = None
    # Of a function call
    call_id: str | None = None
    name: str | None = None
    arguments: str | None = None
    # Of a message, or of reasoning
    content: list[_Text] | None = None
    phase: str | None = None
    summary: list[_Text] | None = None
    encrypted_content: str | None = None


class _Incomplete(Struct):
    reason: str | None = None


class _Response(Struct):
    model: str | None = None
    usage: ResponsesUsage | None = None
    incomplete_details: _Incomplete | None = None
    error: Any = None


class _Event(Struct):
    type: str = ""
    delta: Any = None
    item_id: str | None = None
    summary_index: int | None = None
    item: _Item | None = None
    response: _Response | None = None
    # An error's fields are either here or under `error`.
    code: str | int | None = None
    message: str | None = None
    error: Any = None


class _Reader(StreamReader):
    decoder = msgspec.json.Decoder(_Event)

    def __init__(self) -> None:
        super().__init__()
        self._has_model_name = False
        self._call_positions: dict[str | None, int] = {}  # by the item's id
        self._has_arguments: set[int] = set()
        self._output: list[dict[str, Any] | None] = []

    def translate(self, chunk: _Event) -> Iterator[StreamEvent]:
        match chunk.type, chunk.delta:
            case "response.output_text.delta" | "response.refusal.delta", str(text) if text:
                yield Delta("text", text)
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta", str(text) if text:
                yield Delta("reasoning", text)
            case "response.reasoning_summary_part.added", _ if chunk.summary_index:
                yield Delta("reasoning", "\n\n")
            case "response.function_call_arguments.delta", str(text) if chunk.item_id in self._call_positions:
                self._has_arguments.add(position := self._call_positions[chunk.item_id])
                self.calls.add_arguments(position, text)
            case "response.output_item.added", _ if chunk.item and chunk.item.type == "function_call":
                yield from self._start_call(chunk.item)
            case "response.output_item.done", _ if chunk.item:
                yield from self._end_item(chunk.item)
            case kind, _ if kind == "error" or chunk.error:
                raise ProviderHTTPError.in_stream(
                    chunk.error or {"code": chunk.code, "message": chunk.message}, _STATUSES
                )
            case kind, _ if chunk.response:
                yield from self._read_response(kind, chunk.response)

    def build_echo(self) -> dict[str, Any]:
        return {_ECHO: self._output}

    def _start_call(self, item: _Item) -> Iterator[StreamEvent]:
        position = self._call_positions.setdefault(item.id or item.call_id, len(self._call_positions))
        if started := self.calls.start(position, item.call_id, item.name):
            yield started

    def _end_item(self, item: _Item) -> Iterator[StreamEvent]:
        if item.type == "function_call":
            yield from self._start_call(item)  # some servers send a call only whole
            if (position := self._call_positions[item.id or item.call_id]) not in self._has_arguments:
                self.calls.add_arguments(position, item.arguments or "")
            self._output.append(None)
        elif item.type == "message":
            self._output.append(_encode_answer("".join(each.text or "" for each in item.content or ()), item.phase))
        elif item.type == "reasoning" and (item.encrypted_content or item.content):  # by its id alone it is not found
            kept = {"summary": item.summary or [], "content": item.content or None}
            fields = {"type": item.type, "id": item.id, "encrypted_content": item.encrypted_content}
            self._output.append(drop_none(fields | msgspec.to_builtins(kept)))

    def _read_response(self, kind: str, response: _Response) -> Iterator[StreamEvent]:
        if response.model and not self._has_model_name:
            self._has_model_name = True
            yield ModelName(response.model)
        if response.usage and (usage := response.usage.to_usage()):
            yield usage
        if kind == "response.failed":
            raise ProviderHTTPError.in_stream(response.error, _STATUSES)
        if kind in ("response.completed", "response.incomplete"):
            self.is_finished = True
            reason = response.incomplete_details and response.incomplete_details.reason
            yield Finish(CONTENT_FILTER if reason == CONTENT_FILTER else "length" if reason else "stop")
