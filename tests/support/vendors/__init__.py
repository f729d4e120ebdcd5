"""Stand-ins for the vendors, on loopback. Each checks a request against the vendor's SDK, and refuses what it refuses.

Their rules and error texts come from the vendors' documentation and their users' reports, not from the live services.
"""

from support.vendors import chat, messages, responses
from support.vendors.stand_in import KEY, Call, Reply, StandIn

VENDORS = {
    "openai": responses.OpenAI,
    "openai-chat": chat.OpenAI,
    "azure": responses.Azure,
    "azure-chat": chat.Azure,
    "anthropic": messages.Anthropic,
    "gemini": chat.Gemini,
    "mistral": chat.Mistral,
    "deepseek": chat.DeepSeek,
    "groq": chat.Groq,
    "openrouter": chat.OpenRouter,
    "ollama": chat.Ollama,
    "vllm": chat.VLLM,
}

__all__ = ["KEY", "VENDORS", "Call", "Reply", "StandIn"]
