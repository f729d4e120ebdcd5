"""Entries for what members of staff do. Write each one last, in the transaction that makes the change."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from sqlalchemy import Connection, select

from formside import serialization
from formside.audit import log, masking


class Actor(Protocol):
    """Whoever does something that is audited: the parts of a user that the log needs."""

    @property
    def workspace(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def username(self) -> str | None: ...


class SystemActor(NamedTuple):
    """The actor where no user is signed in, such as on the command line."""

    workspace: str
    name: str = "Command line"
    username: None = None


def record_change(connection: Connection, actor: Actor, noun: str, key: str, before: object, after: object) -> None:
    """Record that something was added (no `before`), changed, or deleted (no `after`).

    Only the names of the settings that differ are written, and never a value, so no secret can get in.
    """
    if before is None or after is None:
        record_admin_action(connection, actor, f"{noun}.{'added' if before is None else 'deleted'}", key)
        return
    old, new = serialization.to_plain(before), serialization.to_plain(after)
    if changed_names := [name for name in new | old if old.get(name) != new.get(name)]:
        record_admin_action(connection, actor, f"{noun}.changed", key, ", ".join(changed_names))


def record_admin_action(
    connection: Connection, actor: Actor, action: str, key: str | None = None, text: str | None = None
) -> None:
    """Record a change of configuration by its name, such as `form.published`. The text must hold no secret."""
    log.append(
        connection, actor.workspace, kind="config", actor=describe_actor(actor), action=action, target=key, text=text
    )


def record_access(
    connection: Connection,
    actor: Actor,
    action: str,
    text: str | None = None,
    details: Mapping[str, str] = {},
    counts: Mapping[str, int] | None = None,
    target: str | None = None,
) -> int:
    """Record that the log was read, exported, verified or looked up in, and return the entry's number."""
    facts = {"actor": describe_actor(actor), "action": action, "target": target, "counts": counts}
    masked = {name: masking.mask(each, {}) for name, each in details.items()}
    return log.append(connection, actor.workspace, kind="access", text=text, details=masked, **facts)


def has_recorded(connection: Connection, workspace: str, action: str, key: str) -> bool:
    """Whether the log has this action on this key. It reads all the staff's entries, so it is for rare questions."""
    facts = (f'"action":"{action}"', f'"target":"{key}"')
    query = select(log.entries).filter_by(workspace=workspace, reference=None)
    rows = connection.execute(query.where(*(log.entries.c.entry.contains(each, autoescape=True) for each in facts)))
    return any(log.read_entry(row).target == key for row in rows.all())  # SQLite's LIKE ignores letter case


def describe_actor(actor: Actor) -> str:
    """Name an actor for the log. The user name is added where it differs, since two people can have one name."""
    name_is_enough = actor.username in (None, actor.name.lower())
    return actor.name if name_is_enough else f"{actor.name[:90]} ({actor.username})"
