"""Validates a definition whose shape is right: limits, names, types and cycles."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from formside import safe_regex
from formside.expressions import ExpressionError, ListOf, describe_type, from_json, is_assignable
from formside.forms.caching import cache_in_argument
from formside.forms.controls import AnyControl, Chat, Control, Page, Repeat
from formside.forms.design import actions, copilot_access, review_validation
from formside.forms.design.definition import Action, Definition, ExpressionUse, PlacedControl, SettingOwner
from formside.forms.design.form_parts import FormPart, trace_graph
from formside.forms.design.scope import Scope
from formside.forms.globals import Global
from formside.forms.property_schema import Expr, dynamic_fields
from formside.i18n import _, format_number
from formside.problems import FieldError

MAX_CONTROLS = 2000
MAX_NESTING = 10
MAX_CODE = 400_000


def validate_definition(
    definition: Definition, globals_: Mapping[str, Global], part: FormPart | None = None
) -> list[FieldError]:
    if len(definition.outline) > MAX_CONTROLS:
        return [
            FieldError("controls", _("A form can have up to %(limit)s controls.", limit=format_number(MAX_CONTROLS)))
        ]
    controls = (each.control for each in definition.outline)
    owners = (definition, *definition.actions, *definition.review, *definition.notifications, *controls)
    if sum(map(_measure_expressions, owners)) > MAX_CODE:
        limit = format_number(MAX_CODE)
        return [
            FieldError("controls", _("A form’s expressions can have up to %(limit)s characters together.", limit=limit))
        ]
    scope, part = Scope(definition, globals_), part or FormPart.take_all(definition)
    has_duplicates = len(definition.placed) < len(definition.outline)
    found = [
        *_find_duplicate_names(
            (each.control.name, each.path) for each in (definition.outline if has_duplicates else ())
        ),
        *_find_duplicate_names(
            (variable.name, f"variables[{index}]") for index, variable in enumerate(definition.variables)
        ),
        *_find_duplicate_names((step.name, f"review[{index}]") for index, step in enumerate(definition.review)),
        *review_validation.validate(definition),
        *_validate_variables(definition),
        *(error for placed in part.outline for error in _validate_control(placed, scope)),
        *(error for use in part.uses for error in _validate_expression(use, scope.for_owner(use.owner))),
        *actions.validate(definition),
        *_validate_outputs(definition),
        *copilot_access.validate(definition),
        *_validate_checks(definition),
        *_find_cycles(definition, part),
    ]
    for index, action in enumerate(definition.actions):
        found += _validate_fixed_values(action, f"actions[{index}]", scope)
    return found or list(actions.find_loops(definition) if definition.actions else ())


def list_added_errors(before: list[FieldError], after: list[FieldError]) -> list[FieldError]:
    """List the errors that an edit has added. They are told apart by their messages, since an edit shifts paths."""
    old, new = (Counter(error.message for error in each) for each in (before, after))
    return [error for error in after if new[error.message] > old[error.message]]


def validate_placement(control: AnyControl, ancestors: tuple[Control, ...]) -> str | None:
    """Say why a control cannot stand inside these containers, if it cannot."""
    if len(ancestors) > MAX_NESTING:
        return _("Controls can be nested up to %(limit)d deep.", limit=MAX_NESTING)
    if isinstance(control, Page) and ancestors:
        return _("A page cannot be inside another control.")
    if not control.fits_in_repeat and any(isinstance(each, Repeat) for each in ancestors):
        return _("A repeat cannot hold a chat, a button or another repeat.")
    return None


@cache_in_argument
def _measure_expressions(owner: SettingOwner) -> int:
    """Count the characters of an owner's expressions. It does not parse, since the limit is there to bound that."""
    length = 0
    for field in dynamic_fields(owner):
        if isinstance(value := field.get_value(owner), Expr):
            length += len(value.expr)
        elif isinstance(value, str) and "{{" in value:
            length += sum(len(hole.rpartition("}}")[0] or hole) + len("{{}}") for hole in value.split("{{")[1:])
    return length


def _find_duplicate_names(named: Iterable[tuple[str, str]]) -> Iterator[FieldError]:
    seen = set()
    for name, path in named:
        if name in seen:
            yield FieldError(f"{path}.name", _("The name “%(name)s” is already in use.", name=name))
        seen.add(name)


def _validate_variables(definition: Definition) -> Iterator[FieldError]:
    for index, variable in enumerate(definition.variables):
        try:
            from_json(variable.default, variable.type)
        except ExpressionError as error:
            yield FieldError(f"variables[{index}].default", str(error))


