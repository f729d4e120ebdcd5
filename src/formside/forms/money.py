"""Amounts of money, as the user's locale writes them."""

from copy import copy
from decimal import Decimal, localcontext

from babel import numbers

from formside.expressions.values import MAX_DIGITS
from formside.i18n import current_locale


def format_amount(amount: Decimal, currency: str, decimals: int) -> str:
    """Write an amount with at least this many decimals. It is never rounded."""
    locale = current_locale.get()
    pattern = copy(locale.currency_formats["standard"])
    pattern.frac_prec = decimals, decimals
    with localcontext(prec=4 * MAX_DIGITS):
        return str(pattern.apply(amount, locale, currency, currency_digits=False, decimal_quantization=False))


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
