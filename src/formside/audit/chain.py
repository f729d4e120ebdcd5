"""The arithmetic of the proof, as docs/reference/audit-format.md describes it."""

from collections.abc import Mapping
from hashlib import sha256

import msgspec

VERSION = 1
GENESIS = "0" * 64

_encoder = msgspec.json.Encoder(order="sorted")


def canonical_json(value: object) -> bytes:
    """RFC 8785, for the texts, whole numbers and flags that the log holds."""
    return _encoder.encode(value)


def hash_entry(previous: str, entry: bytes) -> str:
    return sha256(previous.encode() + entry).hexdigest()


def hash_texts(salt: str, texts: Mapping[str, object]) -> str:
    """Without the salt, not even a right guess at an erased text can be confirmed."""
    return sha256(salt.encode() + canonical_json(texts)).hexdigest()


class ErasureHash:
    """The hash of the entries that one erasure covers. Add them in ascending order."""

    def __init__(self) -> None:
        self._hash = sha256()

    def add(self, sequence: int) -> None:
        self._hash.update(b"%d\n" % sequence)

    @property
    def hash(self) -> str:
        return self._hash.hexdigest()
