"""The names that a form's expressions can read, and their types.

A control in a repeat is one row's value to the other controls of that repeat, and the list of all rows' values to
everything else.
"""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

from formside import expressions
from formside.expressions import ExpressionError, ListOf, Node, Reference, Type
from formside.forms.controls import Chat, Input, ValueControl
from formside.forms.controls.chat import PROPERTIES
from formside.forms.design.definition import Action, Definition, PlacedControl, label_of
from formside.forms.design.notifications import SUBMISSION_PROPERTIES, Notification
from formside.forms.globals import Global
from formside.forms.property_schema import Setting
from formside.i18n import _

MAX_SUGGESTIONS = 5  # each one compares a name with all the others


class ValueSource(NamedTuple):
    reference: Reference
    label: str
    type: Type
    repeat: str | None = None

    def type_within(self, repeat: str | None) -> Type:
        return ListOf(self.type) if self.repeat and self.repeat != repeat else self.type


class Scope:
    def __init__(self, definition: Definition, globals_: Mapping[str, Global], *, has_submission: bool = False) -> None:
        self.definition = definition
        self._globals = globals_
        self._has_submission = has_submission
        self._suggestions = 0

    @cached_property
    def sources(self) -> dict[Reference, ValueSource]:
        of_controls = (source for placed in self.definition.outline for source in _list_control_sources(placed))
        every = (*self._submission_sources, *of_controls, *self._outside_sources.values())
        return {source.reference: source for source in every}

    def find_source(self, reference: Reference) -> ValueSource | None:
        """Look one name up, without listing them all."""
        match reference:
            case ("controls", name, *_rest) if placed := self.definition.placed.get(name):
                candidates = _list_control_sources(placed)
            case _:
                candidates = iter(self._submission_sources)
        return next((each for each in candidates if each.reference == reference), self._outside_sources.get(reference))

    def for_owner(self, owner: object) -> "Scope":
        """Give the scope of one owner's expressions. A notification's can also read its submission."""
        return self._with_submission if isinstance(owner, Notification) else self

    def infer_type(self, tree: Node, repeat: str | None) -> Type:
        return expressions.infer_type(tree, lambda reference: self._get_source(reference).type_within(repeat))

    def expected_type(self, owner: object, setting: Setting) -> Type:
        """Give the type that an expression in this setting must have."""
        if setting.gives != "own":
            return setting.gives or "any"
        if isinstance(owner, Action):
            target = self.find_source(owner.target_reference)
            return "string" if owner.do == "send" else target.type if target else "any"
        return owner.value_type if isinstance(owner, Input) else "any"

    @cached_property
    def _with_submission(self) -> "Scope":
        return Scope(self.definition, self._globals, has_submission=True)

    @cached_property
    def _submission_sources(self) -> list[ValueSource]:
        properties = SUBMISSION_PROPERTIES.items() if self._has_submission else ()
        return [ValueSource(("submission", name), _(label), type) for name, (label, type) in properties]

    @cached_property
    def _outside_sources(self) -> dict[Reference, ValueSource]:
        every = [
            *(ValueSource(("variables", each.name), each.name, each.type) for each in self.definition.variables),
            *(ValueSource(("globals", key), key, stored.type) for key, stored in self._globals.items()),
            ValueSource(("user", "name"), _("User’s name"), "string"),
            ValueSource(("user", "id"), _("User’s id"), "string"),
        ]
        return {source.reference: source for source in every}

    def _get_source(self, reference: Reference) -> ValueSource:
        if source := self.find_source(reference):
            return source
        name = expressions.format_reference(reference)
        message = _("There is no “%(name)s”.", name=name)
        self._suggestions += 1
        if self._suggestions <= MAX_SUGGESTIONS:
            known = [expressions.format_reference(each) for each in self.sources]
            close = [each for each in known if each.endswith(f".{name}")] or get_close_matches(name, known, 1, 0.85)
            if close:
                message += " " + _("Did you mean %(name)s?", name=close[0])
        raise ExpressionError(message)


def _list_control_sources(placed: PlacedControl) -> Iterator[ValueSource]:
    control, reference = placed.control, ("controls", placed.control.name)
    if isinstance(control, ValueControl):
        yield ValueSource(reference, label_of(control), control.value_type, placed.repeat)
        for key, part in control.parts.items() if isinstance(control, Input) else ():
            yield ValueSource(
                (*reference, key), f"{label_of(control)}: {label_of(part)}", part.value_type, placed.repeat
            )
    elif isinstance(control, Chat):
        for name, label in PROPERTIES.items():
            yield ValueSource((*reference, name), f"{label_of(control)}: {_(label)}", "string")
