"""Resolves a chat control's settings against the form's values, or an agent's against its inputs. No I/O."""

from collections import deque
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, Literal, NamedTuple

from msgspec import Struct, structs

from formside import language_tags, serialization
from formside.agents import store as agents
from formside.agents.definition import Agent
from formside.chat.proposals.prompt import FormPrompt
from formside.expressions import ExpressionError, Value, as_text, from_json
from formside.forms.caching import cache_in_argument
from formside.forms.controls import Chat
from formside.forms.controls.chat import MAX_SEED, seed_range_message
from formside.forms.controls.toolsets import ServerUse
from formside.forms.design.publishing import possible_providers
from formside.forms.property_schema import Expr, SettingField, dynamic_fields, setting_fields
from formside.forms.resources import WorkspaceResources
from formside.forms.runtime.evaluation import EvaluatedForm
from formside.i18n import ENGLISH, FormLanguage, _
from formside.problems import FieldError, Invalid, NotFound
from formside.providers.store import StoredProvider
from formside.providers.types import DEFAULT_MODEL
from formside.tools import native
from formside.tools.access import NativeToolSource, Toolset
from formside.tools.interface import Tool

PartKind = Literal[
    "agent",
    "instructions",
    "responseProfile",
    "responseFormat",
    "masking",
    "tools",
    "history",
    "form",
    "draft",
    "case",
    "search",
    "passages",
    "source",
    "images",
    "prompt",
    "steps",
]

_CITE = (
    "Answer from the numbered passages alone, and cite each that you use by its number, as in [1]. "
    "If there are none, or they do not hold the answer, say so."
)
# Asked to cite, a starter model copies the passages' numbers and titles in place of an answer.
_ANSWER_FROM_PASSAGES = "Answer the question in one or two sentences, with the facts in the passages."
_KEEP_PLACEHOLDERS = (
    "Personal details are replaced by placeholders: a kind and a number in square brackets. Treat each as the real "
    "value. Where you need it, in an answer or for a tool, write its placeholder exactly, with the brackets."
)
_NOT_PLANNED = ("visible", "header", "welcome", "input_help")
_FORMAT_REQUESTS = {"html": "Format your answers as Markdown.", "none": "Answer in plain text, with no formatting."}


class SearchPlan(Struct, frozen=True):
    collection: str
    limit: int
    filters: Mapping[str, object]
    no_match_reply: str = ""


class Plan(Struct, frozen=True, kw_only=True):
    provider: StoredProvider
    fallback: StoredProvider | None = None  # the provider's, if this chat may use it
    first_asked: "Plan | None" = None  # the plan whose provider failed, if this one is its fallback's
    model: str | None = None  # the control's, which replaces the provider's own
    seed: int | None = None
    system: dict[PartKind, str] = {}
    toolsets: tuple[Toolset, ...] = ()
    is_audited: bool = False
    mask_outgoing: bool = False  # whichever provider answers
    personal: tuple[str, ...] = ()  # the values that the form marks so
    # As the values name them. Whether this user may use them is not known yet.
    documents: tuple[str, ...] = ()
    attached_earlier: tuple[str, ...] = ()  # files that stay with the conversation
    case: str | None = None
    expects_case: bool = False  # the control includes case data, even if the values name no case
    sends_latest_case: bool = False  # of those that the user opened
    search: SearchPlan | None = None
    # The agent's own prompt is written last, since it can read the documents.
    agent: Agent | None = None
    inputs: Mapping[str, Value] = {}
    targets: Mapping[str, str] = {}  # what each output sets
    form_prompt: FormPrompt | None = None  # where it may read or fill controls
    language: FormLanguage | None = None  # in which the user has the form
    fills: bool = False  # it is one request for all that it may fill, and no conversation
    # Of the designer's Copilot:
    draft: str = ""
    design_tool: Tool | None = None

    @property
    def is_masked(self) -> bool:
        return self.mask_outgoing or self.provider.provider.mask_outgoing

    @property
    def may_be_masked(self) -> bool:
        return self.is_masked or bool(self.fallback and self.fallback.provider.mask_outgoing)

    @property
    def system_parts(self) -> dict[PartKind, str]:
        parts = dict(self.system)
        if "search" in parts and self.is_starter:
            parts["search"] = _ANSWER_FROM_PASSAGES
        return parts | {"masking": _KEEP_PLACEHOLDERS} if self.is_masked else parts

    @property
    def is_starter(self) -> bool:
        """Whether one of the small built-in models answers."""
        return self.provider.provider.is_starter_model(self.model)

    @property
    def fills_without_model(self) -> bool:
        """Whether the finder alone fills in the form, since a starter model would make values up."""
        return self.fills and self.provider.provider.is_starter_model(self.model)

    @property
    def form_values(self) -> str:
        """The form's values as the model reads them. A fill has none, since a small model would copy them.

        A starter model also takes them for the user's latest case, so beside that it gets them only for `read`.
        """
        if not self.form_prompt or self.fills:
            return ""
        would_confuse = self.is_starter and self.sends_latest_case and not self.form_prompt.chat.read
        return "" if would_confuse else self.form_prompt.values

    @property
    def form_tool(self) -> Tool | None:
        """The tool that proposes values, if the model is offered it.

        A tool spoils a starter model's plain answers, so that gets none where the chat has Fill from document.
        """
        provider = self.provider.provider
        if not self.form_prompt or self.fills or not provider.calls_tools:
            return None
        return None if self.is_starter and self.form_prompt.chat.fills_from_document else self.form_prompt.tool

    @property
    def takes_pictures(self) -> bool:
        """Whether pictures can be sent. A model that the control names is trusted to take them."""
        return bool(self.model) or self.provider.provider.takes_pictures


