"""Waking up for a chunk costs far more than reading it. So a crowd of streams is read in rounds."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

CROWD = 20  # streams
READS_PER_SECOND = 400
LONGEST_ROUND = 0.3  # seconds


class ReadBatcher:
    def __init__(self) -> None:
        self._streams = 0
        self._next_round = 0.0

    @contextmanager
    def track_stream(self) -> Iterator[None]:
        self._streams += 1
        try:
            yield
        finally:
            self._streams -= 1

    def delay(self) -> float:
        """The seconds until the next round."""
        if self._streams <= CROWD:
            return 0
        if self._next_round <= (now := time.monotonic()):
            self._next_round = now + min(self._streams / READS_PER_SECOND, LONGEST_ROUND)
        return self._next_round - now
