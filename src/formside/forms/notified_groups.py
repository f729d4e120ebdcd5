"""Which groups each published version's notifications may go to.

A version never changes, so its groups are copied here, where a group that is deleted can be taken out.
"""

from sqlalchemy import Column, Connection, Integer, Table, Text, delete, select

from formside.db import insert_missing, metadata, owner_column
from formside.forms.design.definition import Definition
from formside.forms.store import Form, forms

notified_groups = Table(
    "notified_groups",
    metadata,
    owner_column("form_id", "forms.id", primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("group_key", Text, primary_key=True),
)


def list_named(definition: Definition) -> set[str]:
    return {group for notification in definition.notifications for group in notification.groups}


def add_version(connection: Connection, form: Form, number: int, definition: Definition) -> None:
    rows = [{"form_id": form.id, "version": number, "group_key": group} for group in list_named(definition)]
    insert_missing(connection, notified_groups, rows)


def list_groups(connection: Connection, form: Form, version: int | None) -> set[str]:
    return set(connection.scalars(select(notified_groups.c.group_key).filter_by(form_id=form.id, version=version)))


def revoke_group(connection: Connection, workspace: str, key: str) -> int:
    """Take a group out of every version, and count the forms that named it."""
    in_workspace = notified_groups.c.form_id.in_(select(forms.c.id).filter_by(workspace=workspace))
    revoked = delete(notified_groups).where(notified_groups.c.group_key == key, in_workspace)
    return len(set(connection.scalars(revoked.returning(notified_groups.c.form_id))))
