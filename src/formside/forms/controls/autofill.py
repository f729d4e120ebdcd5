"""What a field tells the browser about its purpose, so that the browser can offer the user's own details."""

from typing import TYPE_CHECKING, Annotated, Literal

from formside.forms.property_schema import Setting
from formside.i18n import N_

# By HTML's own names for them.
PURPOSES = {
    "name": N_("Full name"),
    "honorific-prefix": N_("Title before a name"),
    "given-name": N_("First name"),
    "additional-name": N_("Middle name"),
    "family-name": N_("Last name"),
    "email": N_("E-mail"),
    "tel": N_("Phone"),
    "tel-national": N_("Phone, without the country code"),
    "url": N_("Web address"),
    "bday": N_("Date of birth"),
    "sex": N_("Gender"),
    "organization": N_("Organisation"),
    "organization-title": N_("Job title"),
    "street-address": N_("Street address"),
    "address-line1": N_("Address line 1"),
    "address-line2": N_("Address line 2"),
    "address-line3": N_("Address line 3"),
    "address-level2": N_("Town or city"),
    "address-level1": N_("County, state or region"),
    "postal-code": N_("Postcode"),
    "country-name": N_("Country"),
    "country": N_("Country code"),
    "language": N_("Language"),
    "username": N_("User name"),
    "off": N_("Switched off"),
}

if TYPE_CHECKING:
    Purpose = str
else:
    Purpose = Literal[*PURPOSES]

Autofill = Annotated[
    Purpose | None,
    Setting(
        N_("Autofill"),
        "choice",
        choices={"": N_("Not set")} | PURPOSES,
        help=N_("Lets the browser offer the user’s own details."),
        tab="rules",
    ),
]
