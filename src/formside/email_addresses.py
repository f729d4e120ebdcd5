"""The e-mail addresses that Formside sends to: plain ones, into which no header or relay can read a second."""

import re
from contextlib import suppress

import idna

MAX_LENGTH = 254

# Without % and !, by which some relays route, and without ?, of which an encoded word is made.
_WORD = r"[A-Za-z0-9#$&'*+/=^_`{|}~-]+"
_LOCAL_PART = re.compile(rf"{_WORD}(?:\.{_WORD})*")
_DOMAIN = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*")
_SEPARATOR = re.compile(r"[\s,;]+")


def normalize_address(text: str) -> str | None:
    """Give an address as it is sent, with its domain in lower-case ASCII, or None if the text is not one address."""
    local_part, _at, domain = text.strip().rpartition("@")
    if len(text) > MAX_LENGTH or not _LOCAL_PART.fullmatch(local_part):
        return None
    if not domain.isascii():
        with suppress(idna.IDNAError):
            domain = idna.encode(domain, uts46=True).decode()
    return f"{local_part}@{domain.lower()}" if _DOMAIN.fullmatch(domain.lower()) else None


def split_addresses(text: str) -> list[str]:
    """Split a list that staff have written. A submitter's value is never split."""
    return [each for each in _SEPARATOR.split(text) if each]


def identify_mailbox(address: str) -> str:
    """Give one text for all the spellings that commonly reach one mailbox: any case, any dots, any `+tag`."""
    local_part, _at, domain = address.lower().rpartition("@")
    return local_part.partition("+")[0].replace(".", "") + "@" + domain.replace("googlemail.com", "gmail.com")
