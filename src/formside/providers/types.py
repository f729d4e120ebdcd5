"""The types of provider: each one's settings, and what it can do.

Other code asks a provider for a trait, such as `calls_tools`, and never for its type. A type says where requests go and
how they are authorised. Its `protocol` names the entry of `protocols.PROTOCOLS` that writes them and reads the replies.
"""

from typing import Annotated, ClassVar, Literal, NamedTuple, TypeAlias, get_args
from urllib.parse import urlsplit

from msgspec import UNSET, Meta, UnsetType, structs

from formside.i18n import N_
from formside.providers import builtin, presets
from formside.providers.presets import PRESETS, USUAL_CONTEXT_WINDOW, Preset
from formside.serialization import JsonStruct, Key, Paragraph, ShortString, Title

BUILTIN_KEY = "builtin"
DEFAULT_MODEL = "default"
ENTRA_AUTHORITY = "https://login.microsoftonline.com"

Url = Annotated[str, Meta(min_length=1, max_length=2000)]
NameOrPath = Annotated[str, Meta(min_length=1, max_length=2000)]  # from the catalogue, or of a GGUF file
ApiKey = Annotated[
    str,
    Meta(max_length=4000, pattern=r"^\s*+[ -~]*+\s*+$", description=N_("A key is one line of plain ASCII characters.")),
]
EntraId = Annotated[
    str, Meta(max_length=200, pattern=r"^[A-Za-z0-9][A-Za-z0-9.-]*$(?!\n)", description=N_("Copy the ID from Entra."))
]
OpenAIProtocol = Literal["chat", "responses"]
Ability = Literal["tools", "schema", "images"]


class EntraApplication(NamedTuple):
    """What a provider signs in to Microsoft Entra ID as. Its `api_key` is then the client secret."""

    token_url: str
    client_id: str
    scope: str


class _Provider(JsonStruct, frozen=True, kw_only=True, tag_field="type"):
    # Each type also has `protocol`, `model`, `vision_model` and `embedding_model`: as a setting where it has a choice,
    # else as a constant.
    label: ClassVar[str]
    model_setting: ClassVar[Literal["list", "text"] | None] = None  # how a chat control chooses another model
    calls_tools: ClassVar[bool] = True
    takes_case_data: ClassVar[bool] = True
    takes_response_format: ClassVar[bool] = True
    serves_agents: ClassVar[bool] = True
    can_be_deleted: ClassVar[bool] = True
    fixed_key: ClassVar[str | None] = None  # for a type of which a workspace has exactly one
    lists_models: ClassVar[bool] = False
    longest_side: ClassVar[int] = 1568  # of an image, in pixels; vendors scale a larger one down themselves

    title: ShortString = ""
    description: Paragraph = ""
    enabled: bool = True
    context_window: Annotated[int, Meta(ge=1, le=100_000_000)] = USUAL_CONTEXT_WINDOW
    max_tokens: Annotated[int, Meta(ge=1, le=1_000_000)] | None = None
    fallback: Key | None = None  # the provider that answers when this one fails before its first word
    lacks: tuple[Ability, ...] = ()  # what its model cannot do, for the designer's warnings
    mask_outgoing: bool = False  # for all that is sent to it, whatever a chat says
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
    def vendor(self) -> Preset:
        """The preset whose quirks and limits apply."""
        return presets.find(self.urls.get("url", ""))

    @property
    def entra_application(self) -> EntraApplication | None:
        return None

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
    embedding_model: ClassVar[None] = None  # the built-in ones need no provider

    model: NameOrPath = builtin.DEFAULT_MODEL
    context_window: Annotated[int, Meta(ge=1, le=builtin.CONTEXT_WINDOW)] = builtin.CONTEXT_WINDOW

    @property
    def local_model(self) -> str:
        return self.model

    @property
    def vendor(self) -> Preset:
        return Preset("llama.cpp", max_tools=None)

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
    lists_models = True

    protocol: OpenAIProtocol = "chat"
    preset: ShortString | None = None  # for an address that does not show its vendor, such as a gateway's
    model: ShortString | None = None
    vision_model: ShortString | None = None
    embedding_model: ShortString | None = None

    @property
    def vendor(self) -> Preset:
        return presets.find(self.url, self.preset)

    @property
    def takes_pictures(self) -> bool:
        return bool(self.vision_model)


