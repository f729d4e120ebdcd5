"""The vendors that speak Chat Completions."""

import json
import re
import secrets

from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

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
)


class ChatStandIn(StandIn):
    route = "/chat/completions"
    reasoning_field = "reasoning"

    def read(self, body):
        self.take_own_fields(body)
        require_sdk_type(body, CompletionCreateParamsStreaming)
        heard = Heard(tools=[tool["function"]["name"] for tool in body.get("tools", ())], seed=body.get("seed"))
        heard.schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        waiting = {}
        for message in body["messages"]:
            if message["role"] == "tool":
                require(message["tool_call_id"] in waiting, "A tool message must answer a call.")
                heard.results.append((waiting.pop(message["tool_call_id"]), message["content"]))
                continue
            require(not waiting, "Each call must be followed by its tool message.")
            waiting = {call["id"]: call["function"]["name"] for call in message.get("tool_calls", ())}
            parts = [{"text": content}] if isinstance(content := message["content"], str) else content
            heard.images += [part["image_url"]["url"].partition(",")[2] for part in parts if "image_url" in part]
            if text := "".join(part.get("text", "") for part in parts):
                heard.turns.append((message["role"], text))
        return heard

    def take_own_fields(self, body):
        """Apply the vendor's own rules, and remove what it adds to OpenAI's format."""
        for message in body["messages"]:
            message.pop(self.reasoning_field, None)

    def write(self, reply, body):
        for delta in (*self.write_reasoning(reply), *({"content": piece} for piece in in_pieces(reply.text))):
            yield _chunk(delta)
        for index, call in enumerate(reply.calls):
            self.issued[id := self.make_call_id()] = reply.reasoning
            yield from (_chunk({"tool_calls": [piece]}) for piece in self.write_call(index, id, call))
        yield None
        if reply.ending == "error":
            yield {"error": {"message": "The model crashed."}}
            return
        reason = {"length": "length", "filter": "content_filter"}.get(reply.ending, "stop")
        yield _chunk({}, "tool_calls" if reply.calls else reason)
        if self.reports_usage(body):
            yield {"choices": [], "usage": self.write_usage()}
        yield "[DONE]"

    def write_reasoning(self, reply):
        return [{self.reasoning_field: piece} for piece in in_pieces(reply.reasoning)]

    def make_call_id(self):
        return f"call_{secrets.token_hex(12)}"

    def write_call(self, index, id, call):
        yield {"index": index, "id": id, "type": "function", "function": {"name": call.name, "arguments": ""}}
        for piece in in_pieces(json.dumps(call.arguments)):
            yield {"index": index, "function": {"arguments": piece}}

    def reports_usage(self, body):
        return "stream_options" in body

    def write_usage(self):
        return {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
            "prompt_tokens_details": {"cached_tokens": CACHED_TOKENS},
            "completion_tokens_details": {"reasoning_tokens": REASONING_TOKENS},
        }


