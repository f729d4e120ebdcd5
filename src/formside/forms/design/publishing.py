"""Finds what blocks publishing: all that a draft may hold while it is designed, but a published form may not.

It also finds warnings: what would fail for the form's users, but may be mended outside the form. They block nothing.
"""

from collections.abc import Container, Iterator, Mapping

from formside import expressions, serialization
from formside.accounts.groups import EMBEDDED, VISITORS
from formside.agents.definition import Agent
from formside.expressions import ExpressionError, Reference
from formside.forms.branding import store as brands
from formside.forms.controls import Chat
from formside.forms.controls.inputs import Text
from formside.forms.controls.static import Image
from formside.forms.controls.toolsets import Pin, ServerUse
from formside.forms.design import (
    actions,
    notification_rules,
    option_checks,
    provider_warnings,
    review_validation,
    validation,
)
from formside.forms.design.definition import Definition
from formside.forms.design.form_parts import FormPart
from formside.forms.design.scope import Scope
from formside.forms.property_schema import Expr
from formside.forms.resources import WorkspaceResources
from formside.forms.translations import applying
from formside.i18n import N_, _, ngettext
from formside.problems import FieldError
from formside.providers.store import StoredProvider
from formside.tools import arguments, pins
from formside.tools.interface import Tool
from formside.tools.servers import StoredServer

_NOT_READERS = {
    "member": N_("Not all members may read the collection “%(title)s”, so the chat fails for some."),
    VISITORS: N_("Visitors may not read the collection “%(title)s”, so the chat fails for them."),
    EMBEDDED: N_("Embedded users may not read the collection “%(title)s”, so the chat fails for them."),
}


def validate_for_publishing(definition: Definition, resources: WorkspaceResources) -> list[FieldError]:
    # A draft was valid when it was saved, but a global that it reads may have gone since.
    return validation.validate_definition(definition, resources.globals) + find_unfinished(definition, resources)


def find_unfinished(
    definition: Definition, resources: WorkspaceResources, part: FormPart | None = None
) -> list[FieldError]:
    part = part or FormPart.take_all(definition)
    found = [*actions.find_unfinished(definition), *option_checks.find_unfinished(definition, resources, part)]
    found += notification_rules.find_unfinished(definition)
    for control, path, _ancestors, _repeat in part.outline:
        found += (FieldError(f"{path}.{each.path}", each.message) for each in control.find_unfinished())
        if isinstance(control, Chat):
            wrong = [
                *_validate_chat(definition, control, resources.providers),
                *_validate_tools(control, resources.servers),
                *_validate_collection_and_agent(definition, control, resources),
            ]
            found += (FieldError(f"{path}.{key}", text) for key, text in wrong)
        elif isinstance(control, Text) and control.format == "nationalNumber" and not control.number_type:
            found.append(FieldError(f"{path}.numberType", _("Choose the kind of number.")))
    return found


def find_warnings(
    definition: Definition, resources: WorkspaceResources, part: FormPart | None = None
) -> list[FieldError]:
    part = part or FormPart.take_all(definition)
    of_chats = [
        FieldError(f"{definition.placed[chat.name].path}.{key}", message)
        for chat in definition.chats
        for key, message in (
            *_warn_of_providers(chat, resources),
            *_warn_of_agents(chat, resources),
            *_warn_of_collection(definition, chat, resources),
            *provider_warnings.warn_of_unmasked_passages(chat, resources.providers),
            *_warn_of_servers(chat, resources),
        )
    ]
    of_mail = notification_rules.find_warnings(definition, resources.mailed_groups)
    return [
        *of_chats,
        *of_mail,
        *brands.warn_of_missing_logo(definition, resources.logo_ids),
        *_warn_of_undescribed_images(part),
        *option_checks.find_warnings(definition, resources, part),
        *applying.find_warnings(definition),
        *review_validation.find_warnings(definition, resources.staffed_groups, part),
    ]


