"""Controls that have no value."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta

from formside.documents.store import ID_PATTERN
from formside.forms import property_schema
from formside.forms.controls.base import MORE, Control
from formside.forms.property_schema import LongText, Setting, ShortText
from formside.i18n import N_, _
from formside.problems import FieldError

_TONES = {"info": N_("Information"), "success": N_("Success"), "warning": N_("Warning"), "danger": N_("Danger")}
_TONE_ICONS = {"info": "info", "success": "circle-check", "warning": "triangle-alert", "danger": "circle-alert"}
_SIZES = {"small": N_("Small"), "medium": N_("Medium"), "full": N_("Full width")}

_DocumentId = Annotated[str, Meta(pattern=rf"^{ID_PATTERN.pattern}$(?!\n)", description=N_("Upload a picture."))]


class Content(Control, frozen=True, kw_only=True, tag="content"):
    caption, icon, group = N_("Content"), "heading", N_("Other")
    keywords = N_("heading, paragraph")

    text: Annotated[
        LongText,
        property_schema.text_setting(N_("Text"), "paragraph", help=N_("Markdown, such as **bold** and [links](…).")),
    ] = ""

    @classmethod
    def initial_settings(cls) -> dict[str, Any]:
        return {"text": _("Write something here.")}


class Callout(Content, frozen=True, kw_only=True, tag="callout"):
    caption, icon, group = N_("Callout"), "info", MORE

    title: Annotated[ShortText | None, property_schema.text_setting(N_("Title"))] = None
    tone: Annotated[Literal["info", "success", "warning", "danger"], Setting(N_("Tone"), "choice", choices=_TONES)] = (
        "info"
    )

    @property
    def tone_name(self) -> str:
        return _(_TONES[self.tone])

    @property
    def tone_icon(self) -> str:
        return _TONE_ICONS[self.tone]


class Image(Control, frozen=True, kw_only=True, tag="image"):
    caption, icon, group = N_("Image"), "image", MORE
    script = "image.js"

    document: Annotated[_DocumentId | None, Setting(N_("Picture"), "document")] = None
    alt: Annotated[
        ShortText,
        property_schema.text_setting(
            N_("Alternative text"),
            help=N_("What the picture tells, for people who cannot see it. Leave it empty only for a decoration."),
        ),
    ] = ""
    size: Annotated[Literal["small", "medium", "full"], Setting(N_("Size"), "choice", choices=_SIZES)] = "full"

    def find_unfinished(self) -> Iterator[FieldError]:
        if not self.document:
            yield FieldError("document", _("Upload a picture."))


class Button(Control, frozen=True, kw_only=True, tag="button"):
    caption, icon, group = N_("Button"), "mouse-pointer-click", N_("Other")
    events = ("click",)
    fits_in_repeat = False

    label: Annotated[ShortText, property_schema.text_setting(N_("Label"))] = ""
