"""Reads what stands beside a number, which often says what kind of number it is."""

import re

_LOOKBACK = 48  # characters

DATE = re.compile(
    r"(?<![\d./-])(?:(?:19|20)\d\d([./-])[01]?\d\1[0-3]?\d|[0-3]?\d([./ -])[0-3]?\d\2(?:19|20)\d\d"
    r"|[0-3]?\d([./-])[0-3]?\d\3\d\d|(?:19|20)\d\d ?[/-] ?(?:19|20)\d\d)(?![./-]?\d)"
)


def get_text_before(text: str, start: int) -> str:
    return text[max(start - _LOOKBACK, 0) : start].replace("_", " ")


def compile_keywords(alternatives: str, suffix: str) -> re.Pattern[str]:
    """Compile a pattern for any of these keywords, at the start of a word or of a hump in camelCase."""
    return re.compile(rf"(?=[a-z])(?:\b|(?-i:(?<=[a-z])(?=[A-Z])))(?:{alternatives}){suffix}", re.IGNORECASE)


_NUMBER_WORDS = r"s?(?:[\W_]{0,3}(?:number|num|no|nr|nummer|id|code|ref|is|was)s?){0,3}"
AS_LABEL = rf"{_NUMBER_WORDS}[\W_]{{0,6}}\Z"
_OTHERS_LISTED = r"(?<=s):? (?:[A-Z#-]{0,5}+\d[\w/-]*+(?:,|,? and|,? or) )+"
BUSINESS_LABEL = compile_keywords(
    "invoice|inv|order|po|ref|reference|account|acct|case|ticket|claim|policy|contract|serial|tracking|shipment|batch"
    "|item|part|sku|ean|gtin|isbn|id|receipt|transaction|quote|note|vat|total|amount|balance|sum|price|memo"
    r"|document|booking|requisition|lot|cost.cent(?:re|er)|(?:customer|supplier|vendor|employee)(?=.?(?:no|nr)\b)"
    "|rechnung|bestellung|auftrag|beleg|factur[ae]|factuur|fattura|commande|pedido",
    rf"{_NUMBER_WORDS}(?:(?:(?!, )[^\w?!]){{0,6}}|{_OTHERS_LISTED})\Z",  # a label does not reach into the next clause
)


def is_business_number(text: str, start: int) -> bool:
    """Whether a number is said to be that of an invoice, an order or the like."""
    return bool(BUSINESS_LABEL.search(get_text_before(text, start)))
