"""Finds the tests of a choice whose outcome depends on the type that Form.io gives the chosen option.

Form.io can turn the option "2" into a number and "true" into a boolean, as the component's `dataType` and its own
version decide. Here an option matches whatever is written like it.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from decimal import Decimal
from operator import ge, gt, le, lt

from formside.forms.importers import coercion
from formside.forms.importers.report import quote
from formside.forms.importers.sketch import Sketch
from formside.forms.importers.terms import Term, Untranslatable, constant
from formside.i18n import _

_ORDERINGS = {"<": lt, "<=": le, ">": gt, ">=": ge}


def warn_if_type_matters(left: Term, right: Term, *, is_strict: bool) -> None:
    """Add a line to the report if a script's `==` or `===` of a choice and a constant can differ in Form.io."""
    choice, other = (right.control, left.value) if left.is_constant else (left.control, right.value)
    if not (choice and choice.options) or other is None:
        return
    for stored, raw in choice.options.items():
        held = _list_held_values(choice, stored, raw)
        if any(_is_equal(each, other, is_strict=is_strict) != coercion.is_same_text(raw, other) for each in held):
            shown = f'"{quote(other)}"' if isinstance(other, str) else quote(other)
            message = _(
                "A rule compares its option “%(option)s” with %(value)s. In Form.io that depends on their types. "
                "Here they are equal if they are written alike.",
                option=quote(stored),
                value=shown,
            )
            choice.option_caveats.append(message)


def warn_if_test_depends_on_type(chosen: Term, test: Callable[[Term], Term], passes: Mapping[str, Term]) -> None:
    """Add a line to the report for each option that can pass or fail a script's test by its type alone.

    `passes` has the test's translation for each option.
    """
    if not (choice := chosen.control):
        return
    for stored, raw in (choice.options or {}).items():
        with suppress(Untranslatable):  # a test that takes only one of the types
            others = {*map(constant, _list_held_values(choice, stored, raw))} - {constant(raw)}
            if all(coercion.to_condition(test(each)) == passes[stored] for each in others):
                continue
        choice.option_caveats.append(_describe_dependence(stored))


def warn_if_ordered_as_boolean(operator: str, ordered: Term, limit: Term) -> None:
    """Add a line to the report for each option that can pass a limit in Form.io as 1 or 0, for true or false."""
    if not (choice := ordered.control):
        return
    for stored, raw in (choice.options or {}).items():
        numbers = [Decimal(each) for each in _list_held_values(choice, stored, raw) if isinstance(each, bool)]
        if any(not isinstance(limit.value, Decimal) or _ORDERINGS[operator](each, limit.value) for each in numbers):
            choice.option_caveats.append(_describe_dependence(stored))


def _describe_dependence(stored: str) -> str:
    return _(
        "A rule tests its option “%(option)s”. In Form.io the result depends on the option's type, so it can differ.",
        option=quote(stored),
    )


def _list_held_values(choice: Sketch, stored: str, raw: object) -> list[object]:
    """List what Form.io can hold once an option is chosen."""
    return [stored] if choice.stores_text else [raw, _convert(stored)]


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
