"""The times of day that a text holds."""

import re
from collections.abc import Iterator
from datetime import time
from typing import NamedTuple

# A point or a bare hour needs "am" or "pm", since 14.30 could be an amount.
_TIME = re.compile(
    r"(?<![\d:.])(?P<hour>[012]?\d)(?:(?P<by>[:.h])(?P<minute>[0-5]\d)(?::[0-5]\d)?)?(?![:.]?\d)"
    r"(?:\s?(?P<half>[ap])\.?m\b)?",
    re.IGNORECASE,
)


class TimeMatch(NamedTuple):
    start: int
    end: int
    reading: time


def find_times(text: str) -> Iterator[TimeMatch]:
    for found in _TIME.finditer(text):
        hour, minute = int(found["hour"]), int(found["minute"] or 0)
        if found["half"] and 1 <= hour <= 12:
            yield TimeMatch(*found.span(), time(hour % 12 + 12 * (found["half"] in "pP"), minute))
        elif found["by"] not in (None, ".") and hour < 24:
            yield TimeMatch(*found.span(), time(hour, minute))
