"""Groups, and the permissions that each is granted."""

from sqlalchemy import Column, Connection, Table, Text, delete, select

from formside.accounts.permissions import ADMIN, ROLES, Permission
from formside.db import Json, metadata, upsert, workspace_column
from formside.i18n import _
from formside.problems import Conflict, FieldError, Invalid, NotFound
from formside.serialization import JsonStruct, Key, Title

# Groups that no table lists. They can carry readership and tool grants, but no permission.
VISITORS = "visitors"
EMBEDDED = "embedded"


class Group(JsonStruct, frozen=True):
    key: Key
    title: Title
    permissions: tuple[Permission, ...] = ()


groups = Table(
    "groups",
    metadata,
    workspace_column(primary_key=True),
    Column("key", Text, primary_key=True),
    Column("title", Text, nullable=False),
    Column("permissions", Json(tuple[Permission, ...]), nullable=False),
)

_ROLE_TITLES = {key: title for key, (title, _permissions) in ROLES.items()}


def add_roles(connection: Connection, workspace: str) -> None:
    for key, (title, permissions) in ROLES.items():
        save(connection, workspace, Group(key=key, title=title, permissions=tuple(sorted(permissions))))


def list_all(connection: Connection, workspace: str) -> dict[str, Group]:
    """List a workspace's groups by key. A role's title is translated, until someone gives it another."""
    rows = connection.execute(select(groups).where(groups.c.workspace == workspace).order_by(groups.c.key))
    return {
        key: Group(key, _(title) if title == _ROLE_TITLES.get(key) else title, permissions)
        for _workspace, key, title, permissions in rows
    }


def find_untranslated(connection: Connection, workspace: str, key: str) -> Group | None:
    row = connection.execute(select(groups).filter_by(workspace=workspace, key=key)).first()
    return Group(key, row.title, row.permissions) if row else None


def not_found_error(key: str) -> NotFound:
    return NotFound(_("There is no group “%(key)s”.", key=key))


def add(connection: Connection, workspace: str, group: Group) -> None:
    if group.key in list_all(connection, workspace):
        raise Invalid(FieldError("key", _("Another group has this key.")))
    save(connection, workspace, group)


def save(connection: Connection, workspace: str, group: Group) -> None:
    if group.key in (VISITORS, EMBEDDED):  # outsiders would get whatever this group is granted
        raise Invalid(FieldError("key", _("Another group has this key.")))
    if group.key == ADMIN and Permission.PEOPLE_MANAGE not in group.permissions:
        message = _("Administrators must be able to manage people, or nobody could undo this.")
        raise Invalid(FieldError("permissions", message))
    original = _ROLE_TITLES.get(group.key)
    title = original if original and group.title == _(original) else group.title
    upsert(connection, groups, workspace=workspace, key=group.key, title=title, permissions=group.permissions)


def remove(connection: Connection, workspace: str, key: str) -> None:
    """Delete a group with its memberships. `workflows/group_grants.py` revokes what it was granted."""
    if key in ROLES:
        raise Conflict(_("This group is a role, so it cannot be deleted."), code="role")
    connection.execute(delete(groups).where(groups.c.workspace == workspace, groups.c.key == key))
