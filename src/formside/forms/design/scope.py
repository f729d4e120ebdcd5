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
from formside.forms.design.definition import Action, Definition, label_of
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
    def __init__(self, definition: Definition, globals_: Mapping[str, Global]) -> None:
        self.definition = definition
        self._globals = globals_
        self._suggestions = 0

    @cached_property
    def sources(self) -> dict[Reference, ValueSource]:
        return {source.reference: source for source in self._list_sources()}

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
            target = self.sources.get(owner.target_reference)
            return "string" if owner.do == "send" else target.type if target else "any"
        return owner.value_type if isinstance(owner, Input) else "any"

    @cached_property
    def _with_submission(self) -> "Scope":
        scope = Scope(self.definition, self._globals)
        properties = SUBMISSION_PROPERTIES.items()
        added = (ValueSource(("submission", name), _(label), type) for name, (label, type) in properties)
        scope.sources = {source.reference: source for source in added} | self.sources
        return scope

    def _get_source(self, reference: Reference) -> ValueSource:
        if reference in self.sources:
            return self.sources[reference]
        name = expressions.format_reference(reference)
        message = _("There is no “%(name)s”.", name=name)
        self._suggestions += 1
        if self._suggestions <= MAX_SUGGESTIONS:
            known = [expressions.format_reference(each) for each in self.sources]
            close = [each for each in known if each.endswith(f".{name}")] or get_close_matches(name, known, 1, 0.85)
            if close:
                message += " " + _("Did you mean %(name)s?", name=close[0])
        raise ExpressionError(message)

    def _list_sources(self) -> Iterator[ValueSource]:
        for control, _path, _ancestors, repeat in self.definition.outline:
            reference = ("controls", control.name)
            if isinstance(control, ValueControl):
                yield ValueSource(reference, label_of(control), control.value_type, repeat)
                for key, part in control.parts.items() if isinstance(control, Input) else ():
                    label = f"{label_of(control)}: {label_of(part)}"
                    yield ValueSource((*reference, key), label, part.value_type, repeat)
            elif isinstance(control, Chat):
                for name, label in PROPERTIES.items():
                    yield ValueSource((*reference, name), f"{label_of(control)}: {_(label)}", "string")
        for variable in self.definition.variables:
            yield ValueSource(("variables", variable.name), variable.name, variable.type)
        for key, stored in self._globals.items():
            yield ValueSource(("globals", key), key, stored.type)
        yield ValueSource(("user", "name"), _("User’s name"), "string")
        yield ValueSource(("user", "id"), _("User’s id"), "string")
