"""What all controls share."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any, ClassVar

from formside.expressions import Type, Value, as_text
from formside.forms import locale_input
from formside.forms.property_schema import Expr, Setting, ShortText, Widget, condition_setting, text_setting
from formside.i18n import N_
from formside.problems import FieldError
from formside.serialization import JsonStruct, Name

# Gives the value of one of the control's own settings, by its attribute.
Resolve = Callable[[str], Any]


class Control(JsonStruct, frozen=True, kw_only=True, tag_field="kind"):
    caption: ClassVar[str]  # in the palette
    icon: ClassVar[str] = "square"  # an id in static/vendor/lucide/icons.svg
    group: ClassVar[str]
    events: ClassVar[tuple[str, ...]] = ()  # on which actions can run

    name: Annotated[Name, Setting(N_("Name"), help=N_("How expressions and exports refer to it."))]
    visible: Annotated[bool | Expr, condition_setting(N_("Visible"))] = True

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @classmethod
    def initial_settings(cls) -> dict[str, Any]:
        """The settings of one that was just added."""
        return {}

    def validate_settings(self) -> Iterator[FieldError]:
        """What is wrong with its settings, beyond their shape and their expressions."""
        yield from ()


class Input(Control, frozen=True, kw_only=True):
    """A control that has a value."""

    group = N_("Input")
    events = ("change",)
    value_type: ClassVar[Type] = "string"

    label: Annotated[ShortText, text_setting(N_("Label"))] = ""
    help: Annotated[ShortText | None, text_setting(N_("Help text"))] = None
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
            applies=lambda control: bool(control.validation or getattr(control, "pattern", None)),
        ),
    ] = None
    personal: Annotated[
        bool, Setting(N_("Personal data"), "switch", tab="rules", help=N_("Masked in the audit log."))
    ] = False

    @property
    def is_calculated(self) -> bool:
        return False

    def parse(self, typed: Sequence[str]) -> Value:
        """The value of what a browser's field holds. Raises `ExpressionError` if it has none."""
        return locale_input.parse(typed[-1].strip() if typed else "", self.value_type)

    def format_input(self, value: Value) -> list[str]:
        """What a browser's field holds for a value."""
        return [locale_input.format_value(value)]

    def display(self, value: Value) -> str:
        """The value, for someone reading a submission."""
        return as_text(value)

    def normalize(self, value: Value, *, computed: bool) -> Value:
        """The value as it is kept."""
        return value

    def validate_value(self, value: Any, resolve: Resolve) -> str | None:
        """Why this value, which is of the right type and not empty, is refused."""
        return None


def default_setting(widget: Widget, **options: Any) -> Setting:
    return Setting(
        N_("Default"), widget, "own", tab="rules", keeps=True, applies=lambda entry: not entry.is_calculated, **options
    )


class EditableInput(Input, frozen=True, kw_only=True):
    """An input whose value can also come from a default, a calculation or an action."""

    value: Annotated[Expr | None, Setting(N_("Calculated value"), "expression", "own", tab="rules")] = None
    default: Annotated[Any, default_setting("expression")] = None  # a kind can give it a type and a widget of its own

    @property
    def is_calculated(self) -> bool:
        return self.value is not None
