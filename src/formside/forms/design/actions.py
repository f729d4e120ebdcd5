"""What an action may listen to and act on, and the proof that actions cannot loop."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from formside.forms.controls import AnyControl, Chat, EditableInput, Page, Repeat
from formside.forms.design.definition import Action, Definition, PlacedControl, label_of, list_deciding_reads
from formside.forms.design.form_parts import trace_graph
from formside.i18n import N_, _
from formside.problems import FieldError

_BAD_TARGET = {
    "set": N_("An action can set a writable variable, or a control that is not calculated, read-only or in a repeat."),
    "send": N_("“Send a prompt” needs a chat as its target."),
    "reset": N_("“Reset a chat” needs a chat as its target."),
    "goTo": N_("“Go to a page” needs a page as its target."),
}


def list_triggers(definition: Definition, event: str) -> dict[str, str]:
    """List the controls that raise an event, each with its label."""
    raising = (placed.control for placed in definition.outline if event in placed.control.events)
    return {control.name: label_of(control) for control in raising if control.name not in definition.office_controls}


def list_targets(definition: Definition, verb: str) -> dict[str, str]:
    """List what a verb can act on, each with its label."""
    controls = (each.control for each in definition.outline if _can_act_on(definition, verb, each))
    found = {f"controls.{control.name}": label_of(control) for control in controls}
    variables = {f"variables.{variable.name}": variable.name for variable in definition.variables}
    return found | {target: name for target, name in variables.items() if is_target(definition, verb, target)}


def is_target(definition: Definition, verb: str, target: str) -> bool:
    match target.split("."):
        case ["controls", name] if placed := definition.placed.get(name):
            return _can_act_on(definition, verb, placed)
        case ["variables", name] if variable := definition.variable.get(name):
            return verb == "set" and variable.writable
    return False


def find_target(definition: Definition, action: Action) -> AnyControl | None:
    match action.target_reference:
        case ("controls", name):
            return definition.find(name)
    return None


def validate(definition: Definition) -> Iterator[FieldError]:
    for index, action in enumerate(definition.actions):
        trigger = definition.find(action.control)
        if action.control and not (trigger and action.on in trigger.events):
            message = _("There is no control “%(name)s” that has this event.", name=action.control)
            yield FieldError(f"actions[{index}].control", message)
        if action.target and not is_target(definition, action.do, action.target):
            yield FieldError(f"actions[{index}].target", _explain_bad_target(definition, action.do, action.target))


def _can_act_on(definition: Definition, verb: str, placed: PlacedControl) -> bool:
    if placed.repeat or (control := placed.control).name in definition.office_controls:
        return False
    if verb == "set":
        return isinstance(control, EditableInput) and control.is_settable
    return isinstance(control, Page if verb == "goTo" else Chat)


def _explain_bad_target(definition: Definition, verb: str, target: str) -> str:
    for meant in (f"controls.{target}", f"variables.{target}"):
        if is_target(definition, verb, meant):
            return f"{target}: " + _("Did you mean %(name)s?", name=meant)
    return f"{target}: {_(_BAD_TARGET[verb])}"


def find_unfinished(definition: Definition) -> Iterator[FieldError]:
    for index, action in enumerate(definition.actions):
        if action.on != "load" and not action.control:
            yield FieldError(f"actions[{index}].control", _("Choose the control that starts this action."))
        if not action.target:
            yield FieldError(f"actions[{index}].target", _("Choose what this action acts on."))
        if action.do == "send" and not action.value:
            yield FieldError(f"actions[{index}].value", _("Write the prompt to send."))


def find_loops(definition: Definition) -> Iterator[FieldError]:
    """Follow each action to the events that it can raise, through calculations too, and refuse a cycle."""
    causes: dict[str | int, set[str | int]] = {}  # actions by index; everything else by what changes or happens
    for index, action in enumerate(definition.actions):
        # Tidying a value when it changes is no loop: an action runs at most once for each thing that the user does.
        causes[index] = set() if _sets_own_trigger(action) else {_trigger_of(action)}
        for effect in _list_effects(action):
            causes.setdefault(effect, set()).add(index)

    def list_causes(node: str | int) -> set[str | int]:
        name = node.removeprefix("controls.") if isinstance(node, str) and node.startswith("controls.") else ""
        return {
            *causes.get(node, ()),
            *(_list_value_causes(definition.placed[name]) if name in definition.placed else ()),
        }

    starts: list[str | int] = list(range(len(definition.actions)))
    try:
        TopologicalSorter(trace_graph(starts, list_causes)).prepare()
    except CycleError as error:
        cycle = sorted({node for node in error.args[1] if isinstance(node, int)})
        numbers = ", ".join(str(index + 1) for index in cycle)
        for index in cycle:
            yield FieldError(
                f"actions[{index}].target", _("These actions would loop for ever: %(numbers)s.", numbers=numbers)
            )


def _list_value_causes(placed: PlacedControl) -> list[str]:
    """List the names whose change can change a control's value without any action."""
    reads = (".".join(each) for control in (*placed.ancestors, placed.control) for each in list_deciding_reads(control))
    inside = placed.control.descendants if isinstance(placed.control, Repeat) else ()
    return [*reads, *(f"controls.{each.name}" for each in inside)]


def _sets_own_trigger(action: Action) -> bool:
    return action.on == "change" and action.do == "set" and action.target == _trigger_of(action)


def _trigger_of(action: Action) -> str:
    return f"controls.{action.control}" + ("" if action.on == "change" else f" {action.on}")


def _list_effects(action: Action) -> list[str]:
    properties = [".prompt", ".response", ".conversation"]
    endings = {"set": [""], "send": [" prompt", " response", *properties], "reset": [" reset", *properties], "goTo": []}
    return [action.target + ending for ending in endings[action.do]] if action.target else []
