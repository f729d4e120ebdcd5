"""New workspaces, and their first people."""

from sqlalchemy import Connection

from formside import shapes
from formside.accounts import changes, groups, passwords, tokens, users, workspaces
from formside.accounts.permissions import ADMIN
from formside.accounts.users import Profile, User
from formside.accounts.workspaces import DEFAULT, Workspace
from formside.audit import index, log, policy
from formside.i18n import _
from formside.problems import Fault, Invalid, NotFound
from formside.shapes import Key, Title


def found(connection: Connection, key: str, title: str) -> None:
    from formside.providers import store as providers  # with its HTTP client, which most commands never need

    workspaces.lock(connection, DEFAULT)
    if workspaces.find(connection, key):
        raise Invalid(Fault("key", _("Another workspace has this key.")))
    workspaces.add(connection, key, Workspace(title=title))
    groups.add_roles(connection, key)
    providers.add_builtin(connection, key)
    log.begin(connection, key)
    index.begin(connection, key)
    policy.begin(connection, key)


def enrol(connection: Connection, workspace: str, name: str, role: str) -> User:
    """The user of this name, in this role's group. Whatever is missing is created."""
    shapes.parse(workspace, Key, "workspace")
    name = shapes.parse(name.strip(), Title, "name")
    workspaces.lock(connection, DEFAULT)
    if not workspaces.find(connection, workspace):
        found(connection, workspace, workspace)
    if user := users.named(connection, workspace, name):
        profile = Profile(name=user.name, username=name, groups=(*user.groups, role), enabled=user.enabled)
        return users.change(connection, workspace, user.id, profile)
    return users.add(connection, workspace, Profile(name=name, username=name, groups=(role,)))


def setup_secret(connection: Connection) -> str | None:
    """The secret of a link that creates the administrator, while there is none."""
    return None if users.administrators(connection, DEFAULT) else tokens.issue(connection, "setup", None)


def check_setup(connection: Connection, secret: str) -> None:
    can_sign_in = any(user.has_password for user in users.administrators(connection, DEFAULT))
    if can_sign_in or not tokens.is_valid(connection, secret, "setup"):
        detail = _("This link has been used or has expired. Until an administrator exists, each start prints one.")
        raise NotFound(detail, code="link_expired")


def set_up(connection: Connection, secret: str, name: str, username: str, password_hash: str) -> tuple[User, str]:
    """Create the administrator. Gives a session too."""
    workspaces.lock(connection, DEFAULT)
    check_setup(connection, secret)
    tokens.revoke_all(connection, None, "setup")
    user = users.add(connection, DEFAULT, Profile(name=name, username=username, groups=(ADMIN,)))
    changes.note_person(connection, user, "added", user)
    return user, passwords.replace(connection, user.id, password_hash)
