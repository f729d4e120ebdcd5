"""Finds what blocks publishing: all that a draft may hold while it is designed, but a published form may not."""

from collections.abc import Container, Iterator, Mapping

from formside import expressions
from formside.expressions import Chain, Constant, Name, Reference
from formside.forms.controls import AnyControl, Chat, Choice
from formside.forms.controls.choices import Checklist
from formside.forms.design import actions, validation
from formside.forms.design.definition import Definition, label_of
from formside.forms.design.scope import Scope
from formside.forms.property_schema import Expr
from formside.forms.resources import WorkspaceResources
from formside.i18n import _
from formside.problems import FieldError
from formside.providers.store import StoredProvider


def validate_for_publishing(definition: Definition, resources: WorkspaceResources) -> list[FieldError]:
    # A draft was valid when it was saved, but a global that it reads may have gone since.
    return validation.validate_definition(definition, resources.globals) + find_unfinished(definition, resources)


def find_unfinished(definition: Definition, resources: WorkspaceResources) -> list[FieldError]:
    found = [*actions.find_unfinished(definition), *_find_missing_options(definition)]
    for control, path, _ancestors, _repeat in definition.outline:
        if isinstance(control, Chat):
            wrong = [
                *_validate_chat(definition, control, resources.providers),
                *_validate_tools(control, resources.servers),
                *_validate_collection_and_agent(definition, control, resources),
            ]
            found += (FieldError(f"{path}.{key}", text) for key, text in wrong)
        elif isinstance(control, Choice) and not control.options:
            found.append(FieldError(f"{path}.options", _("Add at least one option.")))
    return found


def list_warnings(definition: Definition, resources: WorkspaceResources) -> list[str]:
    """List what does not block publishing, but may surprise."""
    uses = [use for chat in definition.chats for use in chat.mcp_servers or ()]
    found = []
    if uses or any(resources.agents_of_providers(possible_providers(chat)) for chat in definition.chats):
        found.append(_("Embedded users and visitors get only the tools that are granted to a group of theirs."))
    for use in uses:
        if (server := resources.servers.get(use.server)) and server.tools is not None:
            gone = set(use.tools or ()) - {tool.name for tool in server.tools}
            found += (
                _("%(server)s no longer lists “%(tool)s”.", server=server.title, tool=name) for name in sorted(gone)
            )
    return found


def possible_providers(chat: Chat) -> tuple[str, ...]:
    return chat.allowed_providers if isinstance(chat.provider, Expr) else (chat.provider,)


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
    if chat.source and chat.source.has_document and not chat.source.document:
        yield "source.document", _("Choose the document.")
    if chat.case and not chat.case.value:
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
        elif (source := scope.sources.get(tuple(target.split(".")))) and source.type != outputs[name]:
            types = {
                "given": expressions.describe_type(outputs[name]),
                "wanted": expressions.describe_type(source.type),
            }
            yield f"outputs.{name}", _("This gives %(given)s, but the setting needs %(wanted)s.", **types)


def _find_missing_options(definition: Definition) -> Iterator[FieldError]:
    """Find each default, action or rule that names an option which is gone, as after renaming it."""
    for path, control, value in _list_named_options(definition):
        for text in value if isinstance(value, tuple) else [value]:
            if (
                isinstance(control, Choice)
                and isinstance(text, str)
                and text
                and "{{" not in text
                and text not in control.labels
            ):
                yield FieldError(
                    path, _("“%(text)s” is not an option of %(control)s.", text=text, control=label_of(control))
                )


def _list_named_options(definition: Definition) -> Iterator[tuple[str, AnyControl | None, object]]:
    for control, path, _ancestors, _repeat in definition.outline:
        if isinstance(control, Choice):
            yield f"{path}.default", control, control.default
    for index, action in enumerate(definition.actions):
        yield f"actions[{index}].value", actions.find_target(definition, action), action.value
    for use in definition.uses:
        for node in (
            expressions.walk_nodes(tree) if use.reads and (tree := use.field.parse_expression(use.owner)) else ()
        ):
            match node:
                case Chain(("==" | "!=",), (Name(("controls", name)), Constant(value))):
                    yield use.path, definition.find(name), value
                case Chain(("in",), (Constant(value), Name(("controls", name)))):
                    if isinstance(checklist := definition.find(name), Checklist):
                        yield use.path, checklist, value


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