def _validate_outputs(definition: Definition) -> Iterator[FieldError]:
    for chat in definition.chats:
        for name, target in chat.outputs.items():
            if not actions.is_target(definition, "set", target):
                message = _("An output can set a writable variable, or a control that a user can set outside a repeat.")
                yield FieldError(f"{definition.placed[chat.name].path}.outputs.{name}", message)


def _validate_checks(definition: Definition) -> Iterator[FieldError]:
    """Validate the names in saved checks. A value that no longer fits fails its check, and blocks no edit."""
    for index, check in enumerate(definition.checks):
        here = f"checks[{index}]"
        if not isinstance(definition.find(check.chat), Chat):
            yield FieldError(f"{here}.chat", _("The form has no chat control “%(name)s”.", name=check.chat))
        named = {f"controls.{name[:64]}": name for name in check.controls}
        named |= {f"expect[{at}].control": each.control for at, each in enumerate(check.expect) if each.control}
        for path, name in named.items():
            if name not in definition.placed:
                yield FieldError(f"{here}.{path}", _("There is no control “%(name)s”.", name=name[:64]))
        for space in ("controls", "variables"):
            objects = (
                name
                for name, value in getattr(check, space).items()
                if isinstance(value, dict) and not all(definition.find_referenced((space, name, key)) for key in value)
            )
            yield from (FieldError(f"{here}.{space}.{name[:64]}", _("Give a fixed value.")) for name in objects)
        for at, expectation in enumerate(check.expect):
            if reason := expectation.kind == "matches" and safe_regex.validate_pattern(expectation.text):
                yield FieldError(f"{here}.expect[{at}].text", reason)
        for name in sorted(check.variables.keys() - definition.variable.keys()):
            yield FieldError(f"{here}.variables.{name[:64]}", _("The form has no such variable."))


def _validate_control(placed: PlacedControl, scope: Scope) -> list[FieldError]:
    if reason := validate_placement(placed.control, placed.ancestors):
        return [FieldError(placed.path, reason)]
    return list(_validate_fixed_values(placed.control, placed.path, scope)) or [
        FieldError(f"{placed.path}.{error.path}", error.message) for error in placed.control.validate_settings()
    ]


def _validate_fixed_values(owner: AnyControl | Action, path: str, scope: Scope) -> Iterator[FieldError]:
    """Validate the fixed values of settings. Decoding lets through NaN, and any value for an action."""
    for field in dynamic_fields(owner):
        value = field.get_value(owner)
        if value is None or isinstance(value, Expr) or field.setting.gives in ("string", "boolean"):
            continue
        try:
            if not field.parse_expression(owner) and (wanted := scope.expected_type(owner, field.setting)) != "any":
                from_json(value, wanted)
        except ExpressionError as error:
            if not (isinstance(value, str) and "{{" in value):  # a broken template is reported with the expressions
                yield FieldError(f"{path}.{field.key}", str(error))


def _validate_expression(use: ExpressionUse, scope: Scope) -> Iterator[FieldError]:
    try:
        tree = use.field.parse_expression(use.owner)
        given, wanted = (
            scope.infer_type(tree, use.repeat) if tree else "any",
            scope.expected_type(use.owner, use.field.setting),
        )
    except ExpressionError as error:
        yield FieldError(use.path, str(error))
    else:
        while use.field.setting.widget == "documents" and isinstance(given, ListOf):
            given = given.item
        if not is_assignable(given, wanted):
            types = {"given": describe_type(given), "wanted": describe_type(wanted)}
            yield FieldError(use.path, _("This gives %(given)s, but the setting needs %(wanted)s.", **types))


def _find_cycles(definition: Definition, part: FormPart) -> Iterator[FieldError]:
    if not _find_circle(trace_graph([each.control.name for each in part.outline], definition.list_dependencies)):
        return
    circle = _find_circle(definition.dependencies)  # in the whole form, so that it always begins at the same name
    message = _("These depend on each other in a circle: %(names)s.", names=" → ".join(circle[:20]))
    members = set(circle)
    for use in definition.uses:
        behind = {name for reference in use.reads for name in definition.source_controls(reference)}
        if use.decides in members and behind & members:
            yield FieldError(use.path, message)


def _find_circle(dependencies: Mapping[str, set[str]]) -> list[str]:
    try:
        TopologicalSorter(dependencies).prepare()
    except CycleError as error:
        return list(error.args[1][::-1])
    return []
