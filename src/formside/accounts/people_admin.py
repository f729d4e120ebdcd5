"""What staff do to a workspace's settings, people, groups and tokens, each with its entry in the audit log."""

from msgspec import structs
from sqlalchemy import Connection

from formside.accounts import groups, passwords, tokens, users, workspaces
from formside.accounts.groups import Group
from formside.accounts.permissions import MEMBER
from formside.accounts.users import Profile, User
from formside.accounts.workspaces import Workspace
from formside.audit import admin_log


def change_workspace(connection: Connection, actor: User, workspace: Workspace) -> None:
    before = workspaces.get(connection, actor.workspace)
    workspaces.change(connection, actor.workspace, workspace)
    admin_log.record_change(connection, actor, "workspace", actor.workspace, before, workspace)


def add_person(connection: Connection, actor: User, profile: Profile) -> User:
    person = users.add(connection, actor.workspace, profile)
    record_person_change(connection, actor, "added", person)
    return person


def change_person(connection: Connection, actor: User, user_id: str, profile: Profile) -> None:
    before = users.get(connection, actor.workspace, user_id)
    if (after := users.change(connection, actor.workspace, user_id, profile)) != before:
        record_person_change(connection, actor, "changed", after, before)
    if after.enabled != before.enabled:  # on enabling too, since 1.0.0 kept those of a disabled person
        tokens.revoke_all(connection, user_id, "session", "invitation")
    if before.email and after.email != before.email:  # a link may have been mailed to the wrong person
        tokens.revoke_all(connection, user_id, "invitation")


def change_own_email(connection: Connection, user: User, email: str | None) -> None:
    workspaces.lock(connection, user.workspace)
    profile = structs.replace(users.get(connection, user.workspace, user.id).profile, email=email)
    users.change(connection, user.workspace, user.id, profile)
    if profile.email != user.email:
        tokens.revoke_all(connection, user.id, "invitation")


def invite_person(connection: Connection, actor: User, person: User) -> str:
    """Issue the secret of a person's password link."""
    secret = passwords.issue_link(connection, person)
    record_person_change(connection, actor, "invited", person)
    return secret


def change_own_password(connection: Connection, user: User, password_hash: str, *, revoke_tokens: bool) -> str:
    """Set a user's password, and return a new session's secret."""
    session = passwords.set_password(connection, user, password_hash)
    if revoke_tokens and tokens.list_api_tokens(connection, user.id):
        tokens.revoke_all(connection, user.id, "api")
        _record_token_change(connection, user, "revoked", user)
    return session


def record_person_change(
    connection: Connection, actor: admin_log.Actor, verb: str, person: User, before: User | None = None
) -> None:
    """Write the audit entry for a change to a person.

    It names them only if they are or were staff, whom the log also names when they act.
    """
    states = [each for each in (before, person) if each]
    description = " → ".join(dict.fromkeys(map(_describe_access, states)))
    admin_log.record_admin_action(
        connection,
        actor,
        f"person.{verb}",
        admin_log.describe_actor(person) if any(map(_is_staff, states)) else None,
        description,
    )


def issue_token(connection: Connection, actor: User, person: User, label: str) -> str:
    secret = tokens.issue(connection, "api", person.id, label)
    _record_token_change(connection, actor, "issued", person)
    return secret


def revoke_token(connection: Connection, actor: User, person: User, token_id: str) -> None:
    tokens.revoke(connection, person.id, token_id)
    _record_token_change(connection, actor, "revoked", person)


def save_group(connection: Connection, actor: User, group: Group, *, is_new: bool) -> None:
    before = groups.list_all(connection, actor.workspace).get(group.key)
    if not (before or is_new):
        raise groups.not_found_error(group.key)
    (groups.add if is_new else groups.save)(connection, actor.workspace, group)
    had, has = set(before.permissions if before else ()), set(group.permissions)
    changes = [*(f"+{each}" for each in sorted(has - had)), *(f"−{each}" for each in sorted(had - has))]
    if before and before.title != group.title:
        changes.append("title")
    if changes or not before:
        admin_log.record_admin_action(
            connection, actor, "group.changed" if before else "group.added", group.key, ", ".join(changes)
        )


def remove_group(connection: Connection, actor: User, key: str) -> None:
    if before := groups.list_all(connection, actor.workspace).get(key):
        groups.remove(connection, actor.workspace, key)
        admin_log.record_change(connection, actor, "group", key, before, None)


def _record_token_change(connection: Connection, actor: User, verb: str, person: User) -> None:
    if _is_staff(actor):  # a member's own tokens are their own affair, and an entry would name them
        admin_log.record_admin_action(
            connection, actor, f"token.{verb}", admin_log.describe_actor(person) if _is_staff(person) else None
        )


def _is_staff(person: User) -> bool:
    return bool(person.permissions - MEMBER)


def _describe_access(person: User) -> str:
    return f"groups: {', '.join(sorted(person.groups)) or '–'}" + ("" if person.enabled else "; disabled")
