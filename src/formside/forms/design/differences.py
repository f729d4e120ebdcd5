"""What differs between two definitions, for a person who decides on a change."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

from msgspec import structs

from formside.forms.controls import AnyControl, Container, Control
from formside.forms.design.definition import Definition, Variable
from formside.forms.design.review_steps import ReviewStep
from formside.forms.property_schema import Setting, setting_fields
from formside.i18n import N_

Mark = Literal["added", "changed", "moved", "removed"]
Subject = Definition | AnyControl | Variable | ReviewStep

_KIND = Setting(N_("Kind"))


class SettingDifference(NamedTuple):
    setting: Setting
    old: Any
    new: Any


class Difference(NamedTuple):
    mark: Mark
    subject: Subject
    settings: Sequence[SettingDifference] = ()  # of what is added, those that are not the defaults
    is_moved: bool = False


def list_differences(before: Definition, after: Definition) -> list[Difference]:
    """List what differs in the form's own settings, its controls, its variables and its review steps."""
    own = list(_compare_settings(before, after))
    old_children, new_children = _list_children(before), _list_children(after)
    moved = {name for parent, names in new_children.items() for name in _find_moved(old_children[parent], names)}
    old_steps, new_steps = ({step.name: step for step in each.review} for each in (before, after))
    old_controls, new_controls = ({name: it.control for name, it in each.placed.items()} for each in (before, after))
    return [
        *([Difference("changed", after, own)] if own else []),
        *_compare(old_controls, new_controls, moved),
        *_compare(before.variable, after.variable, set()),
        *_compare(old_steps, new_steps, _find_moved(list(old_steps), list(new_steps))),
    ]


def with_removed_controls(before: Definition, after: Definition) -> tuple[AnyControl, ...]:
    """Give the controls of `after`, with those that have been removed back in their places."""
    children = _list_children(after)
    for parent, names in _list_children(before).items():
        at = 0
        for name in names:
            if name not in after.placed:
                children[parent].insert(at, name)
                at += 1
            elif after.placed[name].parent == parent:
                at = children[parent].index(name) + 1

    def build(name: str) -> AnyControl:
        control = (after.placed.get(name) or before.placed[name]).control
        if isinstance(control, Container):
            return structs.replace(control, controls=tuple(map(build, children[name])))
        return control

    return tuple(map(build, children[None]))


def _compare(old: Mapping[str, Subject], new: Mapping[str, Subject], moved: set[str]) -> Iterator[Difference]:
    for name, subject in new.items():
        if name not in old:
            yield Difference("added", subject, list(_compare_settings(None, subject)))
        elif settings := list(_compare_settings(old[name], subject)):
            yield Difference("changed", subject, settings, is_moved=name in moved)
        elif name in moved:
            yield Difference("moved", subject, is_moved=True)
    yield from (Difference("removed", subject) for name, subject in old.items() if name not in new)


def _compare_settings(old: Subject | None, new: Subject) -> Iterator[SettingDifference]:
    if old is new:
        return
    if isinstance(old, Control) and isinstance(new, Control) and old.kind != new.kind:
        yield SettingDifference(_KIND, type(old), type(new))
    was, now = _list_given_settings(old) if old else {}, _list_given_settings(new)
    for attribute, field in {**setting_fields(type(old or new)), **setting_fields(type(new))}.items():
        if was.get(attribute) != now.get(attribute):
            yield SettingDifference(field.setting, was.get(attribute, field.default), now.get(attribute, field.default))


def _list_given_settings(subject: Subject) -> dict[str, Any]:
    fields = (each for each in setting_fields(type(subject)).values() if each.attribute != "name")
    return {each.attribute: value for each in fields if (value := each.get_value(subject)) != each.default}


def _list_children(definition: Definition) -> defaultdict[str | None, list[str]]:
    children = defaultdict(list)
    for placed in definition.outline:
        children[placed.parent].append(placed.control.name)
    return children


def _find_moved(old: Sequence[str], new: Sequence[str]) -> set[str]:
    """Find the names in `new` that are not where they were among the others."""
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return set(new).difference(name for _old_start, start, size in blocks for name in new[start : start + size])