def list_warnings(definition: Definition, resources: WorkspaceResources) -> list[str]:
    """List what to tell someone who has published: the warnings, and a reminder where the form has tools."""
    messages = [each.message for each in find_warnings(definition, resources)]
    if any(chat.mcp_servers or resources.agents_of_providers(possible_providers(chat)) for chat in definition.chats):
        messages.insert(0, _("Embedded users and visitors get only the tools that are granted to a group of theirs."))
    if definition.losses:
        message = ngettext(
            "The report of the import has %(num)s line that is not dismissed.",
            "The report of the import has %(num)s lines that are not dismissed.",
            len(definition.losses),
        )
        messages.append(message)
    return list(dict.fromkeys(messages))


def possible_providers(chat: Chat) -> tuple[str, ...]:
    return chat.allowed_providers if isinstance(chat.provider, Expr) else (chat.provider,)


def _warn_of_undescribed_images(part: FormPart) -> Iterator[FieldError]:
    for placed in part.outline:
        if isinstance(image := placed.control, Image) and image.document and not image.alt:
            message = _("The picture “%(name)s” has no alternative text, so screen readers skip it.", name=image.name)
            yield FieldError(f"{placed.path}.alt", message)


def _validate_chat(
    definition: Definition, chat: Chat, providers: Mapping[str, StoredProvider]
) -> Iterator[tuple[str, str]]:
    is_dynamic = isinstance(chat.provider, Expr)
    for key in possible_providers(chat):
        if key not in providers:
            yield "allowedProviders" if is_dynamic else "provider", _("There is no provider “%(key)s”.", key=key)
    if is_dynamic and not chat.allowed_providers:
        yield "allowedProviders", _("A dynamic provider needs the list of providers that it may pick.")
    if is_dynamic and not chat.model:
        yield "model", _("A dynamic provider needs a model. Enter “default” for each provider’s own.")
    source = chat.source
    if source and source.has_document and not (source.document or source.documents or source.takes_files):
        yield "source.document", _("Choose the document.")
    if chat.case and chat.case.by != "latest" and not chat.case.value:
        yield "case.value", _("Say which case to include.")
    reads = [each for use in definition.uses if use.owner is chat and use.field.key == "model" for each in use.reads]
    if not chat.allowed_models and _can_users_influence(definition, reads):
        yield "allowedModels", _("Users can influence this model, so list the models that they may reach.")


def _validate_tools(chat: Chat, servers: Container[str]) -> Iterator[tuple[str, str]]:
    for position, use in enumerate(chat.mcp_servers or ()):
        if use.server not in servers:
            yield f"mcpServers[{position}].server", _("There is no MCP server “%(key)s”.", key=use.server)
    for pin in chat.pins:
        if pin.document_part(chat) and not (chat.source and chat.source.has_document):
            yield pin.key, _("This needs a document: set the chat’s source to Text or Image.")


def _validate_collection_and_agent(
    definition: Definition, chat: Chat, resources: WorkspaceResources
) -> Iterator[tuple[str, str]]:
    if chat.knowledge and chat.knowledge.collection not in resources.collections:
        yield "knowledge.collection", _("Choose a collection.")
    agents, scope = resources.agents_of_providers(possible_providers(chat)), Scope(definition, {})
    for name in chat.inputs.keys() - {each.name for agent in agents for each in agent.inputs}:
        yield f"inputs.{name}", _("The agent has no input “%(name)s”.", name=name)
    outputs = {each.name: each.type for agent in agents for each in agent.outputs}
    for name, target in chat.outputs.items():
        if name not in outputs:
            yield f"outputs.{name}", _("The agent has no output “%(name)s”.", name=name)
        elif (source := scope.find_source(tuple(target.split(".")))) and source.type != outputs[name]:
            types = {
                "given": expressions.describe_type(outputs[name]),
                "wanted": expressions.describe_type(source.type),
            }
            yield f"outputs.{name}", _("This gives %(given)s, but the setting needs %(wanted)s.", **types)


