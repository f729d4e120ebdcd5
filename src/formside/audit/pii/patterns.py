"""Finds e-mail addresses, IBANs, IP addresses and social security numbers, by their shape and the words beside them."""

import ipaddress
import re
from collections.abc import Iterator
from functools import cache

from formside.audit.pii.context import AS_LABEL, BUSINESS_LABEL, compile_keywords, get_text_before, is_business_number
from formside.audit.pii.span import PiiSpan

_DOMAIN = re.compile(r"(?:@|%40)(?:[\w-]{1,63}+\.){1,8}[^\W\d_]{2,24}")
_MAILBOX_BACKWARDS = re.compile(r"[\w.%+'-]*[^\W_]")


def find_emails(text: str) -> Iterator[PiiSpan]:
    for domain in _DOMAIN.finditer(text):
        if mailbox := _MAILBOX_BACKWARDS.match(text[max(domain.start() - 64, 0) : domain.start()][::-1]):
            yield PiiSpan(domain.start() - mailbox.end(), domain.end(), "EMAIL")


_IBAN_START = re.compile(r"\d(?<=[A-Za-z]{2}\d)\d")
_UNREGISTERED_IBAN_REST = re.compile(r"[A-Z]{0,4}\d{12,26}(?![^\W_])")  # some countries use IBANs without registering


def find_ibans(text: str) -> Iterator[PiiSpan]:
    for check in _IBAN_START.finditer(text):
        start = check.start() - 2
        shape = _compile_iban_shapes().get(text[start : start + 2].upper(), _UNREGISTERED_IBAN_REST)
        if not (rest := shape.match(text, check.end())):
            continue
        before = get_text_before(text, start)
        if before[-1:].isalnum() and not before.lower().endswith("iban"):
            continue
        if shape is _UNREGISTERED_IBAN_REST and is_business_number(text, start):
            continue
        # A mistyped one gives as much away.
        if "iban" in before.lower() or _passes_iban_checksum(text[start : rest.end()]):
            yield PiiSpan(start, rest.end(), "IBAN")


@cache
def _compile_iban_shapes() -> dict[str, re.Pattern[str]]:
    """Compile, for each country in the IBAN registry, a pattern for what follows the check digits."""
    from stdnum import numdb

    shapes = {}
    for _length, country, _last, facts, _children in numdb.get("iban").prefixes:
        length = sum(map(int, re.findall(r"\d+", facts["bban"])))  # 4!a6!n is four letters and six digits
        shapes[country] = re.compile(rf"(?:(?:[\s/_-]*+|\.)[A-Za-z0-9]){{{length}}}(?![^\W_])")
    return shapes


def _passes_iban_checksum(written: str) -> bool:
    from stdnum.iso7064 import mod_97_10

    return mod_97_10.is_valid("".join(filter(str.isalnum, written[4:] + written[:4])))


_IPV4 = re.compile(r"\d(?<![^\W_]\d)(?<!\d\.\d)\d{0,2}(?:\.\d{1,3}){3}(?![^\W_]|\.\d)")
_VERSION_LABEL = compile_keywords("version|release|build|firmware|section|clause|chapter|paragraph", AS_LABEL)
_IPV6_TAIL = re.compile(r":[0-9A-Fa-f]{0,4}+:[0-9A-Fa-f:.]*+")
_HEX_HEAD = re.compile(r"(?<![^\W_])[0-9A-Fa-f]{0,4}\Z")


def find_ipv4(text: str) -> Iterator[PiiSpan]:
    for match in _IPV4.finditer(text):
        if _is_ip_address(match[0]) and not _VERSION_LABEL.search(get_text_before(text, match.start())):
            yield PiiSpan(*match.span(), "IP")


def find_ipv6(text: str) -> Iterator[PiiSpan]:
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


_SSN = re.compile(r"\d(?<![^\W_]\d)(?<![^\W_]-\d)\d\d([\s./-]*+)\d\d([\s./-]*+)\d{4}(?![^\W_]|[.-]\d)")
_SSN_LABEL = compile_keywords("ssn|ss#|social.?security|social|itin", r"[^\d?!]{0,28}\Z")
_PERSONAL_ID_LABEL = compile_keywords("tax|taxpayer|employee|national|personal|government|my", r".?id" + AS_LABEL)


def find_social_security_numbers(text: str) -> Iterator[PiiSpan]:
    for match in _SSN.finditer(text):
        before = get_text_before(text, match.start())
        is_plain = match[1] == match[2] == "-" and (
            _PERSONAL_ID_LABEL.search(before) or not BUSINESS_LABEL.search(before)
        )
        if is_plain or _SSN_LABEL.search(before):
            yield PiiSpan(*match.span(), "SSN")
