"""Anthropic's Messages API."""

import hashlib
import json
import re
import secrets

from anthropic.types import RawMessageStreamEvent
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from pydantic import TypeAdapter

from support.vendors.stand_in import (
    CACHED_TOKENS,
    INPUT_TOKENS,
    KEY,
    OUTPUT_TOKENS,
    REASONING_TOKENS,
    Heard,
    Refused,
    StandIn,
    in_pieces,
    require,
    require_sdk_type,
    walk,
)

_EVENTS = TypeAdapter(RawMessageStreamEvent)


class Anthropic(StandIn):
    preset = "anthropic"
    route = "/messages"
    key_header = "x-api-key", KEY
    takes_seed = False
    failures = StandIn.failures | {
        "busy": Refused("Overloaded", 529, type="overloaded_error"),
        "too long": Refused("prompt is too long: 200001 tokens > 200000 maximum"),
    }

    @property
    def settings(self):
        return {"type": "anthropic", "url": self.origin + self.base, "apiKey": KEY, "model": "standard"}

    def check_headers(self, headers):
        require(headers["anthropic-version"] == "2023-06-01", "anthropic-version: header is required")
        super().check_headers(headers)

    def read(self, body):
        require_sdk_type(body, MessageCreateParamsStreaming)
        require(sum("cache_control" in each for each in walk(body)) <= 4, "A maximum of 4 blocks may be cached.")
        for tool in body.get("tools", ()):
            is_plain = not tool["input_schema"].keys() & {"anyOf", "oneOf", "allOf"}
            require(is_plain, "input_schema does not support oneOf, allOf, or anyOf at the top level")
        heard = Heard(tools=[tool["name"] for tool in body.get("tools", ())])
        heard.schema = body.get("output_config", {}).get("format", {}).get("schema")
        _check_schema(heard.schema)
        heard.turns += [("system", block["text"]) for block in body.get("system", ())]
        roles = [message["role"] for message in body["messages"]]
        require(roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], "The roles must alternate.")
        self._check_thinking(body)
        waiting, used = {}, set()
        for message in body["messages"]:
            for block in message["content"]:
                match block:
                    case {"type": "text", "text": text}:
                        require(text.strip(), "text content blocks must be non-empty")
                        heard.turns.append((message["role"], text))
                    case {"type": "image", "source": {"data": data}}:
                        heard.images.append(data)
                    case {"type": "tool_use", "id": id, "name": name}:
                        require(re.fullmatch("[a-zA-Z0-9_-]+", id) and id not in used, "`tool_use` ids must be unique")
                        waiting[id] = name
                        used.add(id)
                    case {"type": "tool_result", "tool_use_id": id, "content": content}:
                        require(id in waiting, "unexpected `tool_use_id` found in `tool_result` blocks")
                        heard.results.append((waiting.pop(id), content))
            require(message["role"] == "assistant" or not waiting, "`tool_use` ids were found without `tool_result`")
        return heard

    def _check_thinking(self, body):
        for position, message in enumerate(body["messages"]):
            for block in message["content"]:
                if block["type"] == "thinking":
                    is_bound = block["signature"] == _sign(block["thinking"], body, position)
                    require(is_bound, "Invalid `signature` in `thinking` block. It is bound to another conversation.")

    def write(self, reply, body):
        for event in self._write_events(reply, body):
            if event and event["type"] not in ("ping", "error"):
                _EVENTS.validate_python(event)
            yield event

    def _write_events(self, reply, body):
        usage = {"cache_read_input_tokens": CACHED_TOKENS, "cache_creation_input_tokens": 100, "output_tokens": 1}
        usage["input_tokens"] = INPUT_TOKENS - CACHED_TOKENS - 100
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "real-model", "content": []}
        yield {"type": "message_start", "message": message | {"usage": usage}}
        yield {"type": "ping"}
        for index, (start, deltas) in enumerate(_list_blocks(reply, body)):
            yield {"type": "content_block_start", "index": index, "content_block": start}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        yield None
        if reply.ending == "error":
            yield {"type": "error", "error": {"type": "api_error", "message": "The model crashed."}}
            return
        reason = {"length": "max_tokens", "filter": "refusal"}.get(reply.ending, "end_turn")
        usage = {"output_tokens": OUTPUT_TOKENS, "output_tokens_details": {"thinking_tokens": REASONING_TOKENS}}
        yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if reply.calls else reason}, "usage": usage}
        yield {"type": "message_stop"}

    def write_error(self, refused):
        return {"type": "error", **super().write_error(refused)}


def _list_blocks(reply, body):
    if reply.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in in_pieces(reply.reasoning)]
        signed = {"type": "signature_delta", "signature": _sign(reply.reasoning, body, len(body["messages"]))}
        yield {"type": "thinking", "thinking": "", "signature": ""}, [*deltas, signed]
        yield {"type": "redacted_thinking", "data": "sealed"}, []
    if reply.text:
        yield {"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in in_pieces(reply.text)]
    for call in reply.calls:
        start = {"type": "tool_use", "id": f"toolu_{secrets.token_hex(12)}", "name": call.name, "input": {}}
        pieces = in_pieces(json.dumps(call.arguments)) if call.arguments else [""]
        yield start, [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]


def _sign(thinking, body, position):
    """Bind a thought to all that came before it, apart from the marks for caching."""
    before = json.dumps([thinking, body.get("system"), body.get("tools"), body["messages"][:position]])
    return hashlib.sha256(before.replace(', "cache_control": {"type": "ephemeral"}', "").encode()).hexdigest()


def _check_schema(schema):
    parts = list(walk(schema))
    require(all("maxItems" not in each for each in parts), "For 'array' type, property 'maxItems' is not supported")
    unions = sum("anyOf" in each or isinstance(each.get("type"), list) for each in parts)
    require(unions <= 16, f"Schemas contains too many parameters with union types ({unions}, limit: 16).")
