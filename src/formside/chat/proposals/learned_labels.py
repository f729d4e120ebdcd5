"""Stores what a form has learned of its documents. It holds labels and places, and no value."""

from collections.abc import Mapping

from sqlalchemy import Column, Connection, Table, Text, delete, select

from formside.db import Json, metadata, owner_column
from formside.db.schema import dialect_insert
from formside.extraction.lessons import Lesson
from formside.forms.store import forms
from formside.serialization import JsonStruct


class Learned(JsonStruct, frozen=True):
    """What one control has learned."""

    lessons: tuple[Lesson, ...] = ()
    teachers: tuple[int, ...] = ()  # short checksums of the latest documents, so that none counts twice


learned_labels = Table(
    "learned_labels",
    metadata,
    owner_column("form_id", "forms.id", primary_key=True),
    Column("control", Text, primary_key=True),
    Column("learned", Json(Learned), nullable=False),
)


def get_all(connection: Connection, workspace: str, form_key: str) -> dict[str, Learned]:
    """Give what each of a form's controls has learned."""
    query = select(learned_labels).join(forms).where(forms.c.workspace == workspace, forms.c.key == form_key)
    return {row.control: row.learned for row in connection.execute(query.order_by(learned_labels.c.control))}


def save(connection: Connection, form_id: str, changed: Mapping[str, Learned]) -> None:
    for control, learned in changed.items():
        insert = dialect_insert(connection.dialect.name, learned_labels)
        insert = insert.values(form_id=form_id, control=control, learned=learned)
        connection.execute(
            insert.on_conflict_do_update(index_elements=["form_id", "control"], set_={"learned": learned})
        )


def forget(connection: Connection, form_id: str, control: str) -> None:
    """Clear what one control has learned or, with no name, the whole form."""
    only = {"control": control} if control else {}
    connection.execute(delete(learned_labels).filter_by(form_id=form_id, **only))
