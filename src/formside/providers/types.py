"""The types of provider: each one's settings, and what it can do.

Other code asks a provider for a trait, such as `calls_tools`, and never for its type. A type says where requests go and
how they are authorised. Its `protocol` names the entry of `protocols.PROTOCOLS` that writes them and reads the replies.
"""

from typing import Annotated, ClassVar, Literal, NamedTuple, TypeAlias, get_args

from msgspec import UNSET, Meta, UnsetType, structs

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
    # Each type also has `protocol`, `model` and `vision_model`: as a setting where it has a choice, else as a constant.
    label: ClassVar[str]
    model_setting: ClassVar[Literal["list", "text"] | None] = None  # how a chat control chooses another model
    calls_tools: ClassVar[bool] = True
    takes_case_data: ClassVar[bool] = True
    takes_response_format: ClassVar[bool] = True
    serves_agents: ClassVar[bool] = True
    can_be_deleted: ClassVar[bool] = True
    fixed_key: ClassVar[str | None] = None  # for a type of which a workspace has exactly one
    longest_side: ClassVar[int] = 1568  # of an image, in pixels; vendors scale a larger one down themselves

    title: ShortString = ""
    description: Paragraph = ""
    enabled: bool = True
    context_window: Annotated[int, Meta(ge=1, le=100_000_000)] = 128_000
    max_tokens: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    key: str | UnsetType = UNSET  # in replies; ignored in a request, so that a reply can be sent back

    @classmethod
    def list_own_settings(cls) -> list[str]:
        """List the JSON names of the settings that this type adds to the common ones."""
        return [field.encode_name for field in structs.fields(cls) if field.name not in _Provider.__struct_fields__]

    @property
    def type_name(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def takes_pictures(self) -> bool:
        """Whether it takes pictures when a chat control does not name a model."""
        return True

    @property
    def agent_id(self) -> str | None:
        """The agent that answers in its place."""
        return None

    @property
    def local_model(self) -> str | None:
        """The model that this server itself runs for it."""
        return None

    @property
    def deployment_name(self) -> str | None:
        """What stands for the model, where a request names none."""
        return None

    @property
    def knows_context_window(self) -> bool:
        """Whether `context_window` is the model's own, and not an administrator's figure."""
        return False

    @property
    def urls(self) -> dict[str, str]:
        """Every address that it is called at, by the JSON name of its setting."""
        return {}

    def choose_url(self, *, has_pictures: bool) -> str:
        return self.urls["url"]

    def build_auth_headers(self, api_key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {api_key}"}

    def format_model_name(self, model: str) -> str:
        """Give a model's name as people may see it."""
        return model

    def is_starter_model(self, control_model: str | None) -> bool:
        """Whether one of the small downloadable models would answer."""
        return False


class Builtin(_Provider, frozen=True, kw_only=True, tag="builtin"):
    label = N_("Built-in")
    model_setting = "list"
    can_be_deleted = False
    fixed_key = BUILTIN_KEY
    longest_side = 512
    protocol: ClassVar[str] = "llama.cpp"
    vision_model: ClassVar[str] = builtin.VISION_MODEL

    model: NameOrPath = builtin.DEFAULT_MODEL
    context_window: Annotated[int, Meta(ge=1, le=builtin.CONTEXT_WINDOW)] = builtin.CONTEXT_WINDOW

    @property
    def local_model(self) -> str:
        return self.model

    @property
    def knows_context_window(self) -> bool:
        return self.context_window == builtin.CONTEXT_WINDOW

    def format_model_name(self, model: str) -> str:
        return builtin.display_name(model)

    def is_starter_model(self, control_model: str | None) -> bool:
        return (control_model or self.model) in builtin.CATALOGUE


class RemoteProvider(_Provider, frozen=True, kw_only=True):
    url: Url
    api_key: ApiKey | UnsetType | None = UNSET  # never in replies; absent keeps the stored key, null removes it

    @property
    def urls(self) -> dict[str, str]:
        return {"url": self.url}


class OpenAICompatible(RemoteProvider, frozen=True, kw_only=True, tag="openai"):
    label = N_("OpenAI compatible")
    model_setting = "text"
    protocol: ClassVar[str] = "chat"

    model: ShortString | None = None
    vision_model: ShortString | None = None

    @property
    def takes_pictures(self) -> bool:
        return bool(self.vision_model)


class Azure(RemoteProvider, frozen=True, kw_only=True, tag="azure"):
    label = N_("Azure OpenAI")
    protocol: ClassVar[str] = "chat"
    model: ClassVar[None] = None
    vision_model: ClassVar[None] = None

    vision_url: Url | None = None

    @property
    def takes_pictures(self) -> bool:
        return bool(self.vision_url)

    @property
    def deployment_name(self) -> str:
        return self.url.partition("/deployments/")[2].partition("/")[0]

    @property
    def urls(self) -> dict[str, str]:
        return {"url": self.url} | ({"visionUrl": self.vision_url} if self.vision_url else {})

    def choose_url(self, *, has_pictures: bool) -> str:
        return self.vision_url if has_pictures and self.vision_url else self.url

    def build_auth_headers(self, api_key: str) -> dict[str, str]:
        return {"api-key": api_key}


class Custom(RemoteProvider, frozen=True, kw_only=True, tag="custom"):
    label = N_("Custom LLM")
    calls_tools = False
    takes_case_data = False
    takes_response_format = False
    serves_agents = False
    protocol: ClassVar[str] = "custom"
    model: ClassVar[None] = None
    vision_model: ClassVar[None] = None


class AgentProvider(_Provider, frozen=True, kw_only=True, tag="agent"):
    """Lets a chat control use an agent. It is never called itself: one of the agent's providers is."""

    label = N_("AI Agent")
    takes_response_format = False
    serves_agents = False
    protocol: ClassVar[None] = None
    model: ClassVar[None] = None
    vision_model: ClassVar[None] = None

    agent: Title

    @property
    def agent_id(self) -> str:
        return self.agent


Provider: TypeAlias = Builtin | OpenAICompatible | Azure | Custom | AgentProvider

PROVIDER_TYPES: dict[str, type[Provider]] = {each.__struct_config__.tag: each for each in get_args(Provider)}


def model_for(provider: Provider, *, has_pictures: bool = False) -> str | None:
    """Choose the provider's own model for a request. None means that its requests name no model."""
    return provider.vision_model if has_pictures else provider.model


def split_api_key(provider: Provider) -> tuple[Provider, str | UnsetType | None]:
    """Separate a provider's settings from the API key that was sent with them."""
    if isinstance(provider, RemoteProvider):
        return structs.replace(provider, api_key=UNSET), provider.api_key
    return provider, None


class Preset(NamedTuple):
    title: str
    url: str
    model: str
    takes_pictures: bool = True


PRESETS = {
    "openai": Preset("OpenAI", "https://api.openai.com/v1", "gpt-5-mini"),
    "anthropic": Preset("Anthropic", "https://api.anthropic.com/v1", "claude-haiku-4-5"),
    "gemini": Preset("Gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "gemini-flash-latest"),
    "openrouter": Preset("OpenRouter", "https://openrouter.ai/api/v1", "openrouter/auto"),
    "ollama": Preset("Ollama", "http://localhost:11434/v1", "llama3.2", takes_pictures=False),
}
