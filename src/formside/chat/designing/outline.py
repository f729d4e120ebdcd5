"""A draft as the model reads it: a line for each control. Of a large form, it gets what fits and can ask for more."""

import re
from collections.abc import Iterable, Iterator

from formside import serialization
from formside.forms.controls import Container
from formside.forms.design.copilot_edits import list_own_settings
from formside.forms.design.definition import Definition, PlacedControl, label_of
from formside.forms.design.reserved_settings import OPEN_FORM_SETTINGS, RESERVED_KINDS
from formside.forms.resources import WorkspaceResources
from formside.providers.messages import estimate_tokens

_LONGEST_LINE = 1000  # characters, beyond which a control's settings are given only on request
_MAX_LISTED = 30  # of the variables, the globals and the shared lists
_SHORTENED = 'A line that ends in … has more settings. Read them with "show" before you change one.'


def describe_draft(definition: Definition, resources: WorkspaceResources, prompt: str, room: int) -> str:
    """Describe a draft in about `room` tokens. Controls that the prompt names come before the others."""
    head = "\n".join(_describe_form(definition, resources))
    room -= estimate_tokens(head)
    words = {word for word in _split_words(prompt) if len(word) > 2}
    matches = {each.control.name: len(words & _list_words(each)) for each in definition.outline}
    ranked = sorted(
        definition.outline, key=lambda each: (-matches[each.control.name], not isinstance(each.control, Container))
    )
    lines: dict[str, str] = {}
    for is_whole, spared in ((False, room // 3), (True, 0)):  # first as many names as fit, and then their settings
        for placed in ranked:
            name, line = placed.control.name, _describe_control(placed, is_whole=is_whole)
            more = estimate_tokens(line) - (estimate_tokens(lines[name]) if name in lines else 0)
            if len(line) <= _LONGEST_LINE and more <= room - spared:
                lines[name], room = line, room - more
    controls = [lines[name] for name in definition.placed if name in lines]
    notes = [_SHORTENED] if any(line.endswith("…") for line in controls) else []
    if left_out := len(definition.placed) - len(lines):
        notes.append(f'{left_out} more controls are not listed. Find them with "show".')
    return "\n".join([head, "Controls, in order:" if definition.controls else "No controls yet.", *controls, *notes])


def describe_matching(definition: Definition, wanted: Iterable[str]) -> str:
    """Describe in full the controls that have one of these names, or all the words of one of these texts."""
    found: dict[str, PlacedControl] = {}
    for text in wanted:
        if text in definition.placed:
            found[text] = definition.placed[text]
        elif words := _split_words(text):
            found |= {each.control.name: each for each in definition.outline if words <= _list_words(each)}
    return "\n".join(_describe_control(each, is_whole=True) for each in found.values()) or "No control matches."


def _describe_form(definition: Definition, resources: WorkspaceResources) -> Iterator[str]:
    own = {key: value for key, value in list_own_settings(definition).items() if key in OPEN_FORM_SETTINGS}
    yield _shorten(f"Form {serialization.encode(own)}")
    for variable in definition.variables[:_MAX_LISTED]:
        yield _shorten(f"Variable {variable.name} {serialization.encode(list_own_settings(variable))}")
    for step in definition.review:
        settings = {key: value for key, value in list_own_settings(step).items() if key != "groups"}
        yield _shorten(f"Step {step.name} {serialization.encode(settings)}")
    if typed := [f"{key} ({each.type})" for key, each in resources.globals.items()]:
        yield f"Globals: {', '.join(typed[:_MAX_LISTED])}"
    if resources.option_lists:
        yield f"Keys of the shared lists of options: {', '.join(list(resources.option_lists)[:_MAX_LISTED])}"


def _describe_control(placed: PlacedControl, *, is_whole: bool) -> str:
    control = placed.control
    start = f"{control.kind} {control.name}" + (f" inside {placed.parent}" if placed.parent else "")
    if isinstance(control, RESERVED_KINDS):
        return start
    if is_whole:
        return f"{start} {serialization.encode(list_own_settings(control))}"
    return f"{start} {serialization.encode(label_of(control)[:60])} …"


def _shorten(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} (cut short: do not rewrite it)"


def _list_words(placed: PlacedControl) -> set[str]:
    return _split_words(f"{placed.control.name} {label_of(placed.control)}")


def _split_words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))
