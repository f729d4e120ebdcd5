"""The blocks that every palette has. They are built in the designer's language."""

from collections.abc import Callable
from typing import Any, NamedTuple

from formside import serialization
from formside.forms.controls.tree import Section
from formside.i18n import N_, _


class ReadyBlock(NamedTuple):
    title: str
    icon: str
    list_controls: Callable[[], list[dict[str, Any]]]


def build_ready_block(key: str) -> Section:
    block = READY_BLOCKS[key]
    section = {"kind": "section", "name": key, "label": _(block.title), "controls": block.list_controls()}
    return serialization.parse(section, Section)


def _text(name: str, label: str, autocomplete: str | None, **settings: object) -> dict[str, Any]:
    defaults = {"kind": "text", "required": True, "personal": True}
    return defaults | {"name": name, "label": label, "autocomplete": autocomplete, **settings}


def _list_name_controls() -> list[dict[str, Any]]:
    names = [_text("firstName", _("First name"), "given-name"), _text("lastName", _("Last name"), "family-name")]
    return [{"kind": "columns", "name": "nameColumns", "controls": names}]


def _list_address_controls() -> list[dict[str, Any]]:
    place = [
        _text("town", _("Town or city"), "address-level2"),
        _text("postcode", _("Postcode"), "postal-code", required=False),  # not every country has them
    ]
    country = {"kind": "dropdown", "optionsFrom": {"kind": "countries"}, "searchable": True, "personal": False}
    return [
        _text("addressLine1", _("Address line 1"), "address-line1"),
        _text("addressLine2", _("Address line 2"), "address-line2", required=False),
        {"kind": "columns", "name": "addressColumns", "controls": place},
        _text("country", _("Country"), "country-name", **country),
    ]


def _list_bank_controls() -> list[dict[str, Any]]:
    bic = {
        "pattern": "[A-Za-z]{6}[A-Za-z0-9]{2}([A-Za-z0-9]{3})?",
        "validationMessage": _("Enter 8 or 11 letters and digits, such as BUKBGB22."),
    }
    return [
        _text("accountHolder", _("Name on the account"), "name"),
        _text("iban", _("IBAN"), None, format="iban", help=_("You can find it on a bank statement.")),
        _text("bic", _("BIC or SWIFT code"), None, required=False, personal=False, **bic),
    ]


READY_BLOCKS = {
    "fullName": ReadyBlock(N_("Name"), "user", _list_name_controls),
    "address": ReadyBlock(N_("Address"), "pin", _list_address_controls),
    "bankDetails": ReadyBlock(N_("Bank details"), "hash", _list_bank_controls),
}
