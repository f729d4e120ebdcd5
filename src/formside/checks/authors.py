"""Marks, finds and removes the checks that one designer wrote, which hold their prompts and values."""

from collections.abc import Iterator

from msgspec import structs
from sqlalchemy import Column, Connection, Table, delete, select, update

from formside import serialization
from formside.checks.outcomes import outcomes
from formside.db import now
from formside.forms import store
from formside.forms.design.definition import Definition
from formside.forms.design.saved_checks import Check
from formside.forms.store import Form, revisions
from formside.forms.versions import versions

# Each table of definitions, with the column that tells a form's rows apart.
_DEFINITIONS = ((revisions, revisions.c.position), (versions, versions.c.number))


def sign_new_prompts(before: Definition, after: Definition, author: str) -> Definition:
    """Make someone the author of the checks whose prompts their edit has changed."""
    if after.checks == before.checks:
        return after
    known = {(each.prompt, each.earlier) for each in before.checks}
    checks = (
        each if (each.prompt, each.earlier) in known else structs.replace(each, author=author) for each in after.checks
    )
    return structs.replace(after, checks=tuple(checks))


def sign_replacement(before: Definition | None, after: Definition, author: str) -> Definition:
    """Sign the checks of a whole definition that a program sends. Leaving a check's author out does not unsign it."""
    known = {each.question: each.author for each in before.checks} if before else {}
    checks = (structs.replace(each, author=each.author or known.get(each.question, author)) for each in after.checks)
    signed = structs.replace(after, checks=tuple(checks))
    return sign_new_prompts(before, signed, author) if before else signed


def list_checks(connection: Connection, form: Form, author: str) -> list[Check]:
    """List an author's checks in a form's draft, or else the last that its undo steps and versions still hold."""
    held = (definition for *_where, definition in _list_definitions(connection, form, author))
    for definition in (store.get_draft(connection, form), *held):
        if found := [each for each in definition.checks if each.author == author]:
            return found
    return []


def remove_checks(connection: Connection, form: Form, author: str) -> None:
    """Take an author's checks out of a form's draft, undo steps and versions, and delete their outcomes."""
    store.change(connection, form, updated=now())  # which locks it, and outdates an edit that is under way
    for table, column, number, definition in list(_list_definitions(connection, form, author)):
        questions = [each.question for each in definition.checks if each.author == author]
        connection.execute(delete(outcomes).filter_by(form_id=form.id).where(outcomes.c.question.in_(questions)))
        rest = structs.replace(definition, checks=tuple(each for each in definition.checks if each.author != author))
        row = update(table).where(table.c.form_id == form.id, column == number)
        connection.execute(row.values(definition=serialization.encode(rest)))


def _list_definitions(
    connection: Connection, form: Form, author: str
) -> Iterator[tuple[Table, Column[int], int, Definition]]:
    for table, column in _DEFINITIONS:
        query = select(column, table.c.definition).where(
            table.c.form_id == form.id, table.c.definition.contains(author)
        )
        for number, stored in connection.execute(query.order_by(column.desc())).all():
            yield table, column, number, store.decode(stored)
