"""Finds the tests of a choice whose outcome depends on the type that Form.io gives the chosen option.

Form.io can turn the option "2" into a number and "true" into a boolean, as the component's `dataType` and its own
version decide. Here an option matches whatever is written like it.
"""

from decimal import Decimal

from formside.forms.importers import coercion
from formside.forms.importers.report import quote
from formside.forms.importers.terms import Term
from formside.i18n import _


def warn_if_type_matters(left: Term, right: Term, *, is_strict: bool) -> None:
    """Add a line to the report if a script's `==` or `===` of a choice and a constant can differ in Form.io."""
    choice, other = (right.control, left.value) if left.is_constant else (left.control, right.value)
    if not (choice and choice.options) or other is None:
        return
    for stored, raw in choice.options.items():
        held = [stored] if choice.stores_text else [raw, _convert(stored)]
        if any(_is_equal(each, other, is_strict=is_strict) != coercion.is_same_text(raw, other) for each in held):
            shown = f'"{quote(other)}"' if isinstance(other, str) else quote(other)
            message = _(
                "A rule compares its option “%(option)s” with %(value)s. In Form.io that depends on their types. "
                "Here they are equal if they are written alike.",
                option=quote(stored),
                value=shown,
            )
            choice.option_caveats.append(message)


def _convert(stored: str) -> object:
    number = coercion.read_number(stored)
    is_number = number is not None and coercion.write_value(number) == stored  # "007" stays a text
    return number if is_number else {"true": True, "false": False}.get(stored, stored)


def _is_equal(one: object, other: object, *, is_strict: bool) -> bool:
    """Compare two texts, numbers or booleans as JavaScript does."""
    if all(isinstance(one, kind) == isinstance(other, kind) for kind in (str, bool)):
        return one == other
    first, second = (Decimal(each) if isinstance(each, bool) else coercion.read_number(each) for each in (one, other))
    return not is_strict and first is not None and first == second