def _chunk(delta, finish_reason=None):
    return {"model": "real-model", "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def _list_steps(body):
    return [message for message in body["messages"] if "tool_calls" in message]


class OpenAI(ChatStandIn):
    """As GPT-5.6 behaves. With `can_stop_reasoning` off, as GPT-6 Astra does."""

    preset = "openai"
    can_stop_reasoning = True

    def take_own_fields(self, body):
        limit = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
        require("max_tokens" not in body, limit, param="max_tokens")
        effort = body.get("reasoning_effort")
        no_none = "Unsupported value: 'reasoning_effort' does not support 'none' with this model."
        require(self.can_stop_reasoning or effort != "none", no_none, param="reasoning_effort")
        no_tools = (
            "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
        )
        require("tools" not in body or effort == "none", no_tools, param="reasoning_effort")
        check_openai_limits(body.get("tools", ()), body.get("response_format"))

    def write_reasoning(self, reply):
        return []


class Azure(OpenAI):
    """With Microsoft Entra ID at the same address."""

    preset = "azure"
    base = "/openai/v1"
    token_lifetime = 3599

    def __init__(self):
        super().__init__()
        self.tokens = []

    @property
    def settings(self):
        entra = {"authorityUrl": self.origin, "tenantId": "contoso.example", "clientId": "app-1", "apiKey": KEY}
        return {"type": "azure", "url": self.origin + self.base, "deployment": "standard", **entra}

    def issue_token(self, path, form):
        require(path == "/contoso.example/oauth2/v2.0/token", "Not found.", 404)
        application = {"grant_type": "client_credentials", "client_id": "app-1", "client_secret": KEY}
        if form != application | {"scope": "https://cognitiveservices.azure.com/.default"}:
            return 401, {"error": "invalid_client", "error_codes": [7000215]}
        self.tokens.append(secrets.token_hex(8))
        return 200, {"token_type": "Bearer", "expires_in": self.token_lifetime, "access_token": self.tokens[-1]}

    def check_headers(self, headers):
        require(headers["Authorization"] in [f"Bearer {each}" for each in self.tokens], "Invalid token.", 401)
        require(KEY not in str(headers), "The client secret is for Entra alone.")


class Gemini(ChatStandIn):
    preset = "gemini"
    base = "/v1beta/openai"
    takes_seed = False
    failures = StandIn.failures | {
        "bad key": Refused("API key not valid. Please pass a valid API key."),
        "too long": Refused("The input token count (9) exceeds the maximum number of tokens allowed (8)."),
    }

    def take_own_fields(self, body):
        for name in ("seed", "random_seed", "store"):
            require(name not in body, f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.')
        for first, *_others in (step["tool_calls"] for step in _list_steps(body)):
            signature = first.pop("extra_content", {}).get("google", {}).get("thought_signature")
            is_own = first["id"] in self.issued
            require(not is_own or signature == first["id"][::-1], "Function call is missing a thought_signature.")
        for message in body["messages"]:
            for name in ("reasoning", "reasoning_content", "reasoning_details"):
                message.pop(name, None)

    def write_reasoning(self, reply):
        return []

    def write_call(self, index, id, call):
        signed = {} if index else {"extra_content": {"google": {"thought_signature": id[::-1]}}}
        yield {"id": id, "function": {"name": call.name, "arguments": json.dumps(call.arguments)}, **signed}

    def write_usage(self):
        """Its thinking shows only in the total."""
        usage = super().write_usage() | {"completion_tokens": OUTPUT_TOKENS - REASONING_TOKENS}
        return usage | {"completion_tokens_details": None}

    def write_error(self, refused):
        return [{"error": {"code": refused.status, "message": str(refused), "status": "INVALID_ARGUMENT"}}]


class Mistral(ChatStandIn):
    preset = "mistral"

    def take_own_fields(self, body):
        extra = [["body", name] for name in ("seed", "stream_options", "store") if name in body]
        for message in body["messages"]:
            known = {"role", "content", "tool_calls", "tool_call_id"}
            extra += [["body", "messages", message["role"], name] for name in message.keys() - known]
        faults = [{"type": "extra_forbidden", "loc": each, "msg": "Extra inputs are not permitted"} for each in extra]
        require(not faults, "Extra inputs", 422, message_object={"detail": faults})
        for id in (call["id"] for step in _list_steps(body) for call in step["tool_calls"]):
            wrong = f"Tool call id was {id} but must be a-z, A-Z, 0-9, with a length of 9."
            require(re.fullmatch("[a-zA-Z0-9]{9}", id), wrong)
        if "random_seed" in body:
            body["seed"] = body.pop("random_seed")

    def write_reasoning(self, reply):
        thoughts = ([{"type": "text", "text": piece}] for piece in in_pieces(reply.reasoning))
        return [{"content": [{"type": "thinking", "thinking": each}]} for each in thoughts]

    def make_call_id(self):
        return secrets.token_hex(5)[:9]

    def reports_usage(self, body):
        return True

    def write_error(self, refused):
        return {"object": "error", "message": refused.fields.get("message_object", str(refused))}


class DeepSeek(ChatStandIn):
    preset = "deepseek"
    reasoning_field = "reasoning_content"
    takes_schema = False

    def take_own_fields(self, body):
        require("response_format" not in body, "This response_format type is unavailable now")
        for message in body["messages"]:
            if message["role"] == "assistant" and "tools" in body:
                thought = self.issued.get(message.get("tool_calls", [{}])[0].get("id"))
                is_back = "reasoning_content" in message and thought in (None, message["reasoning_content"])
                require(is_back, "The `reasoning_content` in the thinking mode must be passed back to the API.")
            for name in ("reasoning", "reasoning_content", "reasoning_details"):
                message.pop(name, None)


class Groq(ChatStandIn):
    preset = "groq"
    base = "/openai/v1"

    def take_own_fields(self, body):
        for name in ("reasoning_content", "reasoning_details"):
            require(all(name not in each for each in body["messages"]), f"property '{name}' is unsupported")
        super().take_own_fields(body)


class OpenRouter(ChatStandIn):
    preset = "openrouter"
    base = "/api/v1"
    failures = StandIn.failures | {
        "too long": Refused(
            "Provider returned error", metadata={"raw": '{"error": {"message": "prompt is too long: 9 > 8"}}'}
        ),
        "upstream": Refused("Provider returned error", metadata={"raw": '{"error": {"message": "Bad image."}}'}),
        "flagged": Refused("Not allowed", 403, metadata={"reasons": ["violence"], "flagged_input": "my words"}),
        "guardrail": Refused("Request blocked: prompt injection patterns detected", 403, metadata={"patterns": []}),
        "policy": Refused("Not answered", 403, metadata={"error_type": "content_policy_violation", "raw": ""}),
        "declined": Refused("No help with stolen credentials.", 403, metadata={"error_type": "refusal"}),
        "spent": Refused("Key limit exceeded (monthly limit).", 403),
        "plan": Refused("Your plan allows prompts of 8000 tokens.", 403),
        "region": Refused("This model is not available in your region.", 403),
        "no credit": Refused("Insufficient credits.", 402),
    }

    def take_own_fields(self, body):
        for step in _list_steps(body):
            details = step.pop("reasoning_details", None)
            if thought := self.issued.get(step["tool_calls"][0]["id"]):
                whole = [self._detail(text=thought, signature="signed"), self._ENCRYPTED]
                require(details == whole, "Provider returned error", metadata={"raw": "The thinking block is lost."})
        for message in body["messages"]:
            for name in ("reasoning", "reasoning_content"):
                message.pop(name, None)

    _ENCRYPTED = {"type": "reasoning.encrypted", "data": "sealed", "index": 1}

    def write_reasoning(self, reply):
        for piece in in_pieces(reply.reasoning):
            yield {"reasoning": piece, "reasoning_details": [self._detail(text=piece, signature="")]}
        if reply.reasoning:
            yield {"reasoning_details": [self._detail(signature="signed"), self._ENCRYPTED]}

    def write_error(self, refused):
        return {"error": {"code": refused.status, "message": str(refused), **refused.fields}}

    def _detail(self, **fields):
        return {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0, **fields}


class Ollama(ChatStandIn):
    preset = "ollama"

    def write_usage(self):
        """It has read no more than its window holds."""
        return super().write_usage() | {"prompt_tokens": 4096, "total_tokens": 4096 + OUTPUT_TOKENS}


class VLLM(ChatStandIn):
    """Started with no reasoning parser, so a model's tags come as text."""

    preset = "vllm"

    def write_reasoning(self, reply):
        tagged = f"<think>{reply.reasoning}</think>\n\n" if reply.reasoning else ""
        return [{"content": piece} for piece in in_pieces(tagged)]
