"""Parts of a form, so that the designer's work after an edit does not grow with the size of the form."""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import NamedTuple, Self, TypeVar

from msgspec import structs

from formside.expressions import Reference
from formside.forms.controls import AnyControl, Container, Control, Repeat
from formside.forms.design.definition import Action, Definition, ExpressionUse, PlacedControl

_Node = TypeVar("_Node", bound=Hashable)


class FormPart(NamedTuple):
    """The controls and expressions that a validation looks at. It must be known that the others have no fault."""

    outline: Sequence[PlacedControl]
    uses: Sequence[ExpressionUse]

    @classmethod
    def take_all(cls, definition: Definition) -> Self:
        return cls(definition.outline, definition.uses)

    @classmethod
    def take_edited(cls, before: Definition, after: Definition, faulty: Collection[str]) -> Self:
        """Take all that can have a fault after an edit, given the names of the controls that had one before it."""
        if before.user_groups != after.user_groups:
            return cls.take_all(after)
        edited = _list_edited_controls(before, after)
        changed: set[Reference] = {("controls", name) for name in edited}
        variables = before.variable.keys() | after.variable.keys()
        changed |= {
            ("variables", name) for name in variables if before.variable.get(name) is not after.variable.get(name)
        }
        reading = (use.owner for use in after.uses if any(each[:2] in changed for each in use.reads))
        # A chat's settings name other controls in many ways, so it is always taken.
        names = {*edited, *faulty, *(each.name for each in (*reading, *after.chats) if isinstance(each, Control))}
        return cls(
            [placed for placed in after.outline if placed.control.name in names],
            [use for use in after.uses if not isinstance(use.owner, Control) or use.owner.name in names],
        )


def extract_sources(definition: Definition, references: Iterable[Reference]) -> Definition:
    """Give the form with only the controls that it takes to run its actions and to work out these names."""
    read = [*references, *(each for use in definition.uses if isinstance(use.owner, Action) for each in use.reads)]
    read += (
        each for action in definition.actions for each in (action.target_reference, ("controls", action.control or ""))
    )

    def list_needed(name: str) -> set[str]:
        needed = definition.list_dependencies(name)
        if isinstance(control := definition.placed[name].control, Repeat):  # each cell decides whether a row is blank
            needed.update(each.name for each in control.descendants)
        return needed

    kept = trace_graph(
        {each[1] for each in read if each[0:1] == ("controls",) and each[1] in definition.placed}, list_needed
    )

    def prune(controls: Sequence[AnyControl]) -> tuple[AnyControl, ...]:
        return tuple(
            structs.replace(each, controls=prune(each.controls)) if isinstance(each, Container) else each
            for each in controls
            if each.name in kept
        )

    return structs.replace(definition, controls=prune(definition.controls))


def trace_graph(starts: Iterable[_Node], list_next: Callable[[_Node], set[_Node]]) -> dict[_Node, set[_Node]]:
    """Give the part of a graph that can be reached from some of its nodes."""
    graph: dict[_Node, set[_Node]] = {}
    waiting = list(starts)
    while waiting:
        if (node := waiting.pop()) not in graph:
            graph[node] = list_next(node)
            waiting += graph[node]
    return graph


def _list_edited_controls(before: Definition, after: Definition) -> set[str]:
    """List the controls that were added, changed, removed, or put somewhere else."""
    edited = before.office_controls.keys() ^ after.office_controls.keys()

    def compare(old: Sequence[AnyControl], new: Sequence[AnyControl]) -> None:
        old_by_name = {each.name: each for each in old}
        for control in new:
            if (was := old_by_name.pop(control.name, None)) is control:
                continue
            edited.add(control.name)
            if isinstance(control, Container) and isinstance(was, type(control)):
                compare(was.controls, control.controls)
            else:
                edited.update(*map(_list_names, filter(None, (was, control))))
        edited.update(*map(_list_names, old_by_name.values()))

    compare(before.controls, after.controls)
    return edited


def _list_names(control: AnyControl) -> list[str]:
    return [control.name, *(each.name for each in (control.descendants if isinstance(control, Container) else ()))]
