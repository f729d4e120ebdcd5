"""Signs in an identity provider's users, and adds or updates their member accounts.

A member is found by the provider's subject, never by a name or an address, which people can often change there.
"""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from sqlalchemy import Column, Connection, Table, Text, select

from formside.accounts import groups, people_admin, tokens, users, workspaces
from formside.accounts.oidc import issuers
from formside.accounts.oidc.issuers import Issuer
from formside.accounts.oidc.protocol import SignedInPerson
from formside.accounts.users import Profile, User
from formside.audit import admin_log
from formside.db import metadata, owner_column, upsert, workspace_column
from formside.email_addresses import normalize_address
from formside.i18n import _
from formside.problems import Conflict, Forbidden

# Groups are read only at signing in, so this is how long they can be out of date.
SESSION_LIFETIME = timedelta(hours=12)

identities = Table(
    "identities",
    metadata,
    workspace_column(primary_key=True),
    Column("issuer", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    owner_column("user_id", "users.id", index=True),
)

Claims = Mapping[str, Any]


def list_connected_users(connection: Connection, workspace: str) -> set[str]:
    """List the ids of the members who can sign in through the workspace's provider."""
    if not (stored := issuers.find(connection, workspace)):
        return set()
    query = select(identities.c.user_id).filter_by(workspace=workspace, issuer=stored.discovery.issuer)
    return set(connection.scalars(query))


def sign_in(connection: Connection, workspace: str, person: SignedInPerson, joining: User | None) -> str | None:
    """Add or update the member whom the claims describe, and return a session's secret.

    `joining` is a member who signed in by password, and is connecting this identity to their account.

    Someone in no group gets None. An exception would roll back the removal of the groups that they have lost.
    """
    workspaces.lock(connection, workspace)
    claims, issuer = person.claims, issuers.get(connection, workspace).issuer
    identity = {"workspace": workspace, "issuer": claims["iss"], "subject": claims["sub"]}
    linked_user_id = connection.scalar(select(identities.c.user_id).filter_by(**identity))
    if joining and linked_user_id not in (None, joining.id):
        raise Conflict(_("That identity belongs to another account here."), code="identity_taken")
    member = users.get(connection, workspace, linked_user_id) if linked_user_id else joining
    granted = issuer.map_groups(claims) & groups.list_all(connection, workspace).keys()
    if issuer.lacks_groups(claims):
        _refuse_unknown_groups(issuer, person, is_enough=bool(granted) and (not member or member.groups <= granted))
    if not (granted or linked_user_id):
        return None

    if member:
        user = _update_member(connection, users.get(connection, workspace, member.id), claims, granted)
    else:
        user = _add_member(connection, workspace, claims, granted)
    upsert(connection, identities, **identity, user_id=user.id)
    if not granted:
        tokens.revoke_all(connection, user.id, "session")
        return None
    return tokens.issue(connection, "session", user.id, lifetime=SESSION_LIFETIME)


def _refuse_unknown_groups(issuer: Issuer, person: SignedInPerson, *, is_enough: bool) -> None:
    """Refuse, changing nothing, if a missing groups claim need not mean that the person is in no group.

    `is_enough` says that the groups for everyone let them in, and that they would lose none.
    """
    if issuer.has_overage(person.claims):
        detail = _(
            "The identity provider left out your groups, because you are in too many. Nothing was changed. "
            "Ask an administrator to have it send only the groups that are assigned to this application."
        )
        raise Forbidden(detail, code="groups_unknown")
    if person.user_info_failure and not is_enough:
        detail = _(
            "Your groups could not be read, so nothing was changed. %(cause)s "
            "Ask an administrator to have the claim “%(claim)s” put in the ID token.",
            cause=person.user_info_failure,
            claim=issuer.groups_claim,
        )
        raise Forbidden(detail, code="groups_unknown")


def _add_member(connection: Connection, workspace: str, claims: Claims, granted: set[str]) -> User:
    username = _get_first_claim(claims, "preferred_username", "email", "upn", "unique_name", "sub")
    if users.find_by_username(connection, workspace, username):
        detail = _(
            "There is already an account named “%(username)s”. If it is yours, sign in with its password, and connect "
            "it on the Account page. If not, ask an administrator to rename it.",
            username=username,
        )
        raise Conflict(detail, code="username_taken")
    name = _get_first_claim(claims, "name") or username
    user = users.add(connection, workspace, Profile(name, username, tuple(granted), email=_get_email(claims)))
    people_admin.record_person_change(connection, _make_actor(workspace), "added", user)
    return user


def _update_member(connection: Connection, before: User, claims: Claims, granted: set[str]) -> User:
    if not before.enabled:
        raise Forbidden(_("Your account is disabled. Ask an administrator."), code="disabled")
    name, email = _get_first_claim(claims, "name") or before.name, _get_email(claims) or before.email
    profile = Profile(name, before.username or "", tuple(granted), email=email)
    if (after := users.change(connection, before.workspace, before.id, profile)) != before:
        people_admin.record_person_change(connection, _make_actor(before.workspace), "changed", after, before)
    return after


def _get_email(claims: Claims) -> str | None:
    """Give the claimed address, unless the provider says that it has not verified it."""
    is_unverified = claims.get("email_verified") in (False, "false")
    return None if is_unverified else normalize_address(_get_first_claim(claims, "email"))


def _get_first_claim(claims: Claims, *names: str) -> str:
    texts = (claims[name].strip()[:200] for name in names if isinstance(claims.get(name), str))
    return next(filter(None, texts), "")


def _make_actor(workspace: str) -> admin_log.SystemActor:
    return admin_log.SystemActor(workspace, "Single sign-on")
