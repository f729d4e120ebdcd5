"""The vendors that can be picked by name: where each is, which protocol suits it, and its quirks."""

from functools import lru_cache
from typing import NamedTuple

from formside.outbound import parse_origin
from formside.providers.quirks import Quirk

USUAL_CONTEXT_WINDOW = 128_000
USUAL_MAX_TOOLS = 128


class Preset(NamedTuple):
    title: str
    url: str = ""
    model: str = ""  # only a first choice, since names go out of date
    type: str = "openai"
    protocol: str = "chat"
    takes_pictures: bool = True
    context_window: int = USUAL_CONTEXT_WINDOW
    max_tools: int | None = USUAL_MAX_TOOLS
    quirks: Quirk = Quirk.NONE


PRESETS = {
    "openai": Preset(
        "OpenAI",
        "https://api.openai.com/v1",
        "gpt-6-luna",
        protocol="responses",
        quirks=Quirk.MAX_COMPLETION_TOKENS | Quirk.NO_QUOTES_IN_ENUMS | Quirk.STORES_CHATS | Quirk.CACHE_BREAKPOINTS,
    ),
    "azure": Preset(
        "Azure OpenAI", type="azure", protocol="responses", quirks=Quirk.NO_QUOTES_IN_ENUMS | Quirk.CACHE_BREAKPOINTS
    ),
    "anthropic": Preset(
        "Anthropic",
        "https://api.anthropic.com/v1",
        "claude-haiku-5-5",
        type="anthropic",
        protocol="messages",
        context_window=200_000,
        max_tools=None,
    ),
    "gemini": Preset(
        "Gemini",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "gemini-flash-latest",
        quirks=Quirk.NO_SEED,
    ),
    "mistral": Preset(
        "Mistral",
        "https://api.mistral.ai/v1",
        "mistral-small-latest",
        quirks=Quirk.RANDOM_SEED | Quirk.NO_STREAM_OPTIONS | Quirk.SHORT_CALL_IDS,
    ),
    "deepseek": Preset(
        "DeepSeek",
        "https://api.deepseek.com/v1",
        "deepseek-flash",
        quirks=Quirk.NO_JSON_SCHEMA | Quirk.REASONING_IN_EVERY_TURN,
    ),
    "groq": Preset("Groq", "https://api.groq.com/openai/v1", "openai/gpt-oss-120b", takes_pictures=False),
    "openrouter": Preset("OpenRouter", "https://openrouter.ai/api/v1", "openrouter/auto"),
    # Ollama's window can be raised only on its own server, and it cuts a longer prompt without a word.
    "ollama": Preset(
        "Ollama", "http://localhost:11434/v1", "llama3.2", takes_pictures=False, context_window=4096, max_tools=None
    ),
    "vllm": Preset("vLLM", "http://localhost:8000/v1", takes_pictures=False, context_window=32_768, max_tools=None),
}

_UNKNOWN_VENDOR = Preset("")
_BY_ORIGIN = {parse_origin(each.url): each for each in PRESETS.values() if each.url.startswith("https:")}


@lru_cache(maxsize=256)
def find(url: str, name: str | None = None) -> Preset:
    """Find the preset of the vendor at an address, or else the one named. Any other server has no quirks."""
    return _BY_ORIGIN.get(parse_origin(url)) or PRESETS.get(name or "", _UNKNOWN_VENDOR)