def _can_users_influence(definition: Definition, references: list[Reference]) -> bool:
    pending, seen = list(references), set(references)
    while pending:
        match pending.pop():
            case ("variables", name) if name in definition.variable and definition.variable[name].writable:
                return True
            case ("controls", _chat, _property):
                return True
            case ("controls", name) if placed := definition.placed.get(name):
                control = definition.value_controls.get(name)
                if placed.repeat or (control and not control.is_calculated):
                    return True
                deciding = {name, *(ancestor.name for ancestor in placed.ancestors)}
                further = {each for use in definition.uses if use.decides in deciding for each in use.reads} - seen
                pending += further
                seen |= further
    return False


def _warn_of_providers(chat: Chat, resources: WorkspaceResources) -> Iterator[tuple[str, str]]:
    for key in possible_providers(chat):
        if not (stored := resources.providers.get(key)):
            continue
        if not stored.provider.enabled:
            yield "provider", _("The provider “%(key)s” is disabled.", key=key)
        agent = resources.agents.get(stored.provider.agent_id or "")
        if answering := _find_enabled_provider(agent, resources) if agent else stored:
            yield from provider_warnings.warn_of_lacks(chat, answering, agent, resources.servers)
            fallback = resources.providers.get(answering.provider.fallback or "")
            yield from provider_warnings.warn_of_unmasked_images(chat, filter(None, [stored, answering, fallback]))


def _warn_of_agents(chat: Chat, resources: WorkspaceResources) -> Iterator[tuple[str, str]]:
    for agent in resources.agents_of_providers(possible_providers(chat)):
        if not agent.enabled:
            yield "provider", _("The agent “%(title)s” is disabled.", title=agent.title)
        elif not _find_enabled_provider(agent, resources):
            yield "provider", _("The agent “%(title)s” has no enabled provider.", title=agent.title)


def _find_enabled_provider(agent: Agent, resources: WorkspaceResources) -> StoredProvider | None:
    candidates = filter(None, map(resources.providers.get, agent.provider_keys))
    return next((each for each in candidates if each.provider.enabled and each.provider.serves_agents), None)


def _warn_of_collection(definition: Definition, chat: Chat, resources: WorkspaceResources) -> Iterator[tuple[str, str]]:
    if chat.knowledge and (collection := resources.collections.get(chat.knowledge.collection or "")):
        for group in definition.user_groups:
            if group not in collection.readers:
                yield "knowledge.collection", _(_NOT_READERS[group], title=collection.title)


def _warn_of_servers(chat: Chat, resources: WorkspaceResources) -> Iterator[tuple[str, str]]:
    for use in chat.mcp_servers or ():
        if (server := resources.servers.get(use.server)) and server.tools is not None:
            yield from _warn_of_tools(chat, use, server)


def _warn_of_tools(chat: Chat, use: ServerUse, server: StoredServer) -> Iterator[tuple[str, str]]:
    listed = {tool.name: tool for tool in server.tools or ()}
    chosen = set(use.pinned if use.tools is None else use.tools)
    for name in sorted(chosen - listed.keys()):
        yield "mcpServers", _("%(server)s no longer lists “%(tool)s”.", server=server.title, tool=name)
    for pin in chat.pins:
        is_offered = pin.server == use.server and pin.tool in chosen and pin.tool in listed
        if is_offered and (message := _warn_of_pin(chat, pin, listed[pin.tool])):
            yield pin.key, message


def _warn_of_pin(chat: Chat, pin: Pin, tool: Tool) -> str | None:
    names = {"tool": pin.tool, "argument": pin.argument}
    if not pins.can_bind(tool, pin.argument):
        return _("“%(tool)s” is withheld from the chat: it no longer has the pinned argument “%(argument)s”.", **names)
    try:
        if pin.document_part(chat) or pin.parse_expression(chat):
            return None
    except ExpressionError:  # validation reports it
        return None
    value = pins.fit_value(tool, pin.argument, serialization.to_builtins(pin.get_value(chat)))
    if not arguments.accepts(tool.schema, pin.argument, value):
        return _("“%(tool)s” does not accept the value pinned to “%(argument)s”, so every call fails.", **names)
    return None