class Anthropic(RemoteProvider, frozen=True, kw_only=True, tag="anthropic"):
    label = N_("Anthropic")
    model_setting = "text"
    lists_models = True
    protocol: ClassVar[str] = "messages"
    embedding_model: ClassVar[None] = None

    model: Title
    vision_model: ShortString | None = None

    @property
    def vendor(self) -> Preset:
        return PRESETS["anthropic"]

    def choose_url(self, *, has_pictures: bool) -> str:
        return _add_missing_path(self.url, "/v1")

    def build_auth_headers(self, api_key: str) -> dict[str, str]:
        return {"x-api-key": api_key}


class Azure(RemoteProvider, frozen=True, kw_only=True, tag="azure"):
    """With a `deployment`, `url` is the base of Azure's v1 API. Without one, it is a whole deployment's URL."""

    label = N_("Azure OpenAI")

    protocol: OpenAIProtocol = "chat"
    deployment: ShortString | None = None
    vision_deployment: ShortString | None = None
    vision_url: Url | None = None
    embedding_model: ShortString | None = None  # the name of its deployment
    tenant_id: EntraId | None = None
    client_id: EntraId | None = None
    authority_url: Url | None = None  # of a national cloud

    @property
    def model(self) -> str | None:
        return self.deployment

    @property
    def vision_model(self) -> str | None:
        return self.vision_deployment

    @property
    def vendor(self) -> Preset:
        return PRESETS["azure"]

    @property
    def entra_application(self) -> EntraApplication | None:
        if not (self.tenant_id and self.client_id):
            return None
        token_url = f"{(self.authority_url or ENTRA_AUTHORITY).rstrip('/')}/{self.tenant_id}/oauth2/v2.0/token"
        host = urlsplit(self.url).hostname or ""
        cloud = next((each for each in ("us", "cn") if host.endswith(f".azure.{each}")), "com")
        return EntraApplication(token_url, self.client_id, f"https://cognitiveservices.azure.{cloud}/.default")

    @property
    def takes_pictures(self) -> bool:
        return bool(self.deployment or self.vision_url)

    @property
    def deployment_name(self) -> str:
        return self.deployment or self.url.partition("/deployments/")[2].partition("/")[0]

    @property
    def urls(self) -> dict[str, str]:
        given = {"url": self.url, "visionUrl": self.vision_url, "authorityUrl": self.authority_url}
        return {name: url for name, url in given.items() if url}

    def choose_url(self, *, has_pictures: bool) -> str:
        url = self.vision_url if has_pictures and self.vision_url else self.url
        return _add_missing_path(url, "/openai/v1") if self.deployment else url

    def build_auth_headers(self, api_key: str) -> dict[str, str]:
        return super().build_auth_headers(api_key) if self.entra_application else {"api-key": api_key}


class Custom(RemoteProvider, frozen=True, kw_only=True, tag="custom"):
    label = N_("Custom LLM")
    calls_tools = False
    takes_case_data = False
    takes_response_format = False
    serves_agents = False
    protocol: ClassVar[str] = "custom"
    model: ClassVar[None] = None
    embedding_model: ClassVar[None] = None
    vision_model: ClassVar[None] = None


class AgentProvider(_Provider, frozen=True, kw_only=True, tag="agent"):
    """Lets a chat control use an agent. It is never called itself: one of the agent's providers is."""

    label = N_("AI Agent")
    takes_response_format = False
    serves_agents = False
    protocol: ClassVar[None] = None
    model: ClassVar[None] = None
    vision_model: ClassVar[None] = None
    embedding_model: ClassVar[None] = None

    agent: Title

    @property
    def agent_id(self) -> str:
        return self.agent


Provider: TypeAlias = Builtin | OpenAICompatible | Anthropic | Azure | Custom | AgentProvider

PROVIDER_TYPES: dict[str, type[Provider]] = {each.__struct_config__.tag: each for each in get_args(Provider)}


def model_for(provider: Provider, *, has_pictures: bool = False) -> str | None:
    """Choose the provider's own model for a request. None means that its requests name no model."""
    return (provider.vision_model if has_pictures else None) or provider.model


def split_api_key(provider: Provider) -> tuple[Provider, str | UnsetType | None]:
    """Separate a provider's settings from the API key that was sent with them."""
    if isinstance(provider, RemoteProvider):
        return structs.replace(provider, api_key=UNSET), provider.api_key
    return provider, None


def _add_missing_path(address: str, path: str) -> str:
    """Complete an address that is only a host, as vendors' portals show it."""
    parts = urlsplit(address)
    return address if parts.path.strip("/") else parts._replace(path=path).geturl()
