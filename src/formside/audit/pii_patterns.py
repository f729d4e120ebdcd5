"""Finds identifiers by their shape, their checksum and the words beside them.

Every pattern is bounded or possessive, and reads a fixed distance around its match, so the time is linear in the text.
Each starts at a digit or a sign, which lets the engine skip prose at full speed.
"""

import ipaddress
import re
from collections.abc import Iterator
from typing import NamedTuple

_LOOKBACK = 48  # characters


class PiiSpan(NamedTuple):
    start: int
    end: int
    label: str


def find_identifiers(text: str) -> Iterator[PiiSpan]:
    """Yield the span of each identifier in a text. Where two overlap, the one that is yielded first is the surer."""
    for find in (
        _find_emails,
        _find_ibans,
        _find_cards,
        _find_ipv4,
        _find_ipv6,
        _find_social_security_numbers,
        _find_phones,
    ):
        yield from find(text)


def _get_text_before(text: str, start: int) -> str:
    return text[max(start - _LOOKBACK, 0) : start].replace("_", " ")


def _compile_keywords(alternatives: str, suffix: str) -> re.Pattern[str]:
    """Compile a pattern for any of these keywords, at the start of a word or of a hump in camelCase."""
    return re.compile(rf"(?=[a-z])(?:\b|(?-i:(?<=[a-z])(?=[A-Z])))(?:{alternatives}){suffix}", re.IGNORECASE)


_NUMBER_WORDS = r"s?(?:[\W_]{0,3}(?:number|num|no|nr|nummer|id|code|ref|is|was)s?){0,3}"
_AS_LABEL = rf"{_NUMBER_WORDS}[\W_]{{0,6}}\Z"
_OTHERS_LISTED = r"(?<=s):? (?:[A-Z#-]{0,5}+\d[\w/-]*+(?:,|,? and|,? or) )+"
_BUSINESS_LABEL = _compile_keywords(
    "invoice|inv|order|po|ref|reference|account|acct|case|ticket|claim|policy|contract|serial|tracking|shipment|batch"
    "|item|part|sku|ean|gtin|isbn|id|receipt|transaction|quote|note|vat|total|amount|balance|sum|price|memo"
    r"|document|booking|requisition|lot|cost.cent(?:re|er)|(?:customer|supplier|vendor|employee)(?=.?(?:no|nr)\b)"
    "|rechnung|bestellung|auftrag|beleg|factur[ae]|factuur|fattura|commande|pedido",
    rf"{_NUMBER_WORDS}(?:(?:(?!, )[^\w?!]){{0,6}}|{_OTHERS_LISTED})\Z",  # a label does not reach into the next clause
)


def _is_business_number(text: str, start: int) -> bool:
    """Whether a number is said to be that of an invoice, an order or the like."""
    return bool(_BUSINESS_LABEL.search(_get_text_before(text, start)))


_DOMAIN = re.compile(r"(?:@|%40)(?:[\w-]{1,63}+\.){1,8}[^\W\d_]{2,24}")
_MAILBOX_BACKWARDS = re.compile(r"[\w.%+'-]*[^\W_]")


def _find_emails(text: str) -> Iterator[PiiSpan]:
    for domain in _DOMAIN.finditer(text):
        if mailbox := _MAILBOX_BACKWARDS.match(text[max(domain.start() - 64, 0) : domain.start()][::-1]):
            yield PiiSpan(domain.start() - mailbox.end(), domain.end(), "EMAIL")


_COUNTRIES_BY_IBAN_LENGTH = {
    15: "NO",
    16: "BE",
    18: "DK FI FK FO GL NL SD",
    19: "MK SI",
    20: "AT BA EE KZ LT LU MN XK",
    21: "CH HR LI LV",
    22: "BG BH CR DE GB GE IE ME RS VA",
    23: "AE GI IL IQ OM SO TL",
    24: "AD CZ ES MD PK RO SA SE SK TN VG",
    25: "LY PT ST",
    26: "IS TR",
    27: "BI DJ FR GR IT MC MR SM",
    28: "AL AZ BY CY DO GT HN HU LB NI PL SV",
    29: "BR EG PS QA UA",
    30: "JO KW MU YE",
    31: "MT SC",
    32: "LC",
    33: "RU",
}
_IBAN_START = re.compile(r"\d(?<=(?<![^\W_])[A-Za-z]{2}\d)\d")
_IBAN_REST = {
    country: re.compile(rf"(?:[ \n-]?[A-Za-z0-9]){{{length - 4}}}(?![^\W_])")
    for length, countries in _COUNTRIES_BY_IBAN_LENGTH.items()
    for country in countries.split()
}
_OTHER_IBAN_REST = re.compile(r"[A-Z]{0,4}\d{12,26}(?![^\W_])")  # more countries join, and some use it unregistered


