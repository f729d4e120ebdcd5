"""Adding and deleting a group, so that what was granted to a deleted one never passes to another with its key.

Grants name groups by key and not by foreign key, since a host site's groups are in no table. Whatever stores such a
key needs a line in `_REVOKERS`. A list that loses its last group stays as an empty list, which admits nobody.
"""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import structs
from sqlalchemy import Connection, Table, Text, delete, select, type_coerce, update

from formside.accounts import groups, people_admin, workspaces
from formside.accounts.groups import Group
from formside.accounts.oidc import issuers
from formside.accounts.tokens import tokens
from formside.accounts.users import User, users
from formside.agents import store as agents
from formside.audit import admin_log
from formside.cases import store as cases
from formside.db import Database, new_id
from formside.forms import notified_groups, policies, reviewers
from formside.search import collections
from formside.tools import servers
from formside.tools.server_types import Grants


async def add_group(db: Database, actor: User, group: Group) -> None:
    """Add a group. If an earlier one had its key, whatever still names that is revoked.

    That is what 1.0.0 left behind, or what a program has saved again since.
    """
    is_reused = await db.read(admin_log.has_recorded, actor.workspace, "group.deleted", group.key)

    def add(connection: Connection) -> None:
        workspaces.lock(connection, actor.workspace)
        revoked = _revoke_grants(connection, actor.workspace, group.key) if is_reused else {}
        people_admin.save_group(connection, actor, group, is_new=True)
        _record_revocation(connection, actor, group.key, revoked)

    await db.write(add)


def delete_group(connection: Connection, actor: User, key: str) -> None:
    workspaces.lock(connection, actor.workspace)
    if key in groups.list_all(connection, actor.workspace):
        revoked = _revoke_grants(connection, actor.workspace, key)
        people_admin.remove_group(connection, actor, key)
        _record_revocation(connection, actor, key, revoked)


def _revoke_grants(connection: Connection, workspace: str, key: str) -> dict[str, int]:
    """Take a key out of all that names it, and count what has changed."""
    return {name: count for name, revoke in _REVOKERS.items() if (count := revoke(connection, workspace, key))}


def _record_revocation(connection: Connection, actor: User, key: str, counts: dict[str, int]) -> None:
    if counts:
        text = ", ".join(f"{name}: {count}" for name, count in counts.items())
        admin_log.record_admin_action(connection, actor, "grants.revoked", key, text)


def _revoke_in_policies(connection: Connection, workspace: str, key: str) -> int:
    changed = set()
    for form_id, policy in policies.list_all(connection, workspace).items():
        for name, listed in (("editors", policy.editors), ("readers", policy.readers)):
            if listed and key in listed:
                row = update(policies.policies).filter_by(form_id=form_id)
                connection.execute(row.values({name: _without(listed, key)}))
                changed.add(form_id)
    return len(changed)


def _revoke_readers(
    owners: Table, readers: Table, owner_id: str, connection: Connection, workspace: str, key: str
) -> int:
    """Revoke the reading of cases or of collections, which list their readers both in themselves and in a table."""
    granted = select(owners.c.id).join(readers).where(owners.c.workspace == workspace, readers.c.group_key == key)
    ids = connection.scalars(granted).all()
    for id in ids:
        stored = connection.execute(select(owners.c.stored).filter_by(id=id)).scalar_one()
        stored = structs.replace(stored, readers=_without(stored.readers, key))
        connection.execute(update(owners).filter_by(id=id).values(stored=stored))
        connection.execute(delete(readers).where(readers.c[owner_id] == id, readers.c.group_key == key))
    return len(ids)


def _revoke_in_agents(connection: Connection, workspace: str, key: str) -> int:
    granting = {
        id: each for id, each in agents.list_all(connection, workspace).items() if _mentions_group(each.grants, key)
    }
    for id, agent in granting.items():
        changed = structs.replace(agent, grants=_without_grants(agent.grants, key))
        connection.execute(update(agents.agents).filter_by(id=id).values(agent=changed, revision=new_id()))
    return len(granting)


def _revoke_in_servers(connection: Connection, workspace: str, key: str) -> int:
    granting = [each for each in servers.list_all(connection, workspace).values() if _mentions_group(each.grants, key)]
    for server in granting:
        changed = structs.replace(server.settings, grants=_without_grants(server.grants, key))
        row = update(servers.servers).filter_by(workspace=workspace, key=server.key)
        connection.execute(row.values(settings=changed))
    return len(granting)


def _revoke_in_single_sign_on(connection: Connection, workspace: str, key: str) -> int:
    stored = issuers.find(connection, workspace)
    if not stored or key not in stored.issuer.groups:
        return 0
    rest = {each: values for each, values in stored.issuer.groups.items() if each != key}
    row = update(issuers.issuers).filter_by(workspace=workspace)
    return connection.execute(row.values(issuer=structs.replace(stored.issuer, groups=rest))).rowcount


def _revoke_in_embed_tokens(connection: Connection, workspace: str, key: str) -> int:
    """Take the group from the tokens that claim it, whose holders would otherwise be in the next one."""
    mentions_key = type_coerce(tokens.c.claims, Text).contains(f'"{key}"', autoescape=True)
    candidates = select(tokens.c.id, tokens.c.claims).join(users).where(users.c.workspace == workspace, mentions_key)
    claiming = [(id, claims) for id, claims in connection.execute(candidates) if key in claims.groups]
    for id, claims in claiming:
        changed = structs.replace(claims, groups=_without(claims.groups, key))
        connection.execute(update(tokens).filter_by(id=id).values(claims=changed))
    return len(claiming)


def _mentions_group(grants: Grants, key: str) -> bool:
    return any(key in listed for listed in grants.values())


def _without_grants(grants: Grants, key: str) -> Grants:
    return {tool: _without(listed, key) for tool, listed in grants.items()}


def _without(keys: Sequence[str], key: str) -> tuple[str, ...]:
    return tuple(each for each in keys if each != key)


_REVOKERS: dict[str, Callable[[Connection, str, str], int]] = {
    "policies": _revoke_in_policies,
    "reviews": reviewers.revoke_group,
    "notifications": notified_groups.revoke_group,
    "cases": partial(_revoke_readers, cases.cases, cases.readers, "case_id"),
    "collections": partial(_revoke_readers, collections.collections, collections.readers, "collection_id"),
    "agents": _revoke_in_agents,
    "MCP servers": _revoke_in_servers,
    "single sign-on": _revoke_in_single_sign_on,
    "embed tokens": _revoke_in_embed_tokens,
}
