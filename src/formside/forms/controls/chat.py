"""The Generative AI chat control. An optional text that is None is switched off."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from msgspec import Meta, structs

from formside.documents.store import ID_PATTERN
from formside.expressions import Reference
from formside.forms.controls.base import Control
from formside.forms.controls.style import Style
from formside.forms.controls.toolsets import MAX_SERVERS, Pin, ServerUse, list_pins
from formside.forms.property_schema import (
    Expr,
    KeyedField,
    LongText,
    Setting,
    SettingField,
    ShortText,
    any_value_setting,
    setting_fields,
    text_setting,
)
from formside.i18n import N_, _, format_number
from formside.problems import FieldError
from formside.providers.types import BUILTIN_KEY
from formside.serialization import JsonStruct, Key, Name, ShortString, Title

DEFAULT_HEADER = N_("Generative AI Chat")
MAX_SEED = 32_767
MAX_DOCUMENTS = 50  # in one source
MAX_SHARED = 200  # controls that one chat reads, or fills
PROPERTIES = {"prompt": N_("Prompt"), "response": N_("Response"), "conversation": N_("Conversation")}


_SOURCES = {"": N_("None"), "text": N_("Text"), "image": N_("Image"), "inlineImage": N_("Inline image")}
_PICTURE_TYPES = {"": N_("The document’s own"), "image/png": "PNG", "image/jpeg": "JPEG", "image/gif": "GIF"}
_SEARCH_TYPES = {"": N_("Generative AI"), "true": N_("Knowledge base")}
_LISTED_DOCUMENT = Setting(N_("Document"), "documents", "string")
_CASE_NAMES = {"ref": N_("Case ref"), "id": N_("Case id"), "latest": N_("The latest that the user opened")}
_CASE_PARTS = {
    "details": N_("Key case details"),
    "history": N_("History"),
    "variables": N_("Variables"),
    "notes": N_("Notes"),
}


Entries = Annotated[dict[Title, Any], Meta(max_length=100)]  # each any JSON value, or an {"expr"}


class Source(JsonStruct, frozen=True):
    kind: Literal["none", "text", "image", "inlineImage"]
    document: Annotated[
        ShortString | Expr | None,
        Setting(N_("Document"), "document", "string", applies=lambda source: source.has_document),
    ] = None
    # Each gives an id or, like a control in a repeat, a list of them.
    documents: Annotated[
        tuple[ShortString | Expr, ...],
        Meta(max_length=MAX_DOCUMENTS),
        Setting(
            N_("Several documents"),
            "documents",
            help=N_("They are read together. A file in a repeat’s row fills in that row."),
            applies=lambda source: source.has_document,
        ),
    ] = ()
    attachments: Annotated[
        bool, Setting(N_("Users can attach files in the chat"), "switch", applies=lambda source: source.kind == "text")
    ] = False
    mime_type: Annotated[
        Literal["image/png", "image/jpeg", "image/gif"] | None,
        Setting(N_("Send as"), "choice", choices=_PICTURE_TYPES, applies=lambda source: source.has_mime_setting),
    ] = None

    @property
    def has_document(self) -> bool:
        return self.kind in ("text", "image")

    @property
    def takes_files(self) -> bool:
        return self.kind == "text" and self.attachments

    @property
    def has_mime_setting(self) -> bool:
        """A document from a variable is sent as its own type."""
        is_variable = isinstance(self.document, Expr) and re.fullmatch(r"\s*variables\.\w+\s*", self.document.expr)
        return self.kind == "image" and not is_variable

    @property
    def picture_type(self) -> str | None:
        return self.mime_type if self.has_mime_setting else None


@dataclass(frozen=True)
class ListedDocument(SettingField):
    """An entry of `source.documents`, which is validated and renamed like any setting."""

    position: int

    def get_value(self, owner: Any) -> Any:
        return owner.source.documents[self.position]

    def with_value(self, owner: Any, value: object) -> Any:
        listed = list(owner.source.documents)
        listed[self.position] = value
        return structs.replace(owner, source=structs.replace(owner.source, documents=tuple(listed)))


class CaseData(JsonStruct, frozen=True):
    by: Annotated[Literal["ref", "id", "latest"], Setting(N_("Find the case by"), "choice", choices=_CASE_NAMES)] = (
        "ref"
    )
    value: Annotated[
        ShortString | Expr | None, Setting(N_("Case"), "line", "string", applies=lambda case: case.by != "latest")
    ] = None
    include: Annotated[
        tuple[Literal["details", "history", "variables", "notes"], ...],
        Setting(N_("Send"), "keys", choices=_CASE_PARTS),
    ] = ("details", "history", "variables", "notes")


class Knowledge(JsonStruct, frozen=True):
    collection: Annotated[Key | None, Setting(N_("Collection"), "choice")] = None
    max_matches: Annotated[int, Meta(ge=1, le=50), Setting(N_("Maximum matches"), "number")] = 5
    filters: Annotated[Entries, Setting(N_("Filters"), "entries")] = {}  # by field
    no_match_reply: Annotated[
        LongText | None,
        text_setting(
            N_("Fixed reply"),
            "paragraph",
            switch=N_("Fixed reply if nothing matches"),
            starts_as=N_("I could not find an answer to that. Try asking in other words."),
            help=N_("The model is not asked."),
        ),
    ] = None


class Chat(Control, frozen=True, kw_only=True, tag="chat"):
    caption, icon, group = N_("Generative AI chat"), "sparkles", N_("AI")
    keywords = N_("Copilot")
    events = ("prompt", "response", "reset")
    fits_in_repeat = False

    header: Annotated[ShortText | None, text_setting(N_("Header label"), placeholder=DEFAULT_HEADER)] = None
    knowledge: Annotated[
        Knowledge | None, Setting(N_("Search type"), "part", choices=_SEARCH_TYPES, part=Knowledge)
    ] = None
    provider: Annotated[Key | Expr, Setting(N_("Provider"), "choice", "string")] = BUILTIN_KEY
    allowed_providers: Annotated[
        tuple[Key, ...],
        Meta(max_length=100),
        Setting(N_("Allowed providers"), "keys", applies=lambda chat: isinstance(chat.provider, Expr)),
    ] = ()
    model: Annotated[ShortString | Expr | None, Setting(N_("Model"), "line", "string")] = None
    allowed_models: Annotated[
        tuple[Title, ...],
        Meta(max_length=100),
        Setting(
            N_("Allowed models"),
            "lines",
            help=N_("One on each line. Needed when users can influence the model."),
            applies=lambda chat: isinstance(chat.model, Expr),
        ),
    ] = ()
    instructions: Annotated[LongText | None, text_setting(N_("Instructions"), "paragraph", translated=False)] = None
    inputs: Annotated[Entries, Setting(N_("The agent’s inputs"), "entries")] = {}
    # For each output of the agent, what it sets, such as controls.net or variables.tone.
    outputs: Annotated[
        dict[Title, ShortString], Meta(max_length=100), Setting(N_("The agent’s outputs"), "entries")
    ] = {}
    source: Annotated[Source | None, Setting(N_("Source"), "part", choices=_SOURCES, part=Source)] = None
    case: Annotated[CaseData | None, Setting(N_("Include case data"), "part", part=CaseData)] = None
    read: Annotated[
        tuple[Name, ...],
        Meta(max_length=MAX_SHARED),
        Setting(N_("May read"), "keys", help=N_("The Copilot sees their values, and what is missing or not valid.")),
    ] = ()
    fill: Annotated[
        tuple[Name, ...],
        Meta(max_length=MAX_SHARED),
        Setting(N_("May fill in"), "keys", help=N_("It reads these too. Nothing changes until the user accepts.")),
    ] = ()
    auto_fill: Annotated[
        bool,
        Setting(
            N_("Fill in when a file is added"),
            "switch",
            help=N_("The user need not ask for it, and still decides on each value."),
            applies=lambda chat: chat.fills_from_document,
        ),
    ] = False
    persist: Annotated[bool, Setting(N_("Persist conversation"), "switch")] = False
    response_profile: Annotated[
        LongText | None, text_setting(N_("Response profile"), switch=N_("Use response profile"), translated=False)
    ] = None
    response_format: Annotated[
        Literal["html", "none"],
        Setting(N_("Response format"), "choice", choices={"html": N_("HTML"), "none": N_("None")}),
    ] = "html"
    use_seed: Annotated[bool | Expr, Setting(N_("Use seed"), "switch", "boolean")] = False
    seed: Annotated[
        int | Expr, Setting(N_("Seed"), "number", "number", keeps=True, applies=lambda chat: chat.use_seed is not False)
    ] = 0
    welcome: Annotated[
        LongText | None,
        text_setting(
            N_("Welcome message"),
            switch=N_("Override default message"),
            starts_as=N_("Hello {{ user.name }}, how can I help you today?"),
        ),
    ] = None
    input_help: Annotated[
        ShortText | None, text_setting(N_("Input help text"), applies=lambda chat: chat.welcome is not None)
    ] = None
    suggestions: Annotated[
        tuple[Title, ...],
        Meta(max_length=6),
        Setting(
            N_("Suggested prompts"),
            "lines",
            help=N_("One on each line. They show until the first message."),
            translated=True,
        ),
    ] = ()
    mcp_servers: Annotated[
        Annotated[tuple[ServerUse, ...], Meta(max_length=MAX_SERVERS)] | None, Setting(N_("Use MCP servers"), "servers")
    ] = None
    show_tool_progress: Annotated[
        bool, Setting(N_("Show tool progress"), "switch", applies=lambda chat: chat.mcp_servers is not None)
    ] = False
    audit: Annotated[bool, Setting(N_("Audit conversation"), "switch")] = False
    mask_outgoing: Annotated[
        bool,
        Setting(
            N_("Mask personal data"),
            "switch",
            help=N_("The provider gets placeholders, and the user sees the real values. Images cannot be masked."),
        ),
    ] = False
    style: Annotated[Style, Setting(N_("Style"), "part", part=Style, tab="style")] = Style()

    def __hash__(self) -> int:
        return hash((self.name, self.header))  # some settings are dictionaries

    @property
    def is_floating(self) -> bool:
        return self.style.display == "floating"

    @property
    def fills_from_document(self) -> bool:
        return bool(self.fill and self.source and self.source.has_document)

    @property
    def pins(self) -> tuple[Pin, ...]:
        return tuple(list_pins(self.mcp_servers or ()))

    @property
    def listed_documents(self) -> tuple[ListedDocument, ...]:
        keys = (f"source.documents[{at}]" for at in range(len(self.source.documents) if self.source else 0))
        return tuple(ListedDocument(key, key, None, _LISTED_DOCUMENT, at) for at, key in enumerate(keys))

    @property
    def document_fields(self) -> tuple[SettingField, ...]:
        """The settings that name its source documents."""
        has_document = self.source and self.source.has_document
        return (setting_fields(Chat)["source.document"], *self.listed_documents) if has_document else ()

    @property
    def own_fields(self) -> tuple[SettingField, ...]:
        filters = self.knowledge.filters if self.knowledge else ()
        keys = [*(f"inputs.{name}" for name in self.inputs), *(f"knowledge.filters.{name}" for name in filters)]
        return (*self.pins, *self.listed_documents, *filter(None, map(self.keyed_field, keys)))

    @property
    def mentions(self) -> set[Reference]:
        """The controls and variables that it names outside expressions."""
        return {tuple(target.split(".")) for target in self.outputs.values()}

    def with_renamed_reference(self, old: Reference, new: Reference) -> Self:
        """Give a copy in which its mentions of one name are changed."""
        renamed = {".".join(old): ".".join(new)}
        return structs.replace(self, outputs={name: renamed.get(each, each) for name, each in self.outputs.items()})

    def keyed_field(self, key: str) -> KeyedField | None:
        """Give the setting for an input, an output or a filter, whether or not it is set yet."""
        match key.split(".", 2):
            case ["inputs", name]:
                return KeyedField(key, key, None, any_value_setting(name), ("inputs", name))
            case ["outputs", name]:
                return KeyedField(key, key, None, Setting(name, "choice"), ("outputs", name))
            case ["knowledge", "filters", name] if self.knowledge:
                return KeyedField(key, key, None, any_value_setting(name), ("knowledge", "filters", name))
        return None

    def validate_settings(self) -> Iterator[FieldError]:
        if isinstance(self.seed, int) and not 0 <= self.seed <= MAX_SEED:
            yield FieldError("seed", seed_range_message())
        for field in (setting_fields(Chat)["source.document"], *self.listed_documents):
            if isinstance(fixed := field.get_value(self), str) and fixed and not ID_PATTERN.fullmatch(fixed):
                yield FieldError(field.key, _("This is not the id of a document."))
        keys = [use.server for use in self.mcp_servers or ()]
        for position, key in enumerate(keys):
            if key in keys[:position]:
                yield FieldError(f"mcpServers[{position}].server", _("This server is already listed."))


def seed_range_message() -> str:
    return _("The seed must be a whole number from 0 to %(most)s.", most=format_number(MAX_SEED))
