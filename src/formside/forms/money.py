"""Amounts of money and other quantities, as the user's locale writes them."""

from copy import copy
from decimal import Decimal, localcontext

from babel import numbers

from formside.expressions.values import MAX_DIGITS
from formside.i18n import current_locale


def format_amount(amount: Decimal, currency: str | None, decimals: int) -> str:
    """Write an amount with its thousands apart, and at least this many decimals. It is never rounded."""
    locale = current_locale.get()
    pattern = copy(locale.currency_formats["standard"] if currency else locale.decimal_formats[None])
    pattern.frac_prec = decimals, decimals
    with localcontext(prec=4 * MAX_DIGITS):
        written = str(pattern.apply(amount, locale, currency, currency_digits=False, decimal_quantization=False))
    # Babel writes a bare hyphen, which right-to-left text would show on the wrong side of the digits.
    return written.replace("-", numbers.get_minus_sign_symbol(locale)) if locale.text_direction == "rtl" else written


def place_symbol(currency: str) -> tuple[str, str]:
    """Give what stands before an amount, and after it. One of the two is the currency's symbol."""
    locale = current_locale.get()
    symbol = numbers.get_currency_symbol(currency, locale)
    return (symbol, "") if "¤" in locale.currency_formats["standard"].prefix[0] else ("", symbol)


def remove_symbol(typed: str, currency: str) -> str:
    """Take this currency's code or symbol out of a typed amount. Another currency's stays, and so is refused."""
    for mark in (currency, numbers.get_currency_symbol(currency, current_locale.get())):
        typed = typed.replace(mark, "", 1)
    return typed
