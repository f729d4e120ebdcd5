"""Which groups take each step of a published version's review.

A version never changes, so its groups are copied here, where a group that is deleted can be taken out.
"""

from collections.abc import Collection

from sqlalchemy import Column, Connection, Index, Integer, Table, Text, delete, select

from formside.accounts.users import User
from formside.db import insert_missing, metadata, owner_column
from formside.forms.design.definition import Definition
from formside.forms.store import Form, forms

step_groups = Table(
    "review_groups",
    metadata,
    owner_column("form_id", "forms.id", primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("step", Text, primary_key=True),
    Column("group_key", Text, primary_key=True),
    Index(None, "group_key"),
)


def add_version(connection: Connection, form: Form, number: int, definition: Definition) -> None:
    """Store a new version's groups. They also take over each older step of the same name that has no group left."""
    taken = {(row.version, row.step) for row in connection.execute(select(step_groups).filter_by(form_id=form.id))}
    rows = [
        {"form_id": form.id, "version": version, "step": step.name, "group_key": group}
        for step in definition.review
        for version in range(1, number + 1)
        if (version, step.name) not in taken
        for group in set(step.groups)
    ]
    insert_missing(connection, step_groups, rows)


def list_groups(connection: Connection, form: Form) -> set[str]:
    """List the groups that take any step of a form's latest version."""
    return set(connection.scalars(select(step_groups.c.group_key).filter_by(form_id=form.id, version=form.version)))


def list_steps_of(connection: Connection, user: User, form: Form, version: int) -> set[str]:
    """List the names of a version's steps that this user takes."""
    steps = select(step_groups.c.step).filter_by(form_id=form.id, version=version)
    return set(connection.scalars(steps.where(step_groups.c.group_key.in_(get_reviewing_groups(user)))))


def get_reviewing_groups(user: User) -> Collection[str]:
    """Give a member's groups. Another site can claim any group for its users, so they review nothing."""
    return () if user.only_form or user.external_id else user.groups


def revoke_group(connection: Connection, workspace: str, key: str) -> int:
    """Take a group out of every step, and count the forms that named it."""
    in_workspace = step_groups.c.form_id.in_(select(forms.c.id).filter_by(workspace=workspace))
    revoked = delete(step_groups).where(step_groups.c.group_key == key, in_workspace)
    return len(set(connection.scalars(revoked.returning(step_groups.c.form_id))))
