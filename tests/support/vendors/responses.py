"""The vendors that speak OpenAI's Responses API."""

import json
import secrets

from openai.types.responses import ResponseStreamEvent
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming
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
    check_openai_limits,
    in_pieces,
    require,
    require_sdk_type,
    walk,
)

_EVENTS = TypeAdapter(ResponseStreamEvent)
_USAGE = {
    "input_tokens": INPUT_TOKENS,
    "output_tokens": OUTPUT_TOKENS,
    "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    "input_tokens_details": {"cached_tokens": CACHED_TOKENS, "cache_write_tokens": 0},
    "output_tokens_details": {"reasoning_tokens": REASONING_TOKENS},
}


class OpenAI(StandIn):
    preset = "openai"
    route = "/responses"
    takes_seed = False
    is_older_model = False  # which neither reasons nor takes a mark for caching
    failures = StandIn.failures | {"too long": Refused("Your input is too large.", code="context_length_exceeded")}

    @property
    def settings(self):
        return super().settings | {"protocol": "responses"}

    def read(self, body):
        require_sdk_type(body, ResponseCreateParamsStreaming)
        require(body.get("store") is False, "This stand-in keeps nothing.")
        require(body.get("max_output_tokens", 16) >= 16, "Invalid 'max_output_tokens': expected a value >= 16.")
        if self.is_older_model:
            is_marked = any("prompt_cache_breakpoint" in each for each in walk(body))
            require(not is_marked, "prompt_cache_breakpoint is not supported on this model.")
            require("include" not in body, "Encrypted content is not supported with this model.", param="include")
            require("reasoning" not in body, "Unsupported parameter: 'reasoning.summary'.", param="reasoning.summary")
        heard = Heard(tools=[tool["name"] for tool in body.get("tools", ())])
        heard.schema = body.get("text", {}).get("format", {}).get("schema")
        check_openai_limits(heard.tools, heard.schema)
        if "instructions" in body:
            heard.turns.append(("system", body["instructions"]))
        self._read_items(body["input"], heard)
        return heard

    def _read_items(self, items, heard):
        prompt = max(position for position, item in enumerate(items) if item.get("role") == "user")
        waiting, thoughts = {}, set()
        for position, item in enumerate(items):
            if item["type"] == "reasoning":
                is_whole = item.get("encrypted_content") == item["id"][::-1]
                require(is_whole, f"Item with id '{item['id']}' not found. Items are not persisted.", 404)
                thoughts.add(item["id"])
            elif item["type"] == "function_call":
                needed = self.issued.get(item["call_id"]) if position > prompt else None
                require(not needed or needed in thoughts, "A call was provided without its required reasoning item.")
                waiting[item["call_id"]] = item["name"]
            elif item["type"] == "function_call_output":
                require(item["call_id"] in waiting, "No tool call found for function call output.")
                heard.results.append((waiting.pop(item["call_id"]), item["output"]))
            else:
                is_text = isinstance(item["content"], str)
                require(is_text or item["role"] != "assistant", "Invalid value: 'input_text'.")
                parts = [{"text": item["content"]}] if is_text else item["content"]
                heard.images += [part["image_url"].partition(",")[2] for part in parts if "image_url" in part]
                heard.turns.append((item["role"], "".join(part.get("text", "") for part in parts)))
        require(not waiting, "No tool output found for function call.")

    def write(self, reply, body):
        for number, event in enumerate(self._write_events(reply)):
            if event:
                _EVENTS.validate_python(event := event | {"sequence_number": number})
            yield event

    def _write_events(self, reply):
        yield _lifecycle("created")
        thought = reply.reasoning and f"rs_{secrets.token_hex(8)}"
        if thought:
            item = {"type": "reasoning", "id": thought, "summary": []}
            whole = {"summary": [{"type": "summary_text", "text": reply.reasoning}], "encrypted_content": thought[::-1]}
            yield from _write_item(item, whole, "reasoning_summary_text", reply.reasoning, summary_index=0)
        if reply.text:
            item = {"type": "message", "id": "msg_1", "role": "assistant", "status": "in_progress", "content": []}
            whole = {"content": [{"type": "output_text", "text": reply.text, "annotations": []}]}
            whole["phase"] = "commentary" if reply.calls else "final_answer"
            yield from _write_item(item, whole, "output_text", reply.text, content_index=0, logprobs=[])
        for call in reply.calls:
            self.issued[id := f"call_{secrets.token_hex(12)}"] = thought
            item = {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": call.name, "arguments": ""}
            arguments = json.dumps(call.arguments)
            yield from _write_item(item, {"arguments": arguments}, "function_call_arguments", arguments)
        yield None
        if reply.ending == "error":
            yield _lifecycle("failed", error={"code": "server_error", "message": "The model crashed."})
        elif reason := {"length": "max_output_tokens", "filter": "content_filter"}.get(reply.ending):
            yield _lifecycle("incomplete", usage=_USAGE, incomplete_details={"reason": reason})
        else:
            yield _lifecycle("completed", usage=_USAGE)


def _lifecycle(stage, **fields):
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "real-model", "output": []}
    response |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    return {"type": f"response.{stage}", "response": response | fields}


def _write_item(item, whole, kind, text, **place):
    yield {"type": "response.output_item.added", "output_index": 0, "item": item}
    for piece in in_pieces(text):
        yield {"type": f"response.{kind}.delta", "output_index": 0, "item_id": item["id"], "delta": piece, **place}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item | whole}


class Azure(OpenAI):
    preset = "azure"
    base = "/openai/v1"
    key_header = "api-key", KEY

    @property
    def settings(self):
        deployments = {"deployment": "standard", "visionDeployment": "vision"}
        return {"type": "azure", "url": self.origin + self.base, "protocol": "responses", "apiKey": KEY, **deployments}