def _find_ibans(text: str) -> Iterator[PiiSpan]:
    for check in _IBAN_START.finditer(text):
        start = check.start() - 2
        shape = _IBAN_REST.get(text[start : start + 2].upper(), _OTHER_IBAN_REST)
        if (rest := shape.match(text, check.end())) and not (
            shape is _OTHER_IBAN_REST and _is_business_number(text, start)
        ):
            rearranged = filter(str.isalnum, rest[0] + text[start : check.end()])
            passes_checksum = int("".join(str(int(each, 36)) for each in rearranged)) % 97 == 1
            if passes_checksum or "iban" in _get_text_before(text, start).lower():  # a mistyped one gives as much away
                yield PiiSpan(start, rest.end(), "IBAN")


# In a lookahead, since a card can follow another group of digits.
_CARD = re.compile(
    r"\d(?<![^\W_]\d)(?<!\d\.\d)"
    r"(?=(\d{11,18}+|\d{3}( - |  |[ .-])(?:\d{6}\2\d{4,5}|\d{4}\2\d{4}(?:\2\d{1,4}+(?:\2\d{3}\b)?)?))"
    r"(?![^\W_]|\.\d))"
)
_ISSUED_CARD_NUMBER = re.compile(
    r"4(?:\d{12}|\d{15}|\d{18})|(?:5[1-5]|2[2-7])\d{14}|3[47]\d{13}|3[0689]\d{12}|(?:2131|1800)\d{11}"
    r"|(?:35|6\d|8[12])\d{14,17}|(?:5[06-8]|6[37])\d{10,17}|0604\d{8}"
)
_CARD_LABEL = _compile_keywords("card|cc|visa|mastercard|amex|maestro|pan|karte|carte|tarjeta", r"[^\d.?!]{0,24}\Z")


def _find_cards(text: str) -> Iterator[PiiSpan]:
    for match in _CARD.finditer(text):
        start, written = match.start(), match[0] + match[1]
        groups = written.split(match[2]) if match[2] else [written]
        for kept in (groups[:4], groups) if len(groups) > 4 else (groups,):  # a fifth may be its security code
            if _is_card(text, start, "".join(kept), is_grouped=len(groups) > 1):
                yield PiiSpan(start, start + len((match[2] or "").join(kept)), "CARD")
                break


def _is_card(text: str, start: int, digits: str, *, is_grouped: bool) -> bool:
    values = list(map(int, reversed(digits)))
    passes_checksum = (sum(values[::2]) + sum(2 * value - 9 * (value > 4) for value in values[1::2])) % 10 == 0
    has_usual_length = len(digits) in (15, 16)
    if not (passes_checksum or (has_usual_length and is_grouped)):
        return False
    # One number in ten passes the checksum, so those of unusual length give way to what they are called.
    is_card_like = passes_checksum and _ISSUED_CARD_NUMBER.fullmatch("".join(map(str, reversed(values))))
    if is_card_like and has_usual_length:
        return True
    is_suspect = is_card_like or _CARD_LABEL.search(_get_text_before(text, start))
    return bool(is_suspect) and not _is_business_number(text, start)


_IPV4 = re.compile(r"\d(?<![^\W_]\d)(?<!\d\.\d)\d{0,2}(?:\.\d{1,3}){3}(?![^\W_]|\.\d)")
_VERSION_LABEL = _compile_keywords("version|release|build|firmware|section|clause|chapter|paragraph", _AS_LABEL)
_IPV6_TAIL = re.compile(r":[0-9A-Fa-f]{0,4}+:[0-9A-Fa-f:.]*+")
_HEX_HEAD = re.compile(r"(?<![^\W_])[0-9A-Fa-f]{0,4}\Z")


