"""The controls that hold others, and the registry of every kind."""

from collections.abc import Iterator
from typing import Annotated, Literal, TypeAlias, get_args

from msgspec import Meta

from formside.forms.controls import chat, choices, inputs, static, uploads
from formside.forms.controls.base import Control
from formside.forms.property_schema import Setting, ShortText, text_setting
from formside.i18n import N_, _
from formside.problems import FieldError

MAX_ROWS = 500

_RowCount = Annotated[int, Meta(ge=0, le=MAX_ROWS)]


class Container(Control, frozen=True, kw_only=True):
    group = N_("Layout")

    controls: "tuple[AnyControl, ...]" = ()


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
    events = ("change",)

    label: Annotated[ShortText, text_setting(N_("Label"))] = ""
    min_rows: Annotated[_RowCount, Setting(N_("Minimum rows"), "number")] = 0
    max_rows: Annotated[_RowCount, Setting(N_("Maximum rows"), "number")] = MAX_ROWS

    def validate_settings(self) -> Iterator[FieldError]:
        if self.min_rows > self.max_rows:
            yield FieldError("maxRows", _("The maximum is below the minimum."))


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
)

KINDS: dict[str, type[AnyControl]] = {kind.__struct_config__.tag: kind for kind in get_args(AnyControl)}
