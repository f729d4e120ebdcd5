"""Controls whose value is ticked or picked."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Annotated, Any

from msgspec import Meta

from formside.expressions import ListOf, Value, as_text, from_json
from formside.forms.controls.base import Claim, EditableInput, Resolve, ResultKind, Schema, default_setting
from formside.forms.free_text.booleans import find_booleans
from formside.forms.free_text.wording import normalize_for_matching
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

    def find_values(self, phrase: str) -> list[Value]:
        return [match.is_yes for match in find_booleans(phrase)]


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
        """The label of each option, by its value."""
        return dict((each, each) if isinstance(each, str) else (each.value, each.label) for each in self.options)

    def validate_settings(self) -> Iterator[FieldError]:
        for value, count in Counter(each if isinstance(each, str) else each.value for each in self.options).items():
            if count > 1:
                yield FieldError("options", _("“%(value)s” is listed twice.", value=value))

    def parse(self, typed: Sequence[str]) -> Value:
        return from_json(typed[-1] if typed else None, "string")

    def display(self, value: Value) -> str:
        chosen = map(as_text, _as_list(value))
        return ", ".join(self.labels.get(each, each) for each in chosen)

    @property
    def result_kind(self) -> ResultKind:
        return "options"

    @property
    def result_options(self) -> dict[str, str]:
        return self.labels

    def validate_value(self, value: Any, resolve: Resolve) -> str | None:
        return None if set(_as_list(value)) <= self.labels.keys() else _("Choose from the listed options.")

    def value_setting(self, setting: Setting) -> Setting:
        return replace(setting, widget="choice", choices={"": ""} | self.labels)

    @property
    def proposal_schema(self) -> Schema:
        return {"type": "string", "enum": list(self.labels)}

    @property
    def proposal_hints(self) -> list[str]:
        listed = (value if value == label else f"{value} = {label}" for value, label in self.labels.items())
        return [f"options: {', '.join(listed)}"]

    def parse_proposal(self, raw: object) -> Value:
        """Read the options that a model named, by their values or by their labels."""
        labels = self.labels
        by_wording = {normalize_for_matching(label): value for value, label in labels.items()}
        by_wording |= {normalize_for_matching(value): value for value in labels}
        texts = map(str, _as_list(raw))
        chosen = [text if text in labels else by_wording.get(normalize_for_matching(text), text) for text in texts]
        is_single = self.value_type == "string" and len(chosen) == 1
        return self.normalize(from_json(chosen[0] if is_single else chosen, self.value_type), computed=False)

    def list_claims(self, value: Value) -> list[Claim]:
        return [(each, self.labels[each]) for each in _as_list(value)]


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

    def value_setting(self, setting: Setting) -> Setting:
        return replace(setting, widget="keys", choices=self.labels)

    @property
    def proposal_schema(self) -> Schema:
        return {"type": "array", "items": super().proposal_schema}


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]
