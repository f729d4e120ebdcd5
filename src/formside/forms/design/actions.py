"""What an action may listen to and act on, and the proof that actions cannot loop."""

from collections.abc import Container, Iterator
from graphlib import CycleError, TopologicalSorter

from formside.forms.controls import AnyControl, Chat, EditableInput, Page
from formside.forms.design.definition import Action, Definition, label_of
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

    def accepts(control: AnyControl) -> bool:
        if control.name in definition.office_controls:
            return False
        if verb == "set":
            return isinstance(control, EditableInput) and control.is_settable
        return isinstance(control, Page if verb == "goTo" else Chat)

    outside_repeats = (placed.control for placed in definition.outline if not placed.repeat)
    found = {f"controls.{control.name}": label_of(control) for control in outside_repeats if accepts(control)}
    if verb == "set":
        found |= {f"variables.{variable.name}": variable.name for variable in definition.variables if variable.writable}
    return found


def find_target(definition: Definition, action: Action) -> AnyControl | None:
    match action.target_reference:
        case ("controls", name):
            return definition.find(name)
    return None


def validate(definition: Definition) -> Iterator[FieldError]:
    allowed = {verb: list_targets(definition, verb) for verb in {action.do for action in definition.actions}}
    for index, action in enumerate(definition.actions):
        trigger = definition.find(action.control)
        if action.control and not (trigger and action.on in trigger.events):
            message = _("There is no control “%(name)s” that has this event.", name=action.control)
            yield FieldError(f"actions[{index}].control", message)
        if action.target and action.target not in allowed[action.do]:
            yield FieldError(f"actions[{index}].target", _explain_bad_target(action, action.target, allowed[action.do]))


def _explain_bad_target(action: Action, target: str, allowed: Container[str]) -> str:
    if meant := next((each for each in (f"controls.{target}", f"variables.{target}") if each in allowed), None):
        return f"{target}: " + _("Did you mean %(name)s?", name=meant)
    return f"{target}: {_(_BAD_TARGET[action.do])}"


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
    for use in definition.uses:
        if use.decides:
            for name in definition.source_controls(("controls", use.decides)):
                causes.setdefault(f"controls.{name}", set()).update(".".join(reference) for reference in use.reads)
    for name, placed in definition.placed.items():
        if placed.repeat:
            causes.setdefault(f"controls.{placed.repeat}", set()).add(f"controls.{name}")
    for index, action in enumerate(definition.actions):
        # Tidying a value when it changes is no loop: an action runs at most once for each thing that the user does.
        causes[index] = set() if _sets_own_trigger(action) else {_trigger_of(action)}
        for effect in _list_effects(action):
            causes.setdefault(effect, set()).add(index)
    try:
        TopologicalSorter(causes).prepare()
    except CycleError as error:
        cycle = sorted({node for node in error.args[1] if isinstance(node, int)})
        numbers = ", ".join(str(index + 1) for index in cycle)
        for index in cycle:
            yield FieldError(
                f"actions[{index}].target", _("These actions would loop for ever: %(numbers)s.", numbers=numbers)
            )


def _sets_own_trigger(action: Action) -> bool:
    return action.on == "change" and action.do == "set" and action.target == _trigger_of(action)


def _trigger_of(action: Action) -> str:
    return f"controls.{action.control}" + ("" if action.on == "change" else f" {action.on}")


def _list_effects(action: Action) -> list[str]:
    properties = [".prompt", ".response", ".conversation"]
    endings = {"set": [""], "send": [" prompt", " response", *properties], "reset": [" reset", *properties], "goTo": []}
    return [action.target + ending for ending in endings[action.do]] if action.target else []
