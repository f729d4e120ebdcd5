"""Finds phone numbers.

The phonenumbers library tells whether digits after a country code are a number, whatever their gaps. The rest are told
by their grouping and the words beside them, which finds more than the library does: see `benchmarks/masking.py`.
"""

import re
from collections.abc import Iterator

from formside.audit.pii.context import (
    AS_LABEL,
    BUSINESS_LABEL,
    DATE,
    compile_keywords,
    get_text_before,
    is_business_number,
)
from formside.audit.pii.span import PiiSpan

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
_PHONE_WORDS = "(?:tele|cell|smart)?phone|tel|telefon|telefono|mobile?|mob|cell|fax|handy|landline|hotline"
_PHONE_LABEL = compile_keywords(f"{_PHONE_WORDS}|whatsapp|desk|office|home|work|direct|contact|ph|[mt](?=:)", AS_LABEL)
_PHONE_AFTER = re.compile(rf"[ (-]{{1,3}}(?:{_PHONE_WORDS}|office|home|work)\b", re.IGNORECASE)
_CALL_PHRASE = compile_keywords(
    rf"{_PHONE_WORDS}|(?:call(?:back|er)?|ring|diall?|text|sms|messag|whatsapp|voicemail|contact)(?:e?[sd]?|ing)\b(?!-off)"
    r"|(?:reach|answer)(?=.*\b(?:on|at|via|under|me|us|him|her|them)\b)|(?:my|his|her|their|your) \w* ?number",
    r"(?!.*\b(?:about|regarding) \Z)[^\d.?!\n]{0,36}\Z",
)
_INTERNATIONAL = re.compile(r"\+ ?\(?[1-9](?:[\s()./-]*+\d){6,16}+")
_DIGITS = re.compile(r"\d+")
_BROKEN_NUMBER = re.compile(r"\(?\d(?:[\s()./-]*+\d){6,}+")
_WIDE_GAP = re.compile(r"\s{2,}|[^\S ]")


def find_phones(text: str) -> Iterator[PiiSpan]:
    yield from _find_international_numbers(text)
    yield from _find_by_shape(text)
    yield from _find_broken_numbers(text)


def _find_international_numbers(text: str) -> Iterator[PiiSpan]:
    """Find the numbers that are valid in the country whose code they start with, whatever their gaps."""
    for match in _INTERNATIONAL.finditer(text):
        if _DECIMAL.search(match[0]):
            continue
        ends = [group.end() for group in _DIGITS.finditer(text, *match.span())]
        for end in reversed(ends[-3:]):  # the last two groups may be other numbers
            digits = "".join(_DIGITS.findall(text, match.start(), end))
            if not _NO_PHONE_AFTER.match(text, end) and _is_valid_international_number(digits):
                yield PiiSpan(match.start(), end, "PHONE")
                break


def _is_valid_international_number(digits: str) -> bool:
    import phonenumbers

    try:
        return phonenumbers.is_valid_number(phonenumbers.parse(f"+{digits}"))
    except phonenumbers.NumberParseException:
        return False


def _find_broken_numbers(text: str) -> Iterator[PiiSpan]:
    """Find numbers with a tab, a line break or several spaces in them. Only a word tells them from table cells."""
    for match in _BROKEN_NUMBER.finditer(text):
        written, gaps = _WIDE_GAP.subn(" ", match[0])
        if gaps and sum(map(str.isdigit, written)) <= 11 and _is_phone(text, match.start(), written, match.end()):
            before = get_text_before(text, match.start())
            if _PHONE_LABEL.search(before) or _CALL_PHRASE.search(before):
                yield PiiSpan(*match.span(), "PHONE")


def _find_by_shape(text: str) -> Iterator[PiiSpan]:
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
                    is_business_number(text, inner.start())
                    or _END_OF_CODE.search(get_text_before(text, inner.start())[-2:])
                ):
                    yield PiiSpan(*inner.span(), "PHONE")


def _is_phone(text: str, start: int, written: str, end: int) -> bool:
    digits = sum(map(str.isdigit, written))
    if not 7 <= digits <= 24 or _DECIMAL.search(written) or _NO_PHONE_AFTER.match(text, end):
        return False
    if "+" in written and digits >= 9:
        return True
    before = get_text_before(text, start)
    if DATE.search(written) or _MONEY_BEFORE.search(before[-9:]):
        return False
    if _PHONE_LABEL.search(before):
        return True
    if _LIKELIER_NO_PHONE.fullmatch(written):
        return False
    is_national = 8 + ("(" not in written) <= digits and _NATIONAL_PHONE.fullmatch(written)
    is_likely = (
        is_national or _GROUPED_PHONE.fullmatch(written) or _PHONE_AFTER.match(text, end) or _CALL_PHRASE.search(before)
    )
    return bool(is_likely) and digits <= 15 and not (_END_OF_CODE.search(before[-2:]) or BUSINESS_LABEL.search(before))
