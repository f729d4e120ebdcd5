"""The controls that hold others, and the registry of every kind."""

from collections.abc import Iterator
from typing import Annotated, Literal, TypeAlias, get_args

from msgspec import Meta

from formside.forms.controls import chat, chosen, static, typed
from formside.forms.controls.base import Control
from formside.forms.settings import Setting, ShortText, text
from formside.i18n import N_, _
from formside.problems import Fault

MAX_ROWS = 500

_RowCount = Annotated[int, Meta(ge=0, le=MAX_ROWS)]


class Container(Control, frozen=True, kw_only=True):
    group = N_("Layout")

    controls: "tuple[AnyControl, ...]" = ()


class Page(Container, frozen=True, kw_only=True, tag="page"):
    caption, icon = N_("Page"), "file"

    label: Annotated[ShortText, text(N_("Title"))] = ""


class Section(Container, frozen=True, kw_only=True, tag="section"):
    caption, icon = N_("Section"), "square"

    label: Annotated[ShortText, text(N_("Title"))] = ""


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

    label: Annotated[ShortText, text(N_("Label"))] = ""
    min_rows: Annotated[_RowCount, Setting(N_("Minimum rows"), "number")] = 0
    max_rows: Annotated[_RowCount, Setting(N_("Maximum rows"), "number")] = MAX_ROWS

    def design_faults(self) -> Iterator[Fault]:
        if self.min_rows > self.max_rows:
            yield Fault("maxRows", _("The maximum is below the minimum."))


# In the order of the palette, within each group.
AnyControl: TypeAlias = (
    chat.Chat
    | typed.Text
    | typed.LongTextBox
    | typed.Number
    | typed.Date
    | chosen.Checkbox
    | chosen.Dropdown
    | chosen.Radio
    | chosen.Checklist
    | chosen.Capture
    | chosen.Signature
    | Page
    | Section
    | Columns
    | Repeat
    | static.Content
    | static.Button
)

KINDS: dict[str, type[AnyControl]] = {kind.__struct_config__.tag: kind for kind in get_args(AnyControl)}
