"""Values as people type them. Numbers follow the locale."""

import re
from contextlib import suppress
from decimal import Decimal

from babel.numbers import NumberFormatError, get_decimal_symbol, parse_decimal

from formside.expressions import ExpressionError, Type, Value, as_text, from_json
from formside.expressions.values import MAX_DIGITS
from formside.i18n import _, current_locale

_LONGEST_NUMBER = 100  # characters; it also keeps the patterns below quick
_ARABIC_DECIMAL_MARK, _ARABIC_GROUP_MARK = 0x066B, 0x066C  # as Arabic and Persian keyboards write them
_WITH_SPACES = re.compile(r"(?<=\d)\s(?=\d{3}(?!\d))")
_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)")
_GROUPED = re.compile(r"[-+]?[\d.,'’]{1,60}")
_THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")


def parse(text: str, kind: Type) -> Value:
    """Read typed text as a value of this type. Raises `ExpressionError` if it stands for none."""
    if kind == "string" or not (text := text.strip()):
        return from_json(text, kind)
    if kind == "boolean":
        return from_json({"true": True, "false": False}.get(text.lower(), text), kind)
    return from_json(_parse_number(text) if kind == "number" else text, kind)


def format_value(value: Value) -> str:
    text = as_text(value)
    return text.replace(".", get_decimal_symbol(current_locale.get())) if isinstance(value, Decimal) else text


def _parse_number(text: str) -> Decimal:
    if len(text) > _LONGEST_NUMBER:
        raise ExpressionError(_("A number can have up to %(limit)d digits.", limit=MAX_DIGITS))
    locale = current_locale.get()
    mark = get_decimal_symbol(locale)
    text = _WITH_SPACES.sub("", text.translate({ord("−"): "-", _ARABIC_DECIMAL_MARK: mark, _ARABIC_GROUP_MARK: " "}))
    # Where the mark is a comma, people also write 7.25. But their 1.234 could be either, so it is refused.
    if mark != "." and _THOUSANDS_OR_DECIMALS.fullmatch(text):
        either = {"whole": text.replace(".", ""), "fraction": text.replace(".", mark)}
        raise ExpressionError(_("Write either %(whole)s or %(fraction)s.", **either))
    if _PLAIN.fullmatch(plain := text.replace(mark, ".")):
        return Decimal(plain)
    with suppress(NumberFormatError, ArithmeticError):
        if _GROUPED.fullmatch(text):
            return parse_decimal(text, locale, strict=True)
    raise ExpressionError(_("Enter a number, such as %(example)s.", example=format_value(Decimal("1234.5"))))
