"""Controls whose value is ticked or picked."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from msgspec import Meta

from formside.expressions import ListOf, Value, as_text, from_json
from formside.forms.controls.base import EditableInput, Resolve, default_setting
from formside.forms.property_schema import Expr, Setting
from formside.i18n import N_, _
from formside.problems import FieldError
from formside.serialization import JsonStruct, ShortString, Title


class Checkbox(EditableInput, frozen=True, kw_only=True, tag="checkbox"):
    caption, icon, value_type = N_("Checkbox"), "square-check", "boolean"

    default: Annotated[bool | Expr, default_setting("switch")] = False

    def parse(self, typed: Sequence[str]) -> Value:
        return "true" in typed

    def display(self, value: Value) -> str:
        return "" if value is None else _("Yes") if value else _("No")

    def normalize(self, value: Value, *, computed: bool) -> Value:
        return bool(value)


class Option(JsonStruct, frozen=True):
    value: Title
    label: Title


class Choice(EditableInput, frozen=True, kw_only=True):
    options: Annotated[
        tuple[Title | Option, ...],
        Meta(max_length=1000),
        Setting(N_("Options"), "lines", help=N_("One on each line. To store something else: stored = Shown")),
    ] = ()

    @classmethod
    def initial_settings(cls) -> dict[str, Any]:
        return {"options": [_("Option %(number)d", number=number) for number in (1, 2)]}

    @property
    def labels(self) -> dict[str, str]:
        """What is shown for each value."""
        return dict((each, each) if isinstance(each, str) else (each.value, each.label) for each in self.options)

    def validate_settings(self) -> Iterator[FieldError]:
        for value, count in Counter(each if isinstance(each, str) else each.value for each in self.options).items():
            if count > 1:
                yield FieldError("options", _("“%(value)s” is listed twice.", value=value))

    def parse(self, typed: Sequence[str]) -> Value:
        return from_json(typed[-1] if typed else None, "string")

    def display(self, value: Value) -> str:
        chosen = map(as_text, value if isinstance(value, list) else [value])
        return ", ".join(self.labels.get(each, each) for each in chosen)

    def validate_value(self, value: Any, resolve: Resolve) -> str | None:
        chosen = value if isinstance(value, list) else [value]
        return None if set(chosen) <= self.labels.keys() else _("Choose from the listed options.")


class Dropdown(Choice, frozen=True, kw_only=True, tag="dropdown"):
    caption, icon = N_("Dropdown"), "square-chevron-down"

    default: Annotated[ShortString | Expr | None, default_setting("choice")] = None


class Radio(Choice, frozen=True, kw_only=True, tag="radio"):
    caption, icon = N_("Radio"), "circle-dot"

    default: Annotated[ShortString | Expr | None, default_setting("choice")] = None


class Checklist(Choice, frozen=True, kw_only=True, tag="checklist"):
    caption, icon, value_type = N_("Checklist"), "list-checks", ListOf("string")

    default: Annotated[tuple[ShortString, ...] | Expr, default_setting("keys")] = ()

    def parse(self, typed: Sequence[str]) -> Value:
        return from_json([each for each in typed if each], self.value_type)

    def format_input(self, value: Value) -> list[str]:
        return [as_text(each) for each in value] if isinstance(value, list) else []

    def normalize(self, value: Value, *, computed: bool) -> Value:
        return list(dict.fromkeys(filter(None, self.format_input(value)))) or None
