"""The controls that hold others, and the registry of every kind."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, TypeAlias, get_args

from msgspec import Meta

from formside.expressions import ListOf, Type, as_text
from formside.forms.controls import chat, choices, grid, inputs, scales, static, times, uploads
from formside.forms.controls.base import Control, EditableInput, Input
from formside.forms.property_schema import Setting, ShortText, text_setting
from formside.i18n import N_, _, ngettext
from formside.problems import FieldError

MAX_ROWS = 500

_RowCount = Annotated[int, Meta(ge=0, le=MAX_ROWS)]


class Container(Control, frozen=True, kw_only=True):
    group = N_("Layout")

    controls: "tuple[AnyControl, ...]" = ()

    @property
    def descendants(self) -> "Iterator[AnyControl]":
        """The controls inside it at any depth, in reading order."""
        for control in self.controls:
            yield control
            if isinstance(control, Container):
                yield from control.descendants


class Page(Container, frozen=True, kw_only=True, tag="page"):
    caption, icon = N_("Page"), "file"

    label: Annotated[ShortText, text_setting(N_("Title"))] = ""


class Section(Container, frozen=True, kw_only=True, tag="section"):
    caption, icon = N_("Section"), "square"

    label: Annotated[ShortText, text_setting(N_("Title"))] = ""


class Columns(Container, frozen=True, kw_only=True, tag="columns"):
    caption, icon = N_("Columns"), "columns-2"

    count: Annotated[
        Literal[2, 3, 4],
        Setting(
            N_("Columns"),
            "choice",
            choices={"2": "2", "3": "3", "4": "4"},
            help=N_("Controls fill them from left to right. On a phone they stack."),
        ),
    ] = 2


class Repeat(Container, frozen=True, kw_only=True, tag="repeat"):
    caption, icon = N_("Repeat"), "rows-3"
    keywords = N_("table, rows")
    events = ("change",)
    fits_in_repeat = False
    value_type: ClassVar[Type] = ListOf("row")
    is_calculated: ClassVar[bool] = False
    is_fillable: ClassVar[bool] = True

    label: Annotated[ShortText, text_setting(N_("Label"))] = ""
    min_rows: Annotated[_RowCount, Setting(N_("Minimum rows"), "number")] = 0
    max_rows: Annotated[_RowCount, Setting(N_("Maximum rows"), "number")] = MAX_ROWS
    add_label: Annotated[ShortText | None, text_setting(N_("Text of its button"), placeholder=N_("Add a row"))] = None

    def validate_settings(self) -> Iterator[FieldError]:
        if self.min_rows > self.max_rows:
            yield FieldError("maxRows", _("The maximum is below the minimum."))

    @property
    def columns(self) -> list[Input]:
        """The inputs of one row."""
        return [each for each in self.descendants if isinstance(each, Input)]

    @property
    def fillable_columns(self) -> list[EditableInput]:
        return [each for each in self.columns if isinstance(each, EditableInput) and each.is_settable]

    def describe_row_limit(self) -> str:
        return ngettext("There can be up to %(num)s row.", "There can be up to %(num)s rows.", self.max_rows)

    def export(self, stored: Any) -> str:
        """Write one line for each row."""
        columns = self.columns
        return "\n".join(as_text({each.name: each.export(row.get(each.name)) for each in columns}) for row in stored)


ValueControl: TypeAlias = Input | Repeat  # what has a value of its own in a submission


# In the order of the palette, within each group.
AnyControl: TypeAlias = (
    chat.Chat
    | inputs.Text
    | inputs.LongTextBox
    | inputs.Number
    | inputs.Date
    | choices.Checkbox
    | choices.Dropdown
    | choices.Radio
    | choices.Checklist
    | uploads.Capture
    | uploads.Signature
    | Page
    | Section
    | Columns
    | Repeat
    | static.Content
    | static.Button
    | times.Time
    | times.DateTime
    | times.Month
    | scales.Rating
    | scales.Scale
    | grid.Grid
    | uploads.Files
    | static.Image
    | static.Callout
)

KINDS: dict[str, type[AnyControl]] = {kind.__struct_config__.tag: kind for kind in get_args(AnyControl)}
