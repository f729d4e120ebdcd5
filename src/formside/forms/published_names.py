"""The names that a form's versions have used. Submissions are stored under them, so a new control is given none."""

from collections.abc import Iterator, Sequence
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
        definitions = [serialization.load(each, _Named) for each in stored]
        return cls(
            frozenset(name for each in definitions for name in _list_names(each.controls)),
            frozenset(name for each in definitions for name in _list_names(each.variables)),
        )


def _list_names(items: Sequence[_Named]) -> Iterator[str]:
    for item in items:
        yield item.name
        yield from _list_names(item.controls)
