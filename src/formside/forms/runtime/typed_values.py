"""Parses what a user has typed into a form."""

from collections.abc import Mapping, Sequence
from operator import eq
from typing import Any

from formside import i18n
from formside.expressions import ExpressionError
from formside.forms.controls import Input
from formside.forms.design.definition import Definition
from formside.forms.runtime.changes import list_changed_keys


class TypedValues:
    """The values of typed texts. A text that stands for no value gives an `ExpressionError` in its place.

    Only the texts that differ from `earlier` are parsed, so every other value stays the very same object.
    """

    def __init__(
        self, definition: Definition, typed: Mapping[str, Sequence[str]], earlier: "TypedValues | None" = None
    ) -> None:
        self._definition = definition
        self._languages = i18n.get_languages_in_use()
        if earlier and (earlier._definition is not definition or earlier._languages != self._languages):
            earlier = None
        self._texts = dict(typed)
        self.controls: dict[str, Any] = dict(earlier.controls) if earlier else {}
        self._rows: dict[tuple[str, str], dict[str, Any]] = dict(earlier._rows) if earlier else {}
        changed = list_changed_keys(earlier._texts if earlier else {}, self._texts, eq)
        for repeat in set(filter(None, map(self._parse_field, changed))):
            self.controls[repeat] = [self.get_row(repeat, row_id) for row_id in typed[repeat]]

    def get_row(self, repeat: str, row_id: str) -> dict[str, Any]:
        return self._rows.get((repeat, row_id), {})

    def _parse_field(self, field: str) -> str | None:
        """Bring one field's value up to date, and give the name of the repeat that this changes, if any."""
        name, _at, row_id = field.partition("@")
        if not (placed := self._definition.placed.get(name)) or bool(placed.repeat) != bool(row_id):
            return None  # a draft has changed under its preview
        if not isinstance(placed.control, Input):
            return name if name in self._definition.repeats else None
        values = self.controls
        if placed.repeat:
            values = self._rows[placed.repeat, row_id] = dict(self.get_row(placed.repeat, row_id))
        if field not in self._texts:
            del values[name]
            return placed.repeat
        try:
            values[name] = placed.control.parse(self._texts[field])
        except ExpressionError as error:
            values[name] = error.with_traceback(None)
        return placed.repeat


def blank_out_errors(given: Any) -> Any:
    """Copy parsed values, with None for each text that stands for no value."""
    match given:
        case ExpressionError():
            return None
        case dict():
            return {name: blank_out_errors(value) for name, value in given.items()}
        case list():
            return [blank_out_errors(value) for value in given]
    return given
