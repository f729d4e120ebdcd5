"""How a chat's window looks. The widget picks black or white text for each colour, whichever reads better."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from formside.forms.property_schema import Setting, Widget
from formside.i18n import N_
from formside.serialization import JsonStruct

Colour = Annotated[str, Meta(pattern=r"^#[0-9A-Fa-f]{6}\Z", description=N_("Write a colour such as #0f6b6b."))]

_ICONS = {"sparkles": N_("Sparkles"), "message": N_("Speech bubble"), "bot": N_("Robot"), "help": N_("Question mark")}
_SIZES = {"small": N_("Small"), "medium": N_("Medium"), "large": N_("Large")}
_DISPLAYS = {"inline": N_("Inline, where it stands"), "floating": N_("Floating, on every page")}


def _setting(label: str, widget: Widget, **options: Any) -> Setting:
    return Setting(label, widget, tab="style", **options)


class Style(JsonStruct, frozen=True):
    display: Annotated[Literal["inline", "floating"], _setting(N_("Display"), "choice", choices=_DISPLAYS)] = "inline"
    size: Annotated[Literal["small", "medium", "large"], _setting(N_("Size"), "choice", choices=_SIZES)] = "medium"
    icon: Annotated[Literal["sparkles", "message", "bot", "help"], _setting(N_("Icon"), "choice", choices=_ICONS)] = (
        "sparkles"
    )
    header_color: Annotated[Colour | None, _setting(N_("Header colour"), "colour", placeholder="#0f6b6b")] = None
    user_color: Annotated[Colour | None, _setting(N_("Colour of prompts"), "colour", placeholder="#e6f2f1")] = None
    answer_color: Annotated[Colour | None, _setting(N_("Colour of answers"), "colour", placeholder="#ffffff")] = None