class DocumentPart(Struct, frozen=True):
    """A pinned argument that is filled in from the source document, when its tool is called."""

    part: str


class _KeptPlan(NamedTuple):
    resources: WorkspaceResources  # that it was resolved with
    plan: Plan


def resolve_control(chat: Chat, evaluated: EvaluatedForm, resources: WorkspaceResources) -> Plan:
    """Plan a chat control's request. Fixed settings are resolved once, until a provider, agent or server changes."""
    if not evaluated.control_state(chat.name).visible:
        raise unresolved_error(chat, "visible", _("The chat is hidden for these values."))
    kept = _get_kept_plans(chat)
    last = kept[0] if kept else None  # read once, since another thread can replace it with another workspace's
    if last and last.resources == resources:
        plan = last.plan
    else:
        plan = _resolve_settings(chat, evaluated, resources)
        kept.append(_KeptPlan(resources, plan))
    form_prompt = FormPrompt(chat, evaluated) if chat.read or chat.fill else None
    return structs.replace(plan, personal=tuple(evaluated.personal_values()), form_prompt=form_prompt)


@cache_in_argument
def _get_kept_plans(chat: Chat) -> deque[_KeptPlan]:
    """Give the place that keeps a chat's last plan. It holds nothing if an expression has a part in the plan."""
    is_fixed = not any(
        each.parse_expression(chat) for each in dynamic_fields(chat) if each.attribute not in _NOT_PLANNED
    )
    return deque(maxlen=1 if is_fixed else 0)


def _resolve_settings(chat: Chat, evaluated: EvaluatedForm, resources: WorkspaceResources) -> Plan:
    provider = _resolve_provider(chat, evaluated, resources.providers)
    entries = _resolve_fields(chat, evaluated, chat.own_fields)
    system: dict[PartKind, str] = {
        "instructions": as_text(resolve_setting(chat, evaluated, "instructions")),
        "responseProfile": as_text(resolve_setting(chat, evaluated, "response_profile")),
        "responseFormat": _FORMAT_REQUESTS[chat.response_format] if provider.provider.takes_response_format else "",
    }
    if chat.knowledge:
        system["search"] = _CITE
    if agent_id := resources.agent_id(provider.key):
        inputs = {name: entries[f"inputs.{name}"] for name in chat.inputs}
        base = resolve_agent(resources, agent_id, None, inputs, path=f"controls.{chat.name}.inputs")
    else:
        base = Plan(provider=provider, model=_resolve_model(chat, evaluated, provider))
    return structs.replace(
        base,
        fallback=_find_fallback(base.provider, resources, _list_allowed_providers(chat, base.agent)),
        seed=_resolve_seed(chat, evaluated),
        system={kind: text for kind, text in system.items() if text.strip()},
        toolsets=resolve_toolsets(resources, base.agent, chat, entries) if provider.provider.calls_tools else (),
        is_audited=base.is_audited or chat.audit,
        mask_outgoing=chat.mask_outgoing or provider.provider.mask_outgoing,
        documents=resolve_documents(chat, evaluated),
        case=_resolve_id(chat, evaluated, "case.value") if provider.provider.takes_case_data else None,
        expects_case=chat.case is not None,
        sends_latest_case=bool(chat.case and chat.case.by == "latest" and provider.provider.takes_case_data),
        search=_resolve_search(chat, evaluated, entries),
        targets=chat.outputs,
    )


