"""The names that a form's versions have used. Submissions are stored under them, so a new control is given none."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, Self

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
    def load(cls, connection: Connection, form: Form) -> Self:
        stored = connection.scalars(select(versions.c.definition).filter_by(form_id=form.id))
        names = list(map(_read_names, stored))
        return cls(
            frozenset().union(*(each.controls for each in names)),
            frozenset().union(*(each.variables for each in names)),
        )


@lru_cache(maxsize=256)
def _read_names(stored: str) -> PublishedNames:
    """Read one version's names. It is cached, since each of the designer's requests needs those of all versions."""
    named = serialization.load(stored, _Named)
    return PublishedNames(frozenset(_list_names(named.controls)), frozenset(_list_names(named.variables)))


def _list_names(items: Sequence[_Named]) -> Iterator[str]:
    for item in items:
        yield item.name
        yield from _list_names(item.controls)
