"""Reads many open streams together, at intervals, since waking up for a chunk costs far more than reading it."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

MAX_UNBATCHED_STREAMS = 20
READS_PER_SECOND = 400
MAX_INTERVAL = 0.3  # seconds


class ReadBatcher:
    def __init__(self) -> None:
        self._streams = 0
        self._next_read = 0.0

    @contextmanager
    def track_stream(self) -> Iterator[None]:
        self._streams += 1
        try:
            yield
        finally:
            self._streams -= 1

    def delay(self) -> float:
        """Give the seconds until the streams are next read."""
        if self._streams <= MAX_UNBATCHED_STREAMS:
            return 0
        if self._next_read <= (now := time.monotonic()):
            self._next_read = now + min(self._streams / READS_PER_SECOND, MAX_INTERVAL)
        return self._next_read - now
