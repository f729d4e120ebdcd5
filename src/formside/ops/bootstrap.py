"""New workspaces, and their first people."""

from msgspec import structs
from sqlalchemy import Connection

from formside import serialization
from formside.accounts import groups, passwords, people_admin, tokens, users, workspaces
from formside.accounts.permissions import ADMIN
from formside.accounts.users import Profile, User
from formside.accounts.workspaces import DEFAULT_WORKSPACE, Workspace
from formside.audit import index, log, policy
from formside.i18n import _
from formside.problems import FieldError, Invalid, NotFound
from formside.serialization import Key, Title


def create_workspace(connection: Connection, key: str, title: str) -> None:
    from formside.providers import store as providers  # with its HTTP client, which most commands never need

    workspaces.lock(connection, DEFAULT_WORKSPACE)
    if workspaces.find(connection, key):
        raise Invalid(FieldError("key", _("Another workspace has this key.")))
    workspaces.add(connection, key, Workspace(title=title))
    groups.add_roles(connection, key)
    providers.add_builtin(connection, key)
    log.initialize(connection, key)
    index.initialize(connection, key)
    policy.initialize(connection, key)


def ensure_user(connection: Connection, workspace: str, name: str, role: str) -> User:
    """Return the user of this name, in this role's group. The workspace and the user are created if missing."""
    serialization.parse(workspace, Key, "workspace")
    name = serialization.parse(name.strip(), Title, "name")
    workspaces.lock(connection, DEFAULT_WORKSPACE)
    if not workspaces.find(connection, workspace):
        create_workspace(connection, workspace, workspace)
    if user := users.find_by_username(connection, workspace, name):
        profile = structs.replace(user.profile, groups=(*user.groups, role))
        return users.change(connection, workspace, user.id, profile)
    return users.add(connection, workspace, Profile(name=name, username=name, groups=(role,)))


def issue_setup_secret(connection: Connection) -> str | None:
    """Issue the secret of the link that creates the first administrator, or return None if there is one."""
    return None if users.list_administrators(connection, DEFAULT_WORKSPACE) else tokens.issue(connection, "setup", None)


def check_setup_secret(connection: Connection, secret: str) -> None:
    can_sign_in = any(user.has_password for user in users.list_administrators(connection, DEFAULT_WORKSPACE))
    if can_sign_in or not tokens.is_valid(connection, secret, "setup"):
        detail = _("This link has been used or has expired. Until an administrator exists, each start prints one.")
        raise NotFound(detail, code="link_expired")


def create_first_administrator(
    connection: Connection, secret: str, name: str, username: str, password_hash: str
) -> tuple[User, str]:
    """Create the first administrator, and return them with a session's secret."""
    workspaces.lock(connection, DEFAULT_WORKSPACE)
    check_setup_secret(connection, secret)
    tokens.revoke_all(connection, None, "setup")
    user = users.add(connection, DEFAULT_WORKSPACE, Profile(name=name, username=username, groups=(ADMIN,)))
    people_admin.record_person_change(connection, user, "added", user)
    return user, passwords.set_password(connection, user, password_hash)
