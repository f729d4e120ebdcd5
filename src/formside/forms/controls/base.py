"""The base classes of controls. Each trait is a method or a class variable here, which a kind overrides."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, time
from decimal import Decimal
from typing import Annotated, Any, ClassVar, Literal, Self, TypeAlias

from msgspec import Meta

from formside.expressions import Type, Value, as_text, from_json
from formside.forms import locale_input
from formside.forms.property_schema import (
    OPTIONAL_WIDGET_BY_TYPE,
    Expr,
    LongText,
    Setting,
    ShortText,
    Widget,
    condition_setting,
    text_setting,
)
from formside.i18n import N_, _
from formside.problems import FieldError
from formside.serialization import JsonStruct, Name, Title

# Gives the value of one of the control's own settings, by its attribute.
Resolve = Callable[[str], Any]
Schema: TypeAlias = dict[str, Any]  # JSON Schema
# What a quote must hold to bear out a proposed value: one of several wordings, or a value of another type.
Claim: TypeAlias = tuple[str, ...] | Decimal | date | time | bool
# How a control's answers are filtered, sorted and summarized.
ResultKind: TypeAlias = Literal["options", "number", "date", "text", "files"]
CellValue: TypeAlias = str | Decimal | bool | date | time | None  # in a workbook

MAX_OTHER_NAMES = 20
MORE = N_("More")  # the group of the palette that starts folded
HALF_TYPED = "incomplete"  # what a page sends for a date or a time with a part missing
_RESULT_KIND_BY_TYPE: dict[Type, ResultKind] = {"number": "number", "date": "date", "boolean": "options"}
_AUDIENCES = {"everyone": N_("The submitter and reviewers"), "reviewers": N_("Reviewers only")}
_ABOUT_LINKS = N_("This and the label can hold links: [words](https://…)")
_LONGEST_PHRASE = 100  # characters of a proposed text in which a value is looked for


class Control(JsonStruct, frozen=True, kw_only=True, dict=True, tag_field="kind"):
    caption: ClassVar[str]  # in the palette
    keywords: ClassVar[str] = ""  # further words by which the palette's search finds it
    icon: ClassVar[str] = "square"  # an id in static/vendor/lucide/icons.svg
    group: ClassVar[str]
    events: ClassVar[tuple[str, ...]] = ()  # on which actions can run
    fits_in_repeat: ClassVar[bool] = True
    holds_documents: ClassVar[bool] = False
    is_default_source: ClassVar[bool] = False  # a chat that needs a document takes the form's only such control
    script: ClassVar[str | None] = None  # in static/js/published-form. Only a form that has this kind loads it

    name: Annotated[Name, Setting(N_("Name"), help=N_("How expressions and exports refer to it."))]
    visible: Annotated[bool | Expr, condition_setting(N_("Visible"))] = True
    audience: Annotated[
        Literal["everyone", "reviewers"],
        Setting(N_("Shown to"), "choice", tab="rules", choices=_AUDIENCES),
    ] = "everyone"

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @classmethod
    def initial_settings(cls) -> dict[str, Any]:
        """Give the settings that a newly added control starts with."""
        return {}

    def validate_settings(self) -> Iterator[FieldError]:
        """Find what is wrong with its settings, beyond their shape and their expressions."""
        yield from ()

    def find_unfinished(self) -> Iterator[FieldError]:
        """Find the settings that a draft may lack, but a published form may not."""
        yield from ()

    def value_setting(self, setting: Setting) -> Setting | None:
        """Give `setting` the widget in which a designer enters a value for this control, if there is one."""
        return None


class Input(Control, frozen=True, kw_only=True):
    """A control that has a value."""

    group = N_("Input")
    events = ("change",)
    value_type: ClassVar[Type] = "string"
    is_typed_in_locale: ClassVar[bool] = False  # what was typed is rewritten when the user changes language

    label: Annotated[ShortText, text_setting(N_("Label"), marks="links")] = ""
    help: Annotated[ShortText | None, text_setting(N_("Help text"), marks="links", help=_ABOUT_LINKS)] = None
    more_help: Annotated[
        LongText | None,
        text_setting(N_("Text that folds out"), "paragraph", marks="markdown", switch=N_("Help that folds out")),
    ] = None
    more_help_title: Annotated[
        ShortText | None,
        text_setting(
            N_("Words that open it"),
            placeholder=N_("More about this question"),
            keeps=True,
            applies=lambda control: control.more_help is not None,
        ),
    ] = None
    required: Annotated[bool | Expr, condition_setting(N_("Required"), tab="settings")] = False
    read_only: Annotated[bool | Expr, condition_setting(N_("Read-only"), help=N_("It then holds its default."))] = False
    validation: Annotated[
        Expr | None,
        Setting(N_("Valid when"), "expression", "boolean", tab="rules", help=N_("Checked once there is a value.")),
    ] = None
    validation_message: Annotated[
        ShortText | None,
        text_setting(
            N_("Message when not valid"),
            tab="rules",
            keeps=True,
            applies=lambda control: bool(
                control.validation or getattr(control, "pattern", None) or getattr(control, "number_type", None)
            ),
        ),
    ] = None
    personal: Annotated[
        bool, Setting(N_("Personal data"), "switch", tab="rules", help=N_("Masked in the audit log."))
    ] = False

    @property
    def is_calculated(self) -> bool:
        return False

    @property
    def is_fillable(self) -> bool:
        """Whether the Copilot can be allowed to fill it."""
        return False

    @property
    def is_rewritten_when_left(self) -> bool:
        """Whether what was typed gives way to the value as it will be stored, once the user leaves the field."""
        return False

    @property
    def parts(self) -> "Mapping[str, EditableInput]":
        """The questions that it is made of, by their keys in its value. An expression can read each of them."""
        return {}

    def parse(self, typed: Sequence[str]) -> Value:
        """Read the texts that a browser posted. Raises `ExpressionError` if they stand for no value."""
        return locale_input.parse(typed[-1].strip() if typed else "", self.value_type)

    def format_input(self, value: Value) -> list[str]:
        """Write a value as the texts of a browser's field."""
        return [locale_input.format_value(value)]

    def display(self, value: Value) -> str:
        """Write a value for someone who reads a submission."""
        return as_text(value)

    def normalize(self, value: Value, *, computed: bool) -> Value:
        """Bring a value into the form in which it is stored."""
        return value

    def validate_value(self, value: Any, resolve: Resolve) -> str | None:
        """Say why a value is refused. It is of the right type, and not empty."""
        return None

    def describe_missing(self, value: Value) -> str | None:
        """Say what a value that is not empty still lacks, where the control is required."""
        return None

    def export(self, stored: Any) -> Any:
        """Turn a submission's JSON value into the text or number of a CSV field."""
        return stored

    def to_cell(self, value: Value) -> CellValue:
        """Turn a value into a workbook's cell, whose type follows that of the result."""
        return value if isinstance(value, Decimal | bool | date) else self.display(value)

    @property
    def result_kind(self) -> ResultKind:
        return "files" if self.holds_documents else _RESULT_KIND_BY_TYPE.get(self.value_type, "text")

    @property
    def result_options(self) -> dict[str, str]:
        """The label of each value that a Summary counts, if the `result_kind` is `options`."""
        return {"true": _("Yes"), "false": _("No")} if self.value_type == "boolean" else {}

    def list_result_values(self, value: Value) -> list[Value]:
        """Split an answer into the values that a filter tests and a Summary counts."""
        return value if isinstance(value, list) else [value]

    def list_search_texts(self, value: Value) -> list[str]:
        """List the texts by which a search of the submissions finds this value."""
        return list(dict.fromkeys([as_text(value), self.display(value)]))

    def list_labels_to_keep(self, value: Value) -> dict[str, str]:
        """List the labels that a submission stores beside this value, since they can change outside the form."""
        return {}

    def with_labels(self, labels: Mapping[str, str]) -> Self:
        """Give the control as it displays a submission that kept these labels."""
        return self

    def list_other_spellings(self, value: Value) -> list[str]:
        """List how else a value is written, so that a personal one is masked in that form too."""
        return []

    def list_document_ids(self, value: Value) -> list[str]:
        """List the documents that a value holds. They must be the user's own, and are kept with the submission."""
        return []

    def validate_document(self, type: str) -> str | None:
        """Say why a document of this media type is refused."""
        return None

    def describe_for_model(self, value: Value) -> str:
        """Write a value for a Copilot that may read this control."""
        return as_text(value)

    def value_setting(self, setting: Setting) -> Setting:
        return replace(setting, widget=OPTIONAL_WIDGET_BY_TYPE.get(self.value_type, "line"))


