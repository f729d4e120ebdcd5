"""OpenAI's Chat Completions as the built-in models speak it, with llama.cpp's own parameters."""

from typing import Any

from formside.providers import builtin
from formside.providers.messages import ModelRequest
from formside.providers.protocols.openai_chat import OpenAIChat
from formside.providers.quirks import Quirk


class LlamaCppChat(OpenAIChat):
    def build_body(self, request: ModelRequest, quirks: Quirk) -> dict[str, Any]:
        body = super().build_body(request, quirks)
        body["model"] = builtin.display_name(body["model"])
        body["cache_prompt"] = request.seed is None  # it spares rereading the history, but changes seeded answers
        if request.schema:  # values are to be copied, not varied
            body["temperature"] = 0
        return body