def plan_in_language(plan: Plan, language: FormLanguage) -> Plan:
    """Ask for answers in the language in which the user has the form."""
    name = language_tags.get_name(language.tag, ENGLISH)
    request = f"Answer in {name} ({language.html_tag}), unless the user writes in another language."
    system = plan.system | {"responseFormat": f"{plan.system.get('responseFormat', '')} {request}".strip()}
    return structs.replace(plan, system=system, language=language)


def plan_fill_request(plan: Plan, attachments: Iterable[str]) -> tuple[Plan, str]:
    """Derive the plan and the prompt of Fill from document. Settings that shape a written answer are left out."""
    if not (plan.form_prompt and plan.form_prompt.fillable):
        raise nothing_to_fill_error()
    system: dict[PartKind, str] = {kind: text for kind, text in plan.system.items() if kind == "instructions"}
    system["responseFormat"] = "Answer in JSON."
    is_several = len({*plan.documents, *plan.attached_earlier, *attachments}) > 1
    form = FormPrompt(plan.form_prompt.chat, plan.form_prompt.evaluated, has_several_documents=is_several)
    return structs.replace(plan, fills=True, system=system, toolsets=(), search=None, form_prompt=form), form.task


def nothing_to_fill_error() -> Invalid:
    return Invalid(FieldError("fill", _("There is nothing that this chat may fill in.")), code="nothing_to_fill")


def resolve_agent(
    resources: WorkspaceResources, agent_id: str, provider_key: str | None, inputs: Mapping[str, object], path: str
) -> Plan:
    """Plan a chat with an agent. Without `provider_key`, it uses the first of the agent's that is enabled."""
    if not (agent := resources.agents.get(agent_id)):
        raise agents.not_found_error()
    if not agent.enabled:
        raise NotFound(_("The agent “%(title)s” is disabled.", title=agent.title), code="agent_disabled")
    if not (provider_key or agent.provider_keys):
        raise Invalid(FieldError("provider", _("The agent has no provider yet.")), code="unresolved")
    usable = agent.select_usable_providers(resources.providers)
    if not (provider := usable.get(provider_key or next(iter(usable), ""))):
        message = _("This chat’s provider is disabled, or is not one of the agent’s. Start a new chat with another.")
        raise Invalid(FieldError("provider", message), code="unresolved")
    typed = {}
    for variable in agent.inputs:
        try:
            typed[variable.name] = from_json(inputs.get(variable.name), variable.type)
        except ExpressionError as error:
            raise Invalid(FieldError(f"{path}.{variable.name}", str(error)), code="unresolved") from None
    return Plan(
        provider=provider,
        fallback=_find_fallback(provider, resources),
        toolsets=resolve_toolsets(resources, agent),
        is_audited=agent.audit,
        agent=agent,
        inputs=typed,
    )


def with_agent_prompt(plan: Plan, built_in: Mapping[str, Value], user: Mapping[str, Value]) -> Plan:
    try:
        prompt: dict[PartKind, str] = (
            {"agent": plan.agent.render_prompt({**plan.inputs, **built_in}, user)} if plan.agent else {}
        )
    except ExpressionError as error:
        raise Invalid(FieldError("systemPrompt", str(error)), code="unresolved") from None
    return structs.replace(plan, system=prompt | plan.system)


def resolve_toolsets(
    resources: WorkspaceResources, agent: Agent | None, chat: Chat | None = None, entries: Mapping[str, object] = {}
) -> tuple[Toolset, ...]:
    """List the tools of an agent and a control. Where both name a server, the control's choices and pins hold."""
    uses = {key: ServerUse(key) for key in (agent.server_keys if agent else ())}
    uses |= {use.server: use for use in (chat and chat.mcp_servers) or ()}
    pinned: dict[str, dict[str, dict[str, object]]] = {key: {} for key in uses}
    for pin in chat.pins if chat else ():
        value = (
            DocumentPart(part) if (part := pin.document_part(chat)) else serialization.to_builtins(entries.get(pin.key))
        )
        pinned[pin.server].setdefault(pin.tool, {})[pin.argument] = value
    found = [
        Toolset(resources.servers[key], use.tools, pinned[key]) for key, use in uses.items() if key in resources.servers
    ]
    if agent and agent.tool_names:
        chosen = tuple(native.TOOLS[name] for name in agent.tool_names)
        found.insert(0, Toolset(NativeToolSource(agent.title, chosen, agent.grants)))
    return tuple(found)


