"""Lets threads run their short SQLite transactions one after another, in the order of their arrival.

Python's driver lets go of the interpreter for every column that it reads. Threads that query at once therefore spend
much of their time on waking each other, and all finish late. A slow transaction soon loses its turn, and goes on
beside the others.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

TURN_SECONDS = 0.02


class Turns:
    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._line: deque[threading.Condition] = deque()  # the first has the turn
        self._ends = 0.0

    @contextmanager
    def take(self) -> Iterator[None]:
        """Wait until all who came earlier have finished, or have run out of time."""
        with self._guard:
            self._line.append(mine := threading.Condition(self._guard))
            if self._line[0] is mine:
                self._ends = time.monotonic() + TURN_SECONDS
            while mine in self._line and self._line[0] is not mine:
                if (left := self._ends - time.monotonic()) > 0:
                    mine.wait(left)
                else:
                    self._pass_on()
        try:
            yield
        finally:
            with self._guard:
                if self._line and self._line[0] is mine:
                    self._pass_on()

    def _pass_on(self) -> None:
        self._line.popleft()
        self._ends = time.monotonic() + TURN_SECONDS
        if self._line:
            self._line[0].notify()
