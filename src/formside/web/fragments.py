"""Lets a reply to a live form leave out what its page already shows.

The controls of a screen are drawn as a tree of fragments. A reply has an id, which the page sends back with its next
request. If this process still remembers that drawing, the next reply holds only the fragments that differ from it.
Otherwise it holds them all, so nothing is lost when another server answers.
"""

import re
import secrets
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from threading import Lock
from typing import Generic, Self, TypeVar

from cachetools import TTLCache
from markupsafe import Markup

INSIDE = Markup("<!-- inside -->")  # where a container's HTML takes its children. No user's text can be a comment
REMEMBERED_FOR = 600  # seconds
REMEMBERED_SIZE = 10_000_000  # characters of HTML and typed text

_ROOT = re.compile(r'\s*<([\w-]+)[^>]*?\sid="([^"]*)"')
_Page = TypeVar("_Page")


@dataclass(frozen=True, slots=True, eq=False)
class Fragment:
    """One element with an id. It is drawn again only if it may have changed, so the same object is the same HTML."""

    tag: str
    id: str
    start: str
    children: tuple["Fragment", ...] | None  # None where it is no container
    end: str
    size: int

    @classmethod
    def parse(cls, html: str, children: Iterable["Fragment"] | None = None, wrapper_id: str = "") -> Self:
        """Make a fragment of an element's HTML. A container's has `INSIDE` in the place of its children.

        HTML that does not begin with an element that has an id is wrapped in one.
        """
        if not (root := _ROOT.match(html)):
            return cls.parse(f'<div id="{wrapper_id}">{html}</div>', children)
        if children is None:
            return cls(root[1], root[2], str(html).strip(), None, "", len(html))
        start, _inside, end = str(html).strip().partition(INSIDE)
        inside = tuple(children)
        return cls(root[1], root[2], str(start), inside, str(end), len(html) + sum(each.size for each in inside))

    def to_html(self) -> str:
        return "".join([self.start, *(each.to_html() for each in self.children or ()), self.end])


class Drawing:
    """The fragments of one reply. Given what its page shows, it draws stand-ins for them, and patches to go with it."""

    def __init__(self, shown: "Drawing | None" = None) -> None:
        self.id = secrets.token_hex(8)
        self.is_partial = shown is not None
        self._shown: Mapping[str, Fragment] = shown._roots if shown else {}
        self._roots: dict[str, Fragment] = {}
        self._patches: list[str] = []

    @property
    def size(self) -> int:
        return sum(each.size for each in self._roots.values())

    def draw(self, root: Fragment) -> Markup:
        self._roots[root.id] = root
        return Markup(self._compare(root, self._shown.get(root.id)))

    def take_patches(self) -> Markup:
        """Give the changed fragments, each to replace the element with its id. Call it last."""
        patches, self._patches, self._shown = self._patches, [], {}
        return Markup("".join(patches))

    def _compare(self, new: Fragment, old: Fragment | None) -> str:
        if old is None or old.tag != new.tag:
            return new.to_html()
        if new is not old and not self._compare_children(new, old):
            shown = {each.id: each for each in old.children or ()}
            inside = "".join(self._compare(each, shown.get(each.id)) for each in new.children or ())
            self._patches.append(f"<template data-patch>{new.start}{inside}{new.end}</template>")
        return f'<{new.tag} id="{new.id}" data-unchanged></{new.tag}>'

    def _compare_children(self, new: Fragment, old: Fragment) -> bool:
        """Patch a container's children where they stand. Gives False if the container itself needs a patch."""
        if new.children is None or old.children is None or (new.start, new.end) != (old.start, old.end):
            return False
        pairs = zip(new.children, old.children, strict=False)
        changed = [(child, shown) for child, shown in pairs if child is not shown]
        if len(new.children) != len(old.children) or any((a.tag, a.id) != (b.tag, b.id) for a, b in changed):
            return False
        for child, shown in changed:
            self._compare(child, shown)
        return True


class RecentPages(Generic[_Page]):
    """What this process last drew for each page. It forgets the oldest first, and all after `REMEMBERED_FOR`."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._pages = TTLCache[Hashable, tuple[_Page, int]](
            REMEMBERED_SIZE, REMEMBERED_FOR, getsizeof=lambda entry: entry[1]
        )

    def find(self, key: Hashable) -> _Page | None:
        with self._lock:
            entry = self._pages.get(key)
        return entry[0] if entry else None

    def remember(self, key: Hashable, page: _Page, size: int) -> None:
        with self._lock:
            self._pages[key] = page, min(max(size, 10_000), REMEMBERED_SIZE)

    def forget(self, key: Hashable) -> None:
        with self._lock:
            self._pages.pop(key, None)
