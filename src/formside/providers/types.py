"""The kinds of provider, and what the control's model setting means for each."""

from typing import Annotated, ClassVar, Literal, NamedTuple, TypeAlias

from msgspec import UNSET, Meta, UnsetType

from formside.i18n import N_
from formside.providers import builtin
from formside.serialization import JsonStruct, Paragraph, ShortString, Title

BUILTIN_KEY = "builtin"
DEFAULT_MODEL = "default"

Url = Annotated[str, Meta(min_length=1, max_length=2000)]
NameOrPath = Annotated[str, Meta(min_length=1, max_length=2000)]  # from the catalogue, or of a GGUF file
ApiKey = Annotated[
    str,
    Meta(max_length=4000, pattern=r"^\s*+[ -~]*+\s*+$", description=N_("A key is one line of plain ASCII characters.")),
]


class _Provider(JsonStruct, frozen=True, kw_only=True, tag_field="type"):
    label: ClassVar[str]
    model_setting: ClassVar[Literal["list", "text"] | None]
    serves_agents: ClassVar[bool] = True
    longest_side: ClassVar[int] = 1568  # of an image, in pixels; vendors scale a larger one down themselves

    title: ShortString = ""
    description: Paragraph = ""
    enabled: bool = True
    context_window: Annotated[int, Meta(ge=1, le=100_000_000)] = 128_000
    max_tokens: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    key: str | UnsetType = UNSET  # in replies; ignored in a request, so that a reply can be sent back


class Builtin(_Provider, frozen=True, kw_only=True, tag="builtin"):
    label = N_("Built-in")
    model_setting = "list"
    longest_side = 512

    model: NameOrPath = builtin.DEFAULT_MODEL
    context_window: Annotated[int, Meta(ge=1, le=builtin.CONTEXT_WINDOW)] = builtin.CONTEXT_WINDOW


class RemoteProvider(_Provider, frozen=True, kw_only=True):
    url: Url
    api_key: ApiKey | UnsetType | None = UNSET  # never in replies; absent keeps the stored key, null removes it


class OpenAICompatible(RemoteProvider, frozen=True, kw_only=True, tag="openai"):
    label = N_("OpenAI compatible")
    model_setting = "text"

    model: ShortString | None = None
    vision_model: ShortString | None = None


class Azure(RemoteProvider, frozen=True, kw_only=True, tag="azure"):
    label = N_("Azure OpenAI")
    model_setting = None

    vision_url: Url | None = None


class Custom(RemoteProvider, frozen=True, kw_only=True, tag="custom"):
    label = N_("Custom LLM")
    model_setting = None
    serves_agents = False


class AgentProvider(_Provider, frozen=True, kw_only=True, tag="agent"):
    """Never called itself: a chat's plan turns it into its agent."""

    label = N_("AI Agent")
    model_setting = None
    serves_agents = False

    agent: Title


Provider: TypeAlias = Builtin | OpenAICompatible | Azure | Custom | AgentProvider


def model_for(provider: Provider, *, has_pictures: bool = False) -> str | None:
    """The provider's own model for a request, where a request names one."""
    match provider:
        case Builtin():
            return builtin.VISION_MODEL if has_pictures else provider.model
        case OpenAICompatible():
            return provider.vision_model if has_pictures else provider.model
    return None


def takes_images(provider: Provider, control_model: str | None) -> bool:
    if isinstance(provider, Azure):
        return bool(provider.vision_url)
    return isinstance(provider, Custom) or bool(control_model or model_for(provider, has_pictures=True))


def model_name(provider: Provider, model: str) -> str:
    return builtin.display_name(model) if isinstance(provider, Builtin) else model


class Preset(NamedTuple):
    title: str
    url: str
    model: str
    sees: bool = True  # the model takes images too


PRESETS = {
    "openai": Preset("OpenAI", "https://api.openai.com/v1", "gpt-5-mini"),
    "anthropic": Preset("Anthropic", "https://api.anthropic.com/v1", "claude-haiku-4-5"),
    "gemini": Preset("Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "gemini-flash-latest"),
    "openrouter": Preset("OpenRouter", "https://openrouter.ai/api/v1", "openrouter/auto"),
    "ollama": Preset("Ollama", "http://localhost:11434/v1", "llama3.2", sees=False),
}
