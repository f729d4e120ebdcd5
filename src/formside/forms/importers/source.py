"""An object of the file that is being imported. It remembers which keys were read, so that the rest can be reported."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from formside.forms.importers.coercion import read_number
from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.serialization import join_path

MAX_DEPTH = 60


class SourceObject:
    """Reads the keys of one JSON object. A value of the wrong type counts as absent, and stays unread."""

    def __init__(self, raw: Mapping[str, Any], path: str = "", depth: int = 0) -> None:
        if depth > MAX_DEPTH:
            raise Invalid(FieldError("", _("A form to import can be nested up to %(limit)d deep.", limit=MAX_DEPTH)))
        self.raw, self.path, self._depth = raw, path, depth
        self._read: set[str] = set()
        self._parts: dict[str, list[SourceObject]] = {}
        self.is_claimed = False  # a control answers for its unread keys

    def __contains__(self, key: str) -> bool:
        return has_content(self.raw.get(key))

    def path_of(self, key: str) -> str:
        return join_path(self.path, key)

    def take(self, key: str, *types: type) -> Any:
        value = self.raw.get(key)
        if types and not isinstance(value, types):
            return None
        self._read.add(key)
        return value

    def skip(self, *keys: str) -> None:
        """Count keys as read, since they have no effect here."""
        self._read.update(keys)

    def find_key(self, *keys: str) -> str:
        """Give the first of these keys that has a value, or else the first."""
        return next((key for key in keys if key in self), keys[0])

    def get_text(self, key: str) -> str:
        return str(self.take(key, str) or "").strip()

    def get_flag(self, key: str, default: bool = False) -> bool:
        value = self.take(key, bool, str, int)
        return default if value in (None, "") else value not in (False, "false")

    def get_number(self, key: str) -> Decimal | None:
        if (number := read_number(self.raw.get(key))) is not None:
            self._read.add(key)
        return number

    def get_count(self, key: str) -> int | None:
        return None if (number := self.get_number(key)) is None else int(number)

    def get_part(self, key: str) -> "SourceObject":
        """Give the object under a key, or an empty one."""
        if not isinstance(value := self.raw.get(key), dict):
            return SourceObject({}, self.path_of(key))
        return self._parts.setdefault(key, [SourceObject(value, self.path_of(key), self._depth + 1)])[0]

    def list_parts(self, key: str, plain_as: str = "value") -> list["SourceObject"]:
        """Give the objects of a list, or of a list of lists. A plain item counts as an object with one key."""
        if not isinstance(items := self.raw.get(key), list):
            return []
        if key not in self._parts:
            self._parts[key] = [
                SourceObject(item if isinstance(item, dict) else {plain_as: item}, path, self._depth + 1)
                for path, item in _flatten(items, self.path_of(key))
            ]
        return self._parts[key]

    def list_unread(self, prefix: str = "") -> Iterator[tuple[str, str, Any]]:
        """List the dotted key, path and value of all that was not read, apart from what other controls answer for."""
        for key, value in self.raw.items():
            if key in self._read:
                continue
            if key not in self._parts:
                yield prefix + key, self.path_of(key), value
            for part in self._parts.get(key, ()):
                if not part.is_claimed:
                    yield from part.list_unread(f"{prefix}{key}.")


def has_content(value: object) -> bool:
    """Whether a value says anything. Builders write out every key, most of them empty or false."""
    pending = [value]
    while pending:
        if isinstance(each := pending.pop(), dict | list):
            pending += each.values() if isinstance(each, dict) else each
        elif each is not None and each is not False and each not in ("", '""'):
            return True
    return False


def _flatten(items: list[Any], path: str) -> Iterator[tuple[str, Any]]:
    for index, item in enumerate(items):
        if isinstance(item, list):
            yield from ((f"{path}[{index}][{at}]", each) for at, each in enumerate(item))
        elif item is not None:
            yield f"{path}[{index}]", item
