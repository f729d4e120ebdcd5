"""A brand's settings. A workspace and a form hold the same ones, and each may be left out."""

from typing import Annotated, Literal, NamedTuple
from urllib.parse import urlencode

from msgspec import Meta, structs

from formside.forms.branding.palette import DEFAULT_COLOUR, Palette, derive_palette
from formside.forms.controls.style import Colour, Style
from formside.forms.marked_text import MarkedText
from formside.forms.property_schema import Setting
from formside.i18n import N_
from formside.serialization import JsonStruct

NO_LOGO = "none"  # for a form that does without its workspace's
LOGO_PATTERN = "logo_[0-9a-f]{32}"
DEFAULT_RADIUS, MAX_RADIUS = 7, 20
_CARD_RADIUS = 12  # at the default

FontKey = Literal["system", "inter", "manrope", "vollkorn", "roboto-slab"]
LogoId = Annotated[str, Meta(pattern=rf"^({LOGO_PATTERN}|{NO_LOGO})$(?!\n)", description=N_("Upload a picture."))]
Radius = Annotated[int, Meta(ge=0, le=MAX_RADIUS)]
Footer = Annotated[str, Meta(max_length=2000)]


class Font(NamedTuple):
    family: str
    fallback: str  # in CSS


# Each has two files in widget/fonts, and the same two for the PDF in submissions/fonts/brand.
FONTS = {
    "inter": Font("Inter", "system-ui, sans-serif"),
    "manrope": Font("Manrope", "system-ui, sans-serif"),
    "vollkorn": Font("Vollkorn", "Georgia, serif"),
    "roboto-slab": Font("Roboto Slab", "Georgia, serif"),
}
FONT_CHOICES = {"": N_("Default"), "system": N_("The device’s own")} | {key: each.family for key, each in FONTS.items()}
FOOTER_HELP = N_("One item on each line. Write a link as [Privacy](https://example.com/privacy).")


class Brand(JsonStruct, frozen=True):
    logo: Annotated[LogoId | None, Setting(N_("Logo"), "logo")] = None
    color: Annotated[Colour | None, Setting(N_("Colour"), "colour", placeholder=DEFAULT_COLOUR)] = None
    font: Annotated[FontKey | None, Setting(N_("Font"), "choice", choices=FONT_CHOICES)] = None
    radius: Annotated[Radius | None, Setting(N_("Corner radius, in pixels"), "number")] = None
    footer: Annotated[
        Footer | None,
        Setting(
            N_("Footer"),
            "paragraph",
            help=FOOTER_HELP,
            switch=N_("Its own footer"),
            starts_as=N_("Contact us"),
            translated=True,
        ),
    ] = None

    def with_defaults(self, base: "Brand") -> "Brand":
        """Give this brand, with the settings that it leaves out taken from another."""
        return structs.replace(base, **{name: each for name, each in structs.asdict(self).items() if each is not None})

    @property
    def is_set(self) -> bool:
        return self != Brand()

    @property
    def logo_id(self) -> str | None:
        return None if self.logo == NO_LOGO else self.logo

    @property
    def logo_path(self) -> str | None:
        return self.logo_id and f"/brand/logos/{self.logo_id}"

    @property
    def stylesheet_path(self) -> str:
        """The address of its tokens, which holds all that they depend on."""
        given = {"color": self.color, "font": self.font, "radius": self.radius}
        return "/brand/tokens.css?" + urlencode({name: each for name, each in given.items() if each is not None})

    @property
    def palette(self) -> Palette:
        return derive_palette(self.color or DEFAULT_COLOUR)

    @property
    def shipped_font(self) -> Font | None:
        return FONTS.get(self.font or "")

    @property
    def control_radius(self) -> int:
        return DEFAULT_RADIUS if self.radius is None else self.radius

    @property
    def card_radius(self) -> int:
        return round(self.control_radius * _CARD_RADIUS / DEFAULT_RADIUS)

    @property
    def footer_items(self) -> list[MarkedText]:
        return [MarkedText(line.strip(), (), "links") for line in (self.footer or "").splitlines() if line.strip()]

    def colour_chat(self, style: Style) -> Style:
        """Give a chat's style, with this brand's colours where it has none of its own."""
        if not self.color:
            return style
        header, user = style.header_color or self.palette.fill, style.user_color or self.palette.tint
        return structs.replace(style, header_color=header, user_color=user)
