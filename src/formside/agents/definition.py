"""An agent, in the JSON shape that clients of Viglet Turing ES expect."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

from msgspec import Meta, Struct, structs

from formside import expressions
from formside.expressions import ExpressionError, Reference, Scalar, Type, Value, as_text
from formside.expressions.values import check_limits
from formside.i18n import _
from formside.problems import FieldError
from formside.providers.store import StoredProvider
from formside.serialization import JsonStruct, Key, Name, Paragraph, ShortString, Title
from formside.tools import native
from formside.tools.server_types import EVERY_TOOL, Grants

DEFAULT_PROMPT = (
    "You are a helpful assistant. Use your tools, and those of your MCP servers, when they help. "
    "Answer in the language that the user writes in."
)
BUILT_IN_INPUTS = ("inputPrompt", "document", "documentContent", "documentType")


class Parameter(JsonStruct, frozen=True):
    name: Name
    type: Scalar = "string"
    description: Paragraph = ""


class Link(Struct, frozen=True):
    """A link to a provider or an MCP server. Clients send the whole of what they link to, so other keys are ignored."""

    id: Key


class Agent(JsonStruct, frozen=True, kw_only=True):
    id: ShortString | None = None  # made by the server
    title: Title
    description: Paragraph | None = ""
    avatar_url: Annotated[str, Meta(max_length=2000)] | None = None
    system_prompt: Annotated[str, Meta(max_length=100_000)] | None = ""
    enabled: Literal[0, 1] | bool = 1
    native_tools: Annotated[str, Meta(max_length=4000)] | tuple[ShortString, ...] | None = ""
    llm_instances: Annotated[tuple[Link, ...], Meta(max_length=100)] = ()
    mcp_servers: Annotated[tuple[Link, ...], Meta(max_length=20)] = ()
    inputs: Annotated[tuple[Parameter, ...], Meta(max_length=100)] = ()
    outputs: Annotated[tuple[Parameter, ...], Meta(max_length=100)] = ()
    audit: bool = False
    grants: Grants = {}  # of its native tools

    @property
    def tool_names(self) -> list[str]:
        given = self.native_tools.split(",") if isinstance(self.native_tools, str) else self.native_tools or ()
        return list(dict.fromkeys(filter(None, map(str.strip, given))))

    @property
    def provider_keys(self) -> list[str]:
        return list(dict.fromkeys(link.id for link in self.llm_instances))

    @property
    def server_keys(self) -> list[str]:
        return list(dict.fromkeys(link.id for link in self.mcp_servers))

    @property
    def own_avatar(self) -> str | None:
        """The avatar's URL, if it is on this server. A client may store any address, but pages load no other."""
        return self.avatar_url if (self.avatar_url or "").startswith(f"/api/ai-agent/{self.id}/avatar") else None

    @property
    def reads(self) -> set[Reference]:
        return {name.reference for name in expressions.find_names(self._parse_prompt())}

    def select_usable_providers(self, providers: Mapping[str, StoredProvider]) -> dict[str, StoredProvider]:
        """Select those of the agent's providers that can answer now, in the agent's order."""
        linked = (providers[key] for key in self.provider_keys if key in providers)
        return {each.key: each for each in linked if each.provider.enabled and each.provider.serves_agents}

    def as_stored(self, agent_id: str) -> "Agent":
        return structs.replace(
            self, id=agent_id, enabled=1 if self.enabled else 0, native_tools=",".join(self.tool_names)
        )

    def render_prompt(self, variables: Mapping[str, Value], user: Mapping[str, Value]) -> str:
        """Fill in the system prompt's template. Raises `ExpressionError`."""
        namespaces = {"variables": variables, "user": user}
        return as_text(
            expressions.evaluate(self._parse_prompt(), lambda name: check_limits(namespaces[name[0]].get(name[1])))
        )

    def validate(self) -> Iterator[FieldError]:
        # A misspelt grant would leave its tool open to every member.
        for key, names in (("nativeTools", self.tool_names), ("grants", sorted(self.grants.keys() - {EVERY_TOOL}))):
            for name in names:
                if name not in native.TOOLS:
                    yield FieldError(key, _("There is no native tool “%(name)s”.", name=name))
        for key, variables, taken in (("inputs", self.inputs, {*BUILT_IN_INPUTS}), ("outputs", self.outputs, set())):
            for index, variable in enumerate(variables):
                if variable.name in taken:
                    yield FieldError(
                        f"{key}[{index}].name", _("The name “%(name)s” is already in use.", name=variable.name)
                    )
                taken.add(variable.name)
        try:
            expressions.infer_type(self._parse_prompt(), self._get_type)
        except ExpressionError as error:
            yield FieldError("systemPrompt", str(error))

    def _parse_prompt(self) -> expressions.Node:
        return expressions.parse_template((self.system_prompt or "").strip() or DEFAULT_PROMPT)

    def _get_type(self, reference: Reference) -> Type:
        types: dict[Reference, Type] = {("user", "name"): "string", ("user", "id"): "string"}
        types |= {("variables", name): "string" for name in BUILT_IN_INPUTS}
        types |= {("variables", variable.name): variable.type for variable in self.inputs}
        if reference not in types:
            raise ExpressionError(_("There is no “%(name)s”.", name=expressions.format_reference(reference)))
        return types[reference]
