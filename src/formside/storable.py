"""Replaces what a database refuses, NUL and lone surrogates, with U+FFFD. Text from outside passes through here."""

import re

_IN_TEXT = re.compile("[\0\ud800-\udfff]")
_IN_JSON = re.compile(rb"\\u(?:d[89ab]..\\ud[c-f]..|(0000|d[89a-f]..))", re.IGNORECASE)


def clean_text(text: str) -> str:
    return _IN_TEXT.sub("\ufffd", text)


def clean_urlencoded(raw: bytes) -> bytes:
    """Clean a query string or a posted form, before it is parsed."""
    return re.sub(rb"%00|\0", b"%EF%BF%BD", raw)


def clean_json(raw: bytes) -> bytes:
    """Clean JSON before it is parsed, since the parser refuses a lone surrogate."""
    if b"\\u" not in raw:
        return raw
    unambiguous = raw.replace(rb"\\", rb"\u005c")  # so that every backslash starts an escape
    return _IN_JSON.sub(lambda escape: rb"\ufffd" if escape[1] else escape[0], unambiguous)
