"""The hashes that chain the log's entries, as docs/reference/audit-format.md describes them."""

from collections.abc import Mapping
from hashlib import sha256

import msgspec

VERSION = 1
GENESIS = "0" * 64

_encoder = msgspec.json.Encoder(order="sorted")


def canonical_json(value: object) -> bytes:
    """Encode a value as RFC 8785 does. That holds only for the texts, whole numbers and flags that the log has."""
    return _encoder.encode(value)


def hash_entry(previous: str, entry: bytes) -> str:
    return sha256(previous.encode() + entry).hexdigest()


def hash_texts(salt: str, texts: Mapping[str, object]) -> str:
    """Hash an entry's texts with a salt. Once the salt is erased, not even a right guess at them can be confirmed."""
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
