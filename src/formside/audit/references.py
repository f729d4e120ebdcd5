"""The short codes, such as K7M2P-9XQ4T, by which people quote a conversation."""

import re
import secrets
import unicodedata

_ALPHABET = "23456789ABCDEFGHJKMNPQRSTVWXYZ"  # no look-alikes: a reference is read out over the phone
_HALF = 5  # characters
_LONGEST_TYPED = 100


def generate_reference() -> str:
    return "-".join("".join(secrets.choice(_ALPHABET) for _n in range(_HALF)) for _half in range(2))


def normalize_reference(typed: str) -> str:
    """Write a reference as it is stored, whatever case, brackets, spaces and dashes it was typed with.

    Text that is no reference is only trimmed and put in upper case.
    """
    text = unicodedata.normalize("NFKC", typed.strip()[:_LONGEST_TYPED]).upper()
    bare = re.sub(r"[\W_]", "", text)
    is_reference = len(bare) == 2 * _HALF and set(bare).issubset(_ALPHABET)
    return f"{bare[:_HALF]}-{bare[_HALF:]}" if is_reference else text
