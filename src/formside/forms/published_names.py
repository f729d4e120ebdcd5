"""The names that a form's versions have used. Submissions are stored under them, so a new control is given none."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import Connection, select

from formside import serialization
from formside.forms.store import Form
from formside.forms.versions import versions


class _Named(Struct):
    """Only the names in a definition, which decode in a fraction of the time that the whole takes."""

    name: str = ""
    controls: "tuple[_Named, ...]" = ()
    variables: "tuple[_Named, ...]" = ()


class PublishedNames(NamedTuple):
    controls: frozenset[str]
    variables: frozenset[str]

    @classmethod
    def load(cls, connection: Connection, form: Form) -> "PublishedNames":
        """Load the names, or give those that are kept: each of the designer's requests needs them."""
        if not (kept := _get_kept_names(form.id, form.version)):
            stored = connection.scalars(
                select(versions.c.definition).filter_by(form_id=form.id).where(versions.c.number <= (form.version or 0))
            )
            named = [serialization.load(each, _Named) for each in stored]
            controls = frozenset(name for each in named for name in _list_names(each.controls))
            kept.append(cls(controls, frozenset(name for each in named for name in _list_names(each.variables))))
        return kept[0]


@lru_cache(maxsize=128)
def _get_kept_names(_form_id: str, _version: int | None) -> list[PublishedNames]:
    """Give the place that keeps a form's names in this process, until its next version."""
    return []


def _list_names(items: Sequence[_Named]) -> Iterator[str]:
    for item in items:
        yield item.name
        yield from _list_names(item.controls)
