"""The protocols that providers speak. Each is one module that implements `ProviderProtocol`, and one line here."""

from formside.providers.protocols.anthropic_messages import AnthropicMessages
from formside.providers.protocols.custom_llm import CustomLLM
from formside.providers.protocols.interface import ProviderProtocol
from formside.providers.protocols.llama_cpp import LlamaCppChat
from formside.providers.protocols.openai_chat import OpenAIChat
from formside.providers.protocols.openai_responses import OpenAIResponses
from formside.providers.quirks import Quirk
from formside.providers.types import Provider

PROTOCOLS: dict[str, ProviderProtocol] = {
    "chat": OpenAIChat(),
    "responses": OpenAIResponses(),
    "messages": AnthropicMessages(),
    "custom": CustomLLM(),
    "llama.cpp": LlamaCppChat(),
}


def get_protocol(provider: Provider) -> ProviderProtocol:
    assert provider.protocol, "a provider that is answered by an agent is never called"
    return PROTOCOLS[provider.protocol]


def takes_seed(provider: Provider) -> bool:
    """Whether its requests carry a seed, as far as is known before one is sent."""
    return Quirk.NO_SEED not in get_known_quirks(provider)


def get_known_quirks(provider: Provider) -> Quirk:
    """Give the quirks of a provider's protocol and vendor, which are known before it is first called."""
    return get_protocol(provider).quirks | provider.vendor.quirks
