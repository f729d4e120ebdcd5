"""The token counts of OpenAI's two protocols, which differ only in their names."""

from msgspec import UNSET, Struct, field

from formside.audit.log import Usage


class _Details(Struct):
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


class OpenAIUsage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None

    def to_usage(self) -> Usage | None:
        if self.prompt_tokens is None:
            return None
        written = self.completion_tokens or 0
        unlisted = max(0, (self.total_tokens or 0) - self.prompt_tokens - written)  # Gemini's thinking
        return Usage(
            self.prompt_tokens,
            written + unlisted,
            cached_tokens=(self.prompt_tokens_details or _Details()).cached_tokens or UNSET,
            reasoning_tokens=(self.completion_tokens_details or _Details()).reasoning_tokens or unlisted or UNSET,
        )


class ResponsesUsage(OpenAIUsage):
    prompt_tokens: int | None = field(default=None, name="input_tokens")
    completion_tokens: int | None = field(default=None, name="output_tokens")
    prompt_tokens_details: _Details | None = field(default=None, name="input_tokens_details")
    completion_tokens_details: _Details | None = field(default=None, name="output_tokens_details")