def _find_ipv4(text: str) -> Iterator[PiiSpan]:
    for match in _IPV4.finditer(text):
        if _is_ip_address(match[0]) and not _VERSION_LABEL.search(_get_text_before(text, match.start())):
            yield PiiSpan(*match.span(), "IP")


def _find_ipv6(text: str) -> Iterator[PiiSpan]:
    for tail in _IPV6_TAIL.finditer(text):
        head = _HEX_HEAD.search(text, max(tail.start() - 4, 0), tail.start())
        start = head.start() if head else tail.start() + 1  # after a label, as in IP:2001:db8::1
        written = text[start : tail.end()].rstrip(".")
        written = written if written.endswith("::") else written.rstrip(":")
        if 7 <= len(written) <= 45 and any(map(str.isdigit, written)) and _is_ip_address(written):
            yield PiiSpan(start, start + len(written), "IP")


def _is_ip_address(written: str) -> bool:
    try:
        ipaddress.ip_address(written)
    except ValueError:
        return False
    return True


_SSN = re.compile(r"\d(?<![^\W_]\d)(?<![^\W_]-\d)\d\d([ .-]?)\d\d\1\d{4}(?![^\W_]|[.-]\d)")
_SSN_LABEL = _compile_keywords("ssn|ss#|social.?security|social|itin", r"[^\d?!]{0,28}\Z")
_PERSONAL_ID_LABEL = _compile_keywords("tax|taxpayer|employee|national|personal|government|my", r".?id" + _AS_LABEL)


def _find_social_security_numbers(text: str) -> Iterator[PiiSpan]:
    for match in _SSN.finditer(text):
        before = _get_text_before(text, match.start())
        is_plain = match[1] == "-" and (_PERSONAL_ID_LABEL.search(before) or not _BUSINESS_LABEL.search(before))
        if is_plain or _SSN_LABEL.search(before):
            yield PiiSpan(*match.span(), "SSN")