def default_setting(widget: Widget, **options: Any) -> Setting:
    return Setting(
        N_("Default"), widget, "own", tab="rules", keeps=True, applies=lambda entry: not entry.is_calculated, **options
    )


class EditableInput(Input, frozen=True, kw_only=True):
    """An input whose value can also come from a default, a calculation or an action."""

    value: Annotated[Expr | None, Setting(N_("Calculated value"), "expression", "own", tab="rules")] = None
    default: Annotated[Any, default_setting("expression")] = None  # a kind can give it a type and a widget of its own
    prefill: Annotated[
        bool,
        Setting(
            N_("Prefill from the link"),
            "switch",
            help=N_("Takes its first value from ?NAME=value in the form’s link. The user can change it."),
            tab="rules",
            keeps=True,
            applies=lambda control: not control.is_calculated,
        ),
    ] = False
    other_names: Annotated[
        tuple[Title, ...],
        Meta(max_length=MAX_OTHER_NAMES),
        Setting(
            N_("Other names in documents"),
            "lines",
            help=N_("One on each line. Fill from document also looks for these labels."),
            tab="rules",
            keeps=True,
            applies=lambda control: not control.is_calculated,
        ),
    ] = ()

    @property
    def is_calculated(self) -> bool:
        return self.value is not None

    @property
    def is_fillable(self) -> bool:
        return not self.is_calculated

    @property
    def is_settable(self) -> bool:
        """Whether a value that is put into it can ever count."""
        return not self.is_calculated and self.read_only is not True

    @property
    def proposal_schema(self) -> Schema:
        """The JSON Schema of a value that the Copilot proposes."""
        return {"type": self.value_type}

    @property
    def proposal_hints(self) -> list[str]:
        """What the model is told about the value, after the label and the help text."""
        return []

    def parse_proposal(self, raw: object) -> Value:
        """Read a value that a model proposed, which may be as the source wrote it. Raises `ExpressionError`."""
        if isinstance(raw, str) and len(raw) <= _LONGEST_PHRASE and len(found := self.find_values(raw)) == 1:
            raw = found[0]
        elif self.value_type == "string" and type(raw) in (str, int, Decimal):
            raw = str(raw).strip()
        return self.normalize(from_json(raw, self.value_type), computed=False)

    def find_values(self, phrase: str) -> list[Value]:
        """List each value that a phrase, such as "3 May 2019" or "€1,250.50", could stand for."""
        return []

    def list_claims(self, value: Value) -> list[Claim]:
        """List what a quote must hold for a proposed value to count as verified."""
        return [value if isinstance(value, Decimal | date | bool) else (as_text(value),)]


def closed_object(properties: dict[str, Schema]) -> Schema:
    """Build an object's schema with no optional or further properties, as strict providers demand."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def nullable(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}
