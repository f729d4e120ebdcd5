"""What a draft may hold while it is being designed, but a published form may not."""

from collections.abc import Iterator, Mapping

from formside.expressions import Reference
from formside.forms import actions, check
from formside.forms.controls import Chat, Choice, Input, Repeat
from formside.forms.definition import Definition
from formside.forms.globals import Global
from formside.forms.settings import Expr
from formside.i18n import _
from formside.problems import Fault
from formside.providers.store import Configured


def problems(
    definition: Definition, globals_: Mapping[str, Global], providers: Mapping[str, Configured]
) -> list[Fault]:
    # A draft was sound when it was saved, but a global that it reads may have gone since.
    return check.faults(definition, globals_) + unfinished(definition, providers)


def unfinished(definition: Definition, providers: Mapping[str, Configured]) -> list[Fault]:
    found = list(actions.unfinished(definition))
    for control, path, _ancestors, _repeat in definition.outline:
        if isinstance(control, Chat):
            found += (Fault(f"{path}.{key}", text) for key, text in _chat_problems(definition, control, providers))
        elif isinstance(control, Choice) and not control.options:
            found.append(Fault(f"{path}.options", _("Add at least one option.")))
    return found


def providers_of(chat: Chat) -> tuple[str, ...]:
    return chat.allowed_providers if isinstance(chat.provider, Expr) else (chat.provider,)


def _chat_problems(
    definition: Definition, chat: Chat, providers: Mapping[str, Configured]
) -> Iterator[tuple[str, str]]:
    is_dynamic = isinstance(chat.provider, Expr)
    for key in providers_of(chat):
        if key not in providers:
            yield "allowedProviders" if is_dynamic else "provider", _("There is no provider “%(key)s”.", key=key)
    if is_dynamic and not chat.allowed_providers:
        yield "allowedProviders", _("A dynamic provider needs the list of providers that it may pick.")
    if is_dynamic and not chat.model:
        yield "model", _("A dynamic provider needs a model. Enter “default” for each provider’s own.")
    reads = [each for use in definition.uses if use.owner is chat and use.field.key == "model" for each in use.reads]
    if not chat.allowed_models and _users_influence(definition, reads):
        yield "allowedModels", _("Users can influence this model, so list the models that they may reach.")


def _users_influence(definition: Definition, references: list[Reference]) -> bool:
    pending, seen = list(references), set(references)
    while pending:
        match pending.pop():
            case ("variables", name) if name in definition.variable and definition.variable[name].writable:
                return True
            case ("controls", _chat, _property):
                return True
            case ("controls", name) if placed := definition.placed.get(name):
                control = placed.control
                if (
                    placed.repeat
                    or isinstance(control, Repeat)
                    or (isinstance(control, Input) and not control.is_calculated)
                ):
                    return True
                deciding = {name, *(ancestor.name for ancestor in placed.ancestors)}
                further = {each for use in definition.uses if use.decides in deciding for each in use.reads} - seen
                pending += further
                seen |= further
    return False
