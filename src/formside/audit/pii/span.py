"""What every finder yields."""

from typing import NamedTuple


class PiiSpan(NamedTuple):
    """Where a text holds personal data, and of what kind, such as `NAME` or `CARD`. The end is exclusive."""

    start: int
    end: int
    kind: str