_NUMBER = re.compile(r"\d(?:\d|[ ./-]\d| - \d| ?\(\d|\)[ ./-]?\d)*+(?P<extension> ?(?:x|ext\.? ?)\d{1,6}\b)?")
_PHONE_PREFIX = re.compile(r"(?:\(?\+ ?\(?|\()?\Z")
_AMERICAN_PHONE = re.compile(
    r"(?<![\d.-])(?:(?:00)?1[ .-])?(?:\(\d{3}\) ?\d{3}[ .-]|\d{3}([.-])\d{3}\1)\d{4}(?:x\d+)?(?![.-]?\d)"
)
_NATIONAL_PHONE = re.compile(  # but neither a ZIP+4 code, nor a counter that is padded with zeros, such as 0300012345
    r"(?!\d{5}-\d{4}$)(?:00?[1-9]\d*[ ./()-].*|0[1-9](?!\d*000)\d{8,9}|\(\d{2,5}\).*)"
)
_GROUPED_PHONE = re.compile(  # in ways that no amount is
    r"\d\d([ -])(?:\d\d\1){2,3}\d\d|\d{2,3}[ -]\d{2,3} \d\d \d\d|\d\d[ /-]\d{3,5}-\d{4}|\d{3} \d{3}[ -]\d{4}"
)
_DATE = re.compile(
    r"(?<![\d./-])(?:(?:19|20)\d\d([./-])[01]?\d\1[0-3]?\d|[0-3]?\d([./ -])[0-3]?\d\2(?:19|20)\d\d"
    r"|[0-3]?\d([./-])[0-3]?\d\3\d\d|(?:19|20)\d\d ?[/-] ?(?:19|20)\d\d)(?![./-]?\d)"
)
_MONTH, _HOUR = r"[01]?\d[./](?:19|20)\d\d", r"[0-2]?\d\.[0-5][05]"
_LIKELIER_NO_PHONE = re.compile(  # 20310309, 01/2031-12/2031, 09.00-17.00 and 2 500 000
    rf"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d|{_MONTH} ?- ?{_MONTH}|{_HOUR} ?- ?{_HOUR}"
    r"|[1-9](?:[ .]\d{3})+|[1-9]\d*0{5}"
)
_DECIMAL = re.compile(r"^[^.]*\.\d\d?$|^\d{1,3}\.\d+$")
_MONEY = r"[$€£¥₹]|\b(?:USD|EUR|GBP|CHF|JPY|SEK|NOK|DKK|PLN|CZK|HUF|INR|CAD|AUD|kr|Ft|euros?|dollars?|pounds?)\b"
_MONEY_BEFORE = re.compile(rf"(?:{_MONEY}) ?\Z")
_COUNTED_UNITS = r"(?:percent|(?:byte|character|word|token|row|record|unit|item|piece|user|customer|call|message)s)\b"
_NO_PHONE_AFTER = re.compile(rf"[^\W_]|[,:]\d\d?\b|-[^\W\d_]{{1,3}}\b| ?(?:%|{_MONEY}|{_COUNTED_UNITS})")
_END_OF_CODE = re.compile(r"[^\W_][/-]?\Z|\d[,:]\Z")
_PHONE_WORDS = (
    "(?:tele|cell|smart)?phone|tel|telefon|t[eé]l[eé](?:phone|fono)|mobile?|mob|cell|fax|handy|landline|hotline"
)
_PHONE_LABEL = _compile_keywords(
    f"{_PHONE_WORDS}|whatsapp|desk|office|home|work|direct|contact|ph|[mt](?=:)", _AS_LABEL
)
_PHONE_AFTER = re.compile(rf"[ (-]{{1,3}}(?:{_PHONE_WORDS}|office|home|work)\b", re.IGNORECASE)
_CALL_PHRASE = _compile_keywords(
    rf"{_PHONE_WORDS}|(?:call(?:back|er)?|ring|diall?|text|sms|messag|whatsapp|voicemail|contact)(?:e?[sd]?|ing)\b(?!-off)"
    r"|(?:reach|answer)(?=.*\b(?:on|at|via|under|me|us|him|her|them)\b)|(?:my|his|her|their|your) \w* ?number",
    r"(?!.*\b(?:about|regarding) \Z)[^\d.?!\n]{0,36}\Z",
)


def _find_phones(text: str) -> Iterator[PiiSpan]:
    for number in _NUMBER.finditer(text):
        if len(number[0]) < 7:
            continue
        opening = _PHONE_PREFIX.search(text, max(number.start() - 4, 0), number.start())
        start = opening.start() if opening else number.start()
        start += text[start] == "(" and ")" not in number[0]  # that bracket goes around the whole number
        end = number.start("extension") if number["extension"] else number.end()
        if _is_phone(text, start, text[start:end], number.end()):
            yield PiiSpan(start, number.end(), "PHONE")
        else:  # it may be one with other numbers beside it
            for inner in _AMERICAN_PHONE.finditer(text, start, number.end()):
                if not (
                    _is_business_number(text, inner.start())
                    or _END_OF_CODE.search(_get_text_before(text, inner.start())[-2:])
                ):
                    yield PiiSpan(*inner.span(), "PHONE")


def _is_phone(text: str, start: int, written: str, end: int) -> bool:
    digits = sum(map(str.isdigit, written))
    if not 7 <= digits <= 24 or _DECIMAL.search(written) or _NO_PHONE_AFTER.match(text, end):
        return False
    if "+" in written and digits >= 9:
        return True
    before = _get_text_before(text, start)
    if _DATE.search(written) or _MONEY_BEFORE.search(before[-9:]):
        return False
    if _PHONE_LABEL.search(before):
        return True
    if _LIKELIER_NO_PHONE.fullmatch(written):
        return False
    is_national = 8 + ("(" not in written) <= digits and _NATIONAL_PHONE.fullmatch(written)
    is_likely = (
        is_national or _GROUPED_PHONE.fullmatch(written) or _PHONE_AFTER.match(text, end) or _CALL_PHRASE.search(before)
    )
    return bool(is_likely) and digits <= 15 and not (_END_OF_CODE.search(before[-2:]) or _BUSINESS_LABEL.search(before))
