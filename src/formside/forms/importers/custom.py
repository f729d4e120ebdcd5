"""Guesses the kind of control for a custom input component, from the last word of its type's name."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from formside.forms.controls import KINDS
from formside.forms.importers.options import SourceOption, write_options
from formside.forms.importers.report import Report, quote
from formside.forms.importers.sketch import Guess, Sketch, Wording
from formside.forms.importers.source import SourceObject
from formside.forms.importers.texts import to_label
from formside.i18n import N_, _


class _Part(NamedTuple):
    key: str
    label: str
    is_required: bool  # when the whole is
    settings: dict[str, str]


_NAME = (
    _Part("first", N_("First name"), True, {"autocomplete": "given-name"}),
    _Part("middle", N_("Middle name"), False, {"autocomplete": "additional-name"}),
    _Part("last", N_("Last name"), True, {"autocomplete": "family-name"}),
)
_ADDRESS = (
    _Part("street", N_("Street address"), True, {"autocomplete": "street-address"}),
    _Part("city", N_("Town or city"), True, {"autocomplete": "address-level2"}),
    _Part("state", N_("County, state or region"), False, {"autocomplete": "address-level1"}),
    _Part("postcode", N_("Postcode"), False, {"autocomplete": "postal-code"}),
    _Part("country", N_("Country"), False, {"autocomplete": "country-name"}),
)
_CONTACT = (
    _Part("phone", N_("Phone"), False, {"format": "phone", "autocomplete": "tel"}),
    _Part("email", N_("E-mail"), False, {"format": "email", "autocomplete": "email"}),
)
_BLOCKS = {"personname": _NAME, "fullname": _NAME, "address": _ADDRESS, "contactinfo": _CONTACT, "contact": _CONTACT}
# The first ending that fits counts.
_ENDINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "yesno": ("radio", {}),
    "datetime": ("dateTime", {}),
    "date": ("date", {}),
    "time": ("time", {}),
    "month": ("month", {}),
    "year": ("number", {"decimals": 0}),
    **dict.fromkeys(("amount", "currency", "money"), ("number", {})),
    **dict.fromkeys(("email", "emailaddress"), ("text", {"format": "email"})),
    **dict.fromkeys(("phone", "phonenumber"), ("text", {"format": "phone"})),
    "iban": ("text", {"format": "iban"}),
    **dict.fromkeys(("textarea", "comment", "editor"), ("longText", {})),
    **dict.fromkeys(("checkbox", "switch", "toggle"), ("checkbox", {})),
    **dict.fromkeys(("infotext", "infobox"), ("checkbox", {})),  # a notice takes input only to be acknowledged
    **dict.fromkeys(("signature", "signaturepad"), ("signature", {})),
    **dict.fromkeys(("attachment", "file", "upload"), ("files", {})),
    **dict.fromkeys(_BLOCKS, ("section", {})),
}
_YES_AND_NO = [("y", "n"), ("yes", "no"), ("Yes", "No"), ("Y", "N"), ("true", "false"), ("1", "0")]


def guess_kind(sketch: Sketch, type_name: str, report: Report, read_wording: Callable[[str], Wording | None]) -> None:
    """Give a sketch the kind that its type's name suggests, and otherwise make it a text field."""
    word = re.sub(
        r"(field|input|picker|component|block|widget|\d)+$", "", re.sub(r"[\W_]", "", type_name[:100].lower())
    )
    ending = next((each for each in _ENDINGS if word.endswith(each)), "")
    sketch.kind, settings = _ENDINGS.get(ending, ("text", {}))
    sketch.settings |= settings
    if ending in ("", "yesno", *_BLOCKS):
        sketch.guess = Guess()
    for part in _BLOCKS.get(ending, ()):
        _add_part(sketch, part, read_wording)
    names = {"type": quote(type_name), "kind": _(KINDS[sketch.kind].caption)}
    message = _("Formside does not have the type “%(type)s”. Check what stands in for it: %(kind)s.", **names)
    report.add_for_all(sketch, sketch.source.path_of("type"), message)


def complete_guessed_controls(form: Sketch, report: Report) -> None:
    """Complete the custom components with what the rules have told about them."""
    guessed = [(sketch, sketch.guess) for sketch in form.walk() if sketch.guess]
    answers = [value for sketch, guess in guessed if sketch.kind == "radio" for value in guess.values]
    for sketch, guess in guessed:
        if sketch.kind == "radio":
            told = [*guess.values, *filter(None, [sketch.settings.get("default")]), *answers]
            pair = next((each for value in told for each in _YES_AND_NO if value in each), _YES_AND_NO[0])
            labels = (Wording(label, "") for label in (_("Yes"), _("No")))
            _put_options(sketch, list(map(SourceOption, pair, labels)))
        elif guess.is_part:
            message = _("It is known only from the rules that read it. Check its wording.")
            report.add(sketch, sketch.source.path_of("type"), message)
            sketch.put("label", Wording(to_label(sketch.key), ""))
            if len(guess.values) > 1:
                sketch.kind = "radio"
                _put_options(sketch, [SourceOption(each, Wording(to_label(each), "")) for each in guess.values])
        elif sketch.kind == "section" and sketch.settings.pop("required", False):
            for part in sketch.children:
                part.settings.setdefault("required", not part.guess)


def _add_part(block: Sketch, part: _Part, read_wording: Callable[[str], Wording | None]) -> None:
    def find_own(*prefixes: str) -> Wording | None:
        """Find a text such as labelEmail or descFirstName among the block's keys."""
        wanted = [f"{prefix}{part.key}{suffix}" for prefix in prefixes for suffix in ("", "name")]
        return next((read_wording(key) for key in block.source.raw if key.lower() in wanted), None)

    sketch = block.add("text", SourceObject({}, block.source.path), part.key)
    sketch.settings |= part.settings
    sketch.put("label", find_own("label") or Wording(_(part.label), ""))
    sketch.put("help", find_own("desc", "description"))
    sketch.put("required", None if part.is_required else False)
    block.add_member(part.key, sketch)


def _put_options(sketch: Sketch, options: list[SourceOption]) -> None:
    sketch.settings["options"], sketch.options = write_options(options)
