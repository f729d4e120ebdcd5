"""Controls whose value is ticked or picked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, NamedTuple, Self

from msgspec import Meta, structs

from formside.expressions import ExpressionError, ListOf, Value, as_text, from_json
from formside.forms.controls import standard_lists
from formside.forms.controls.autofill import Autofill
from formside.forms.controls.base import Claim, EditableInput, Resolve, ResultKind, Schema, default_setting
from formside.forms.controls.options import SOURCES, Option, OptionIndex, OptionSource, validate_options
from formside.forms.free_text.booleans import find_booleans
from formside.forms.free_text.wording import normalize_for_matching
from formside.forms.property_schema import Expr, Setting, ShortText, text_setting
from formside.i18n import ENGLISH, N_, _, current_locale
from formside.problems import FieldError
from formside.serialization import ShortString, Title

MAX_OTHER_LENGTH = 500
# What a page posts for the option "Other", and before the text of each kind of box.
OTHER, OTHER_BOX, SEARCH_BOX = "__other__", "__other_box__", "__search_box__"

_MAX_SHOWN_TO_MODEL = 100  # options from outside the form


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


class ChoiceEntry(NamedTuple):
    """What the fields of a choice hold."""

    picked: list[str]
    is_other: bool = False
    text: str = ""  # in the box under "Other", or in that of a search
    is_search: bool = False

    @classmethod
    def read(cls, typed: Sequence[str]) -> Self:
        """Read the posted texts. A box's text comes last, after a hidden field that says which box it is."""
        box = typed[-2] if len(typed) > 1 and typed[-2] in (OTHER_BOX, SEARCH_BOX) else None
        ticked = typed[:-2] if box else typed
        picked = [each for each in ticked if each and each != OTHER]
        return cls(picked, OTHER in ticked, typed[-1] if box else "", box == SEARCH_BOX)


class Choice(EditableInput, frozen=True, kw_only=True, dict=True):
    """A control with options. Those of a list or a collection are put into `options` when the form is evaluated."""

    options_from: Annotated[
        OptionSource | None, Setting(N_("Options come from"), "part", choices=SOURCES, part=OptionSource)
    ] = None
    options: Annotated[
        tuple[Title | Option, ...],
        Meta(max_length=1000),
        Setting(
            N_("Options"),
            "options",
            help=N_("One on each line. To store something else, or to describe it: stored = Shown | Description"),
            keeps=True,
            applies=lambda choice: not choice.options_from,
        ),
    ] = ()
    other: Annotated[
        ShortText | None,
        text_setting(N_("Its label"), switch=N_("“Other, please specify”"), starts_as=N_("Other")),
    ] = None
    depends_on: Annotated[
        Expr | None,
        Setting(
            N_("Options depend on"),
            "expression",
            "any",
            tab="rules",
            help=N_("Pick another answer. Among the options, a line such as [fruit] heads those for that answer."),
        ),
    ] = None

    @classmethod
    def initial_settings(cls) -> dict[str, Any]:
        return {"options": [_("Option %(number)d", number=number) for number in (1, 2)]}

    @property
    def stored_source(self) -> OptionSource | None:
        """The list or the collection that it takes its options from."""
        source = self.options_from
        if source and source.kind == "list":
            return OptionSource("list", source.key)  # without a collection's settings
        return source if source and source.is_stored else None

    @property
    def index(self) -> OptionIndex:
        """All its options."""
        kind = self._standard_kind
        return standard_lists.list_standard_options(kind, current_locale.get()) if kind else self._own_index

    @property
    def labels(self) -> dict[str, str]:
        """The label of each option, by its value."""
        return self.index.labels

    def list_offered(self, resolve: Resolve) -> OptionIndex:
        """List the options that go with the form's other answers."""
        return self.index.narrow_to(resolve("depends_on")) if self.depends_on else self.index

    def with_options(self, loaded: Mapping[OptionSource, tuple[str | Option, ...]]) -> Self:
        """Give the control with the options of its list or collection."""
        options = loaded.get(self.stored_source, ()) if self.stored_source else self.options
        return self if options is self.options else structs.replace(self, options=options)

    def with_labels(self, labels: Mapping[str, str]) -> Self:
        if not self.stored_source:
            return self
        return structs.replace(self, options=tuple(Option(value, label) for value, label in labels.items()))

    def list_labels_to_keep(self, value: Value) -> dict[str, str]:
        chosen = _as_list(value) if self.stored_source else []
        return {each: self.labels[each] for each in chosen if each in self.labels}

    def list_other_spellings(self, value: Value) -> list[str]:
        return [self.display(value)] if self.options_from else []

    def validate_settings(self) -> Iterator[FieldError]:
        return (FieldError("options", message) for message in validate_options(self.options))

    def parse(self, typed: Sequence[str]) -> Value:
        return from_json(next(reversed(self._read_chosen(typed)), None), "string")

    def format_input(self, value: Value) -> list[str]:
        chosen = [as_text(each) for each in _as_list(value) if each is not None]
        if self.other is None or len(unlisted := self._list_unlisted(chosen)) != 1:
            return chosen
        return [*(each for each in chosen if each in self.labels), OTHER, OTHER_BOX, *unlisted]

    def display(self, value: Value) -> str:
        return ", ".join(self.get_label(as_text(each)) for each in _as_list(value))

    def get_label(self, value: str) -> str:
        if kind := self._standard_kind:
            return standard_lists.find_standard_name(kind, value, current_locale.get())
        return self.labels.get(value, value)

    def is_listed(self, value: Value) -> bool:
        return not self._list_unlisted(_as_list(value))

    @property
    def result_kind(self) -> ResultKind:
        return "options"

    @property
    def result_options(self) -> dict[str, str]:
        return self.labels

    def validate_value(self, value: Any, resolve: Resolve) -> str | None:
        unlisted = self._list_unlisted(chosen := _as_list(value))
        if len(unlisted) > (self.other is not None):
            return _("Choose from the listed options.")
        if unlisted and not (unlisted[0].strip() and len(unlisted[0]) <= MAX_OTHER_LENGTH):
            return _("Enter your own answer, in up to %(limit)d characters.", limit=MAX_OTHER_LENGTH)
        offered = self.list_offered(resolve).labels
        if unfit := [each for each in chosen if each in self.labels and each not in offered]:
            return _("“%(option)s” does not go with your other answers. Choose again.", option=self.labels[unfit[0]])
        return None

    def value_setting(self, setting: Setting) -> Setting:
        if not self.labels:
            return super().value_setting(setting)
        return replace(setting, widget="choice", choices={"": ""} | self.labels)

    def describe_for_model(self, value: Value) -> str:
        return self.display(value) if self.options_from else as_text(value)

    @property
    def proposal_schema(self) -> Schema:
        is_open = self.other is not None or self._is_too_long_to_list or not self.labels
        return {"type": "string"} if is_open else {"type": "string", "enum": list(self.labels)}

    @property
    def proposal_hints(self) -> list[str]:
        listed = (_describe_option(each) for each in self.index.options)
        hint = "by its full name, or its code" if self._is_too_long_to_list else f"options: {', '.join(listed)}"
        return [hint] if self.other is None else [hint, "if none fits, a few words of your own"]

    def parse_proposal(self, raw: object) -> Value:
        """Read the options that a model named, by their values or by their labels."""
        chosen = [self._find_named(str(each)) for each in _as_list(raw)]
        is_single = self.value_type == "string" and len(chosen) == 1
        return self.normalize(from_json(chosen[0] if is_single else chosen, self.value_type), computed=False)

    def list_claims(self, value: Value) -> list[Claim]:
        kind = self._standard_kind
        return [
            (each, self.get_label(each), *([standard_lists.find_standard_name(kind, each, ENGLISH)] if kind else []))
            for each in _as_list(value)
        ]

    @cached_property
    def _own_index(self) -> OptionIndex:
        return OptionIndex(self.options)

    @property
    def _standard_kind(self) -> str | None:
        return self.options_from.kind if self.options_from and not self.options_from.is_stored else None

    @property
    def _is_too_long_to_list(self) -> bool:
        return bool(self.options_from) and len(self.labels) > _MAX_SHOWN_TO_MODEL

    def _list_unlisted(self, chosen: Sequence[str]) -> list[str]:
        return [each for each in chosen if each not in self.labels]

    def _read_chosen(self, typed: Sequence[str]) -> list[str]:
        picked, is_other, text, is_search = ChoiceEntry.read(typed)
        if self.other is not None and not self.is_listed(list(picked)):  # its code must not pass for the user's words
            raise ExpressionError(_("Choose from the listed options."))
        if is_other and not text.strip():
            raise ExpressionError(_("Enter your own answer, in up to %(limit)d characters.", limit=MAX_OTHER_LENGTH))
        if is_other or (is_search and text.strip() and not picked):
            return [*picked, self.index.find_by_label(text) or text.strip()]
        return picked

    def _find_named(self, text: str) -> str:
        if text in self.labels:
            return text
        wording = normalize_for_matching(text)
        by_value = (value for value in self.labels if normalize_for_matching(value) == wording)
        kind = self._standard_kind
        in_english = standard_lists.list_standard_options(kind, ENGLISH).find_by_label(text) if kind else None
        return next(by_value, None) or self.index.find_by_label(text) or in_english or text.strip()


