"""Controls that have no value."""

from typing import Annotated, Any

from formside.forms import property_schema
from formside.forms.controls.base import Control
from formside.forms.property_schema import LongText, ShortText
from formside.i18n import N_, _


class Content(Control, frozen=True, kw_only=True, tag="content"):
    caption, icon, group = N_("Content"), "heading", N_("Other")

    text: Annotated[
        LongText,
        property_schema.text_setting(N_("Text"), "paragraph", help=N_("Markdown, such as **bold** and [links](…).")),
    ] = ""

    @classmethod
    def initial_settings(cls) -> dict[str, Any]:
        return {"text": _("Write something here.")}


class Button(Control, frozen=True, kw_only=True, tag="button"):
    caption, icon, group = N_("Button"), "mouse-pointer-click", N_("Other")
    events = ("click",)
    fits_in_repeat = False

    label: Annotated[ShortText, property_schema.text_setting(N_("Label"))] = ""
