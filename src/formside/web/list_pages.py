"""Numbered pages of a list that is sorted by name, with its search. `list-pages.html` draws both."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

from formside.web.form_fields import FormFields

T = TypeVar("T")

ROWS = 50
_MAX_WORDS = 20


@dataclass(frozen=True)
class ListPage(Generic[T]):
    items: list[T]
    number: int  # from 1
    last: int
    search: str


def select_page(items: Iterable[T], fields: FormFields, describe: Callable[[T], str]) -> ListPage[T]:
    """Keep the items whose description has each word of the field `q`, and give the `page` that is asked for.

    A page past the end, as after a deletion, gives the last one.
    """
    search = fields.get_text("q")
    words = search.casefold().split()[:_MAX_WORDS]
    found = [item for item in items if all(word in describe(item).casefold() for word in words)]
    last = math.ceil(len(found) / ROWS) or 1
    number = min(max(fields.get_int("page") or 1, 1), last)
    return ListPage(found[(number - 1) * ROWS : number * ROWS], number, last, search)
