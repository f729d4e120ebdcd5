"""Everything that can be wrong with a definition whose shape is right: limits, names, types and cycles."""

from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from formside import patterns
from formside.expressions import ExpressionError, describe, fits, from_json
from formside.forms import actions, copilot
from formside.forms.controls import AnyControl, Button, Chat, Control, Page, Repeat
from formside.forms.definition import Action, Definition, Placed, Use
from formside.forms.globals import Global
from formside.forms.scope import Scope
from formside.forms.settings import Expr, dynamic_fields
from formside.i18n import _, grouped
from formside.problems import Fault

MAX_CONTROLS = 2000
MAX_NESTING = 10
MAX_CODE = 400_000


def faults(definition: Definition, globals_: Mapping[str, Global]) -> list[Fault]:
    if len(definition.outline) > MAX_CONTROLS:
        return [Fault("controls", _("A form can have up to %(limit)s controls.", limit=grouped(MAX_CONTROLS)))]
    controls = (each.control for each in definition.outline)
    if sum(map(_expression_length, [definition, *definition.actions, *controls])) > MAX_CODE:
        limit = grouped(MAX_CODE)
        return [Fault("controls", _("A form’s expressions can have up to %(limit)s characters together.", limit=limit))]
    scope = Scope(definition, globals_)
    found = [
        *_repeated((placed.control.name, placed.path) for placed in definition.outline),
        *_repeated((variable.name, f"variables[{index}]") for index, variable in enumerate(definition.variables)),
        *_variable_faults(definition),
        *(fault for placed in definition.outline for fault in _control_faults(placed, scope)),
        *(fault for use in definition.uses for fault in _expression_faults(use, scope)),
        *actions.faults(definition),
        *_output_faults(definition),
        *copilot.faults(definition),
        *_check_faults(definition),
        *_cycle(definition),
    ]
    for index, action in enumerate(definition.actions):
        found += _literal_faults(action, f"actions[{index}]", scope)
    return found or list(actions.loops(definition) if definition.actions else ())


def misplacement(control: AnyControl, ancestors: tuple[Control, ...]) -> str | None:
    """Why a control cannot stand inside these containers."""
    if len(ancestors) > MAX_NESTING:
        return _("Controls can be nested up to %(limit)d deep.", limit=MAX_NESTING)
    if isinstance(control, Page) and ancestors:
        return _("A page cannot be inside another control.")
    if isinstance(control, Repeat | Chat | Button) and any(isinstance(each, Repeat) for each in ancestors):
        return _("A repeat cannot hold a chat, a button or another repeat.")
    return None


def _expression_length(owner: Definition | Action | AnyControl) -> int:
    """Found without parsing, which is what the limit is there to bound."""
    length = 0
    for field in dynamic_fields(owner):
        if isinstance(value := field.of(owner), Expr):
            length += len(value.expr)
        elif isinstance(value, str) and "{{" in value:
            length += sum(len(hole.rpartition("}}")[0] or hole) + len("{{}}") for hole in value.split("{{")[1:])
    return length


def _repeated(named: Iterable[tuple[str, str]]) -> Iterator[Fault]:
    seen = set()
    for name, path in named:
        if name in seen:
            yield Fault(f"{path}.name", _("The name “%(name)s” is already in use.", name=name))
        seen.add(name)


def _variable_faults(definition: Definition) -> Iterator[Fault]:
    for index, variable in enumerate(definition.variables):
        try:
            from_json(variable.default, variable.type)
        except ExpressionError as error:
            yield Fault(f"variables[{index}].default", str(error))


def _output_faults(definition: Definition) -> Iterator[Fault]:
    for chat in definition.chats:
        for name, target in chat.outputs.items():
            if target not in actions.targets(definition, "set"):
                message = _("An output can set a writable variable, or a control that a user can set outside a repeat.")
                yield Fault(f"{definition.placed[chat.name].path}.outputs.{name}", message)


def _check_faults(definition: Definition) -> Iterator[Fault]:
    """Only the names. A value that no longer fits its control fails the check, and blocks no edit."""
    for index, check in enumerate(definition.checks):
        here = f"checks[{index}]"
        if not isinstance(definition.find(check.chat), Chat):
            yield Fault(f"{here}.chat", _("The form has no chat control “%(name)s”.", name=check.chat))
        named = {f"controls.{name[:64]}": name for name in check.controls}
        named |= {f"expect[{at}].control": each.control for at, each in enumerate(check.expect) if each.control}
        for path, name in named.items():
            if name not in definition.placed:
                yield Fault(f"{here}.{path}", _("There is no control “%(name)s”.", name=name[:64]))
        for space in ("controls", "variables"):
            objects = (name for name, value in getattr(check, space).items() if isinstance(value, dict))
            yield from (Fault(f"{here}.{space}.{name[:64]}", _("Give a fixed value.")) for name in objects)
        for at, expectation in enumerate(check.expect):
            if reason := expectation.kind == "matches" and patterns.fault(expectation.text):
                yield Fault(f"{here}.expect[{at}].text", reason)
        for name in sorted(check.variables.keys() - definition.variable.keys()):
            yield Fault(f"{here}.variables.{name[:64]}", _("The form has no such variable."))


def _control_faults(placed: Placed, scope: Scope) -> list[Fault]:
    if reason := misplacement(placed.control, placed.ancestors):
        return [Fault(placed.path, reason)]
    return list(_literal_faults(placed.control, placed.path, scope)) or [
        Fault(f"{placed.path}.{fault.path}", fault.message) for fault in placed.control.design_faults()
    ]


def _literal_faults(owner: AnyControl | Action, path: str, scope: Scope) -> Iterator[Fault]:
    """Shapes let through numbers such as NaN, and any value for an action."""
    for field in dynamic_fields(owner):
        value = field.of(owner)
        if value is None or isinstance(value, Expr) or field.setting.gives in ("string", "boolean"):
            continue
        try:
            if not field.tree(owner) and (wanted := scope.wanted(owner, field.setting)) != "any":
                from_json(value, wanted)
        except ExpressionError as error:
            if not (isinstance(value, str) and "{{" in value):  # a broken template is reported with the expressions
                yield Fault(f"{path}.{field.key}", str(error))


def _expression_faults(use: Use, scope: Scope) -> Iterator[Fault]:
    try:
        tree = use.field.tree(use.owner)
        given, wanted = scope.infer(tree, use.repeat) if tree else "any", scope.wanted(use.owner, use.field.setting)
    except ExpressionError as error:
        yield Fault(use.path, str(error))
    else:
        if not fits(given, wanted):
            types = {"given": describe(given), "wanted": describe(wanted)}
            yield Fault(use.path, _("This gives %(given)s, but the setting needs %(wanted)s.", **types))


def _cycle(definition: Definition) -> Iterator[Fault]:
    try:
        TopologicalSorter(definition.dependencies).prepare()
    except CycleError as error:
        circle: list[str] = error.args[1][::-1]
        message = _("These depend on each other in a circle: %(names)s.", names=" → ".join(circle[:20]))
        members = set(circle)
        for use in definition.uses:
            behind = {name for reference in use.reads for name in definition.controls_behind(reference)}
            if use.decides in members and behind & members:
                yield Fault(use.path, message)
