"""Finds what differs between two evaluations of a form, so that the second repeats none of the first one's work."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import compress
from operator import is_, not_
from typing import Any, TypeVar

from formside.expressions import Reference
from formside.forms.caching import cache_in_argument
from formside.forms.controls import Control
from formside.forms.design.definition import Definition, PlacedControl

_Key = TypeVar("_Key")
_ABSENT = object()


class ReaderIndex:
    """Which controls have a setting that reads each name."""

    def __init__(self, definition: Definition) -> None:
        self.order_numbers = {placed.control.name: number for number, placed in enumerate(definition.order)}
        self.of_control: dict[str, set[str]] = {}  # to a reader outside it, a repeat stands for all its columns
        self.of_outside: dict[Reference, set[str]] = {}  # variables, globals, and the properties of chats and the user
        for use in definition.uses:
            for reference in use.reads:
                if not isinstance(use.owner, Control):
                    continue
                if reference[0] == "controls" and reference[1:] and reference[1] in definition.value_controls:
                    repeat = definition.placed[reference[1]].repeat
                    read = repeat if repeat and repeat != use.repeat else reference[1]
                    self.of_control.setdefault(read, set()).add(use.owner.name)
                else:
                    self.of_outside.setdefault(reference, set()).add(use.owner.name)


@cache_in_argument
def index_readers(definition: Definition) -> ReaderIndex:
    return ReaderIndex(definition)


class PendingControls:
    """The controls whose rules must be applied again. They come out in an order in which they can be computed."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._order_numbers = index_readers(definition).order_numbers
        self._heap: list[int] = []
        self._rows: dict[str, set[int | None]] = {}

    def add(self, names: Iterable[str], row: int | None = None) -> None:
        """Add controls. Without the number of a row, those in a repeat are added in every row."""
        for name in names:
            if name not in self._rows:
                heapq.heappush(self._heap, self._order_numbers[name])
            self._rows.setdefault(name, set()).add(row)

    def __iter__(self) -> Iterator[tuple[PlacedControl, set[int | None]]]:
        """Take out each control with its rows. More can be added meanwhile."""
        while self._heap:
            placed = self._definition.order[heapq.heappop(self._heap)]
            yield placed, self._rows.pop(placed.control.name)


def list_changed_keys(
    before: Mapping[_Key, Any], after: Mapping[_Key, Any], is_same: Callable[[Any, Any], bool] = is_
) -> list[_Key]:
    """List the keys that were added, changed or removed. By default only the very same object counts as unchanged."""
    if before is after:
        return []
    if len(before) == len(after) and list(before) == list(after):  # the usual case, with no loop in Python
        return list(compress(after, map(not_, map(is_same, before.values(), after.values()))))
    changed = [key for key, value in after.items() if not is_same(before.get(key, _ABSENT), value)]
    return [*changed, *(before.keys() - after.keys())]
