"""Resolves a chat control's settings against the form's values. No I/O."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from formside import shapes
from formside.expressions import ExpressionError, as_text
from formside.forms.controls import Chat
from formside.forms.controls.chat import DEFAULT_HEADER, MAX_SEED, seed_range
from formside.forms.publishing import providers_of
from formside.forms.settings import Expr, fields_of
from formside.forms.sheet import Sheet
from formside.i18n import _
from formside.problems import Fault, Invalid
from formside.providers.kinds import DEFAULT_MODEL, Custom
from formside.providers.store import Configured
from formside.tools.offers import Toolset
from formside.tools.servers import Configured as McpServer

PartKind = Literal[
    "instructions",
    "responseProfile",
    "responseFormat",
    "tools",
    "history",
    "case",
    "source",
    "images",
    "prompt",
    "steps",
]

Pinned: TypeAlias = Mapping[str, Mapping[str, Mapping[str, object]]]  # by server, tool and argument

_FORMAT_REQUESTS = {"html": "Format your answers as Markdown.", "none": "Answer in plain text, with no formatting."}


class Plan(Struct, frozen=True):
    provider: Configured
    model: str | None  # the control's, which replaces the provider's own
    seed: int | None
    system: dict[PartKind, str]
    # As the values name them. Whether this user may use them is not known yet.
    document: str | None
    case: str | None
    toolsets: tuple[Toolset, ...]


class DocumentPart(Struct, frozen=True):
    """A pinned argument that is filled in from the source document, when its tool is called."""

    part: str


class Greeting(Struct, frozen=True):
    header: str
    welcome: str
    input_help: str
    is_markdown: bool


def resolve(chat: Chat, sheet: Sheet, providers: Mapping[str, Configured], servers: Mapping[str, McpServer]) -> Plan:
    if not sheet.cell(chat.name).visible:
        raise unresolved(chat, "visible", _("The chat is hidden for these values."))
    provider = _provider(chat, sheet, providers)
    is_custom = isinstance(provider.provider, Custom)  # which has no format, case data or tools
    system: dict[PartKind, str] = {
        "instructions": as_text(_setting(chat, sheet, "instructions")),
        "responseProfile": as_text(_setting(chat, sheet, "response_profile")),
        "responseFormat": "" if is_custom else _FORMAT_REQUESTS[chat.response_format],
    }
    return Plan(
        provider,
        _model(chat, sheet, provider),
        _seed(chat, sheet),
        {kind: text for kind, text in system.items() if text.strip()},
        document=_identifier(chat, sheet, "source.document") if chat.source and chat.source.has_document else None,
        case=None if is_custom else _identifier(chat, sheet, "case.value"),
        toolsets=() if is_custom else toolsets(chat, servers, _pinned(chat, sheet)),
    )


def toolsets(chat: Chat, servers: Mapping[str, McpServer], pinned: Pinned) -> tuple[Toolset, ...]:
    uses = (use for use in chat.mcp_servers or () if use.server in servers)
    return tuple(Toolset(servers[use.server], use.tools, pinned.get(use.server, {})) for use in uses)


def greet(chat: Chat, sheet: Sheet, providers: Mapping[str, Configured]) -> Greeting:
    def text(attribute: str, default: str) -> str:
        return default if getattr(chat, attribute) is None else as_text(_setting(chat, sheet, attribute))

    name = sheet.value_of(("user", "name"))
    hello = _("Hello %(name)s, how can I help you today?", name=name) if name else _("Hello, how can I help you today?")
    possible = [providers[key].provider for key in providers_of(chat) if key in providers]
    is_markdown = chat.response_format == "html" or (
        bool(possible) and all(isinstance(each, Custom) for each in possible)
    )
    header = text("header", "") or _(DEFAULT_HEADER)
    return Greeting(header, text("welcome", hello), text("input_help", _("Ask a question")), is_markdown)


def unresolved(chat: Chat, attribute: str, message: str) -> Invalid:
    return Invalid(Fault(f"controls.{chat.name}.{fields_of(Chat)[attribute].key}", message), code="unresolved")


def _setting(chat: Chat, sheet: Sheet, attribute: str) -> Any:
    try:
        return sheet.resolve(chat, attribute)
    except ExpressionError as error:
        raise unresolved(chat, attribute, str(error)) from None


def _identifier(chat: Chat, sheet: Sheet, attribute: str) -> str | None:
    return as_text(_setting(chat, sheet, attribute)).strip() or None


def _pinned(chat: Chat, sheet: Sheet) -> Pinned:
    pinned: dict[str, dict[str, dict[str, object]]] = {}
    for pin in chat.own_fields:
        try:
            value = sheet.evaluate(tree) if (tree := pin.tree(chat)) else pin.of(chat)
        except ExpressionError as error:
            raise Invalid(Fault(f"controls.{chat.name}.{pin.key}", str(error)), code="unresolved") from None
        part = pin.document_part(chat)
        arguments = pinned.setdefault(pin.server, {}).setdefault(pin.tool, {})
        arguments[pin.argument] = DocumentPart(part) if part else shapes.as_builtins(value)
    return pinned


def _provider(chat: Chat, sheet: Sheet, providers: Mapping[str, Configured]) -> Configured:
    key = as_text(_setting(chat, sheet, "provider"))
    if not key:
        raise unresolved(chat, "provider", _("The value that names the provider is empty."))
    if key not in providers_of(chat):
        raise unresolved(chat, "provider", _("This chat may not use the provider “%(key)s”.", key=key[:64]))
    if key not in providers:
        raise unresolved(chat, "provider", _("There is no provider “%(key)s”.", key=key))
    if not providers[key].provider.enabled:
        raise unresolved(chat, "provider", _("The provider “%(key)s” is disabled.", key=providers[key].title))
    return providers[key]


def _model(chat: Chat, sheet: Sheet, configured: Configured) -> str | None:
    if configured.provider.model_setting is None:
        return None
    chosen = as_text(_setting(chat, sheet, "model")) or DEFAULT_MODEL
    if isinstance(chat.model, Expr) and chat.allowed_models and chosen not in (DEFAULT_MODEL, *chat.allowed_models):
        raise unresolved(chat, "model", _("This chat may not use the model “%(model)s”.", model=chosen[:200]))
    return None if chosen == DEFAULT_MODEL else chosen


def _seed(chat: Chat, sheet: Sheet) -> int | None:
    if not _setting(chat, sheet, "use_seed"):
        return None
    seed = Decimal(_setting(chat, sheet, "seed") or 0)
    if not (0 <= seed <= MAX_SEED and seed == int(seed)):
        raise unresolved(chat, "seed", seed_range())
    return int(seed)