def unresolved_error(chat: Chat, attribute: str, message: str) -> Invalid:
    return Invalid(
        FieldError(f"controls.{chat.name}.{setting_fields(Chat)[attribute].key}", message), code="unresolved"
    )


def resolve_setting(chat: Chat, evaluated: EvaluatedForm, attribute: str) -> Any:
    try:
        return evaluated.resolve(chat, attribute)
    except ExpressionError as error:
        raise unresolved_error(chat, attribute, str(error)) from None


def _resolve_id(chat: Chat, evaluated: EvaluatedForm, attribute: str) -> str | None:
    return as_text(resolve_setting(chat, evaluated, attribute)).strip() or None


def resolve_documents(chat: Chat, evaluated: EvaluatedForm) -> tuple[str, ...]:
    """List the ids of the documents that a chat's source names, each once."""
    values = _resolve_fields(chat, evaluated, chat.document_fields).values()
    return tuple(dict.fromkeys(filter(None, _list_ids([*values]))))


def _list_ids(value: Value) -> list[str]:
    """List the ids in a value. Several files in each row of a repeat are a list of lists."""
    return [each for item in value for each in _list_ids(item)] if isinstance(value, list) else [as_text(value).strip()]


def _resolve_fields(chat: Chat, evaluated: EvaluatedForm, fields: Iterable[SettingField]) -> dict[str, Any]:
    """Resolve settings such as pinned arguments, inputs and filters, by their keys."""
    values = {}
    for field in fields:
        try:
            values[field.key] = (
                evaluated.evaluate(tree) if (tree := field.parse_expression(chat)) else field.get_value(chat)
            )
        except ExpressionError as error:
            raise Invalid(FieldError(f"controls.{chat.name}.{field.key}", str(error)), code="unresolved") from None
    return values


def _resolve_search(chat: Chat, evaluated: EvaluatedForm, entries: Mapping[str, object]) -> SearchPlan | None:
    if not chat.knowledge:
        return None
    filters = {name: entries[f"knowledge.filters.{name}"] for name in chat.knowledge.filters}
    reply = as_text(resolve_setting(chat, evaluated, "knowledge.no_match_reply")).strip()
    return SearchPlan(chat.knowledge.collection or "", chat.knowledge.max_matches, filters, reply)


def _resolve_provider(chat: Chat, evaluated: EvaluatedForm, providers: Mapping[str, StoredProvider]) -> StoredProvider:
    key = as_text(resolve_setting(chat, evaluated, "provider"))
    if not key:
        raise unresolved_error(chat, "provider", _("The value that names the provider is empty."))
    if key not in possible_providers(chat):
        raise unresolved_error(chat, "provider", _("This chat may not use the provider “%(key)s”.", key=key[:64]))
    if key not in providers:
        raise unresolved_error(chat, "provider", _("There is no provider “%(key)s”.", key=key))
    if not providers[key].provider.enabled:
        raise unresolved_error(chat, "provider", _("The provider “%(key)s” is disabled.", key=providers[key].title))
    return providers[key]


def _list_allowed_providers(chat: Chat, agent: Agent | None) -> tuple[str, ...] | None:
    return (*chat.allowed_providers, *(agent.provider_keys if agent else ())) if chat.allowed_providers else None


def _find_fallback(
    stored: StoredProvider, resources: WorkspaceResources, allowed: tuple[str, ...] | None = None
) -> StoredProvider | None:
    fallback = resources.providers.get(stored.provider.fallback or "")
    if not fallback or not fallback.provider.enabled or fallback.provider.agent_id:
        return None
    return fallback if allowed is None or fallback.key in allowed else None


def _resolve_model(chat: Chat, evaluated: EvaluatedForm, stored: StoredProvider) -> str | None:
    if stored.provider.model_setting is None:
        return None
    chosen = as_text(resolve_setting(chat, evaluated, "model")) or DEFAULT_MODEL
    if isinstance(chat.model, Expr) and chat.allowed_models and chosen not in (DEFAULT_MODEL, *chat.allowed_models):
        raise unresolved_error(chat, "model", _("This chat may not use the model “%(model)s”.", model=chosen[:200]))
    return None if chosen == DEFAULT_MODEL else chosen


def _resolve_seed(chat: Chat, evaluated: EvaluatedForm) -> int | None:
    if not resolve_setting(chat, evaluated, "use_seed"):
        return None
    seed = Decimal(resolve_setting(chat, evaluated, "seed") or 0)
    if not (0 <= seed <= MAX_SEED and seed == int(seed)):
        raise unresolved_error(chat, "seed", seed_range_message())
    return int(seed)