class Dropdown(Choice, frozen=True, kw_only=True, tag="dropdown"):
    caption, icon = N_("Dropdown"), "square-chevron-down"
    keywords = N_("select, list, country")

    searchable: Annotated[
        bool, Setting(N_("Searchable"), "switch", help=N_("Typing narrows the list. For long lists."))
    ] = False
    default: Annotated[ShortString | Expr | None, default_setting("choice")] = None
    autocomplete: Autofill = None


class Radio(Choice, frozen=True, kw_only=True, tag="radio"):
    caption, icon = N_("Radio"), "circle-dot"

    default: Annotated[ShortString | Expr | None, default_setting("choice")] = None


class Checklist(Choice, frozen=True, kw_only=True, tag="checklist"):
    caption, icon, value_type = N_("Checklist"), "list-checks", ListOf("string")

    default: Annotated[tuple[ShortString, ...] | Expr, default_setting("keys")] = ()

    def parse(self, typed: Sequence[str]) -> Value:
        return from_json(self._read_chosen(typed), self.value_type)

    def normalize(self, value: Value, *, computed: bool) -> Value:
        chosen = map(as_text, value) if isinstance(value, list) else ()
        return list(dict.fromkeys(filter(None, chosen))) or None

    def value_setting(self, setting: Setting) -> Setting:
        return replace(setting, widget="keys", choices=self.labels)

    @property
    def proposal_schema(self) -> Schema:
        return {"type": "array", "items": super().proposal_schema}


def without_markers(typed: Sequence[str]) -> list[str]:
    """Leave only what the user picked or wrote among the texts of a field."""
    return [each for each in typed if each not in ("", OTHER, OTHER_BOX, SEARCH_BOX)]


def _describe_option(option: Option) -> str:
    named = option.value if option.value == option.label else f"{option.value} = {option.label}"
    return f"{named} ({option.description})" if option.description else named


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]
