"""Entries for what members of staff do. Write one last in the transaction that does the deed."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from sqlalchemy import Connection

from formside import serialization
from formside.audit import log, masking


class Actor(Protocol):
    """A user, as far as the log knows one."""

    @property
    def workspace(self) -> str: ...
    @property
    def name(self) -> str: ...
    @property
    def username(self) -> str | None: ...


class SystemActor(NamedTuple):
    """Acts where no user is signed in."""

    workspace: str
    name: str = "Command line"
    username: None = None


def record_change(connection: Connection, actor: Actor, thing: str, key: str, before: object, after: object) -> None:
    """Something was added (no `before`), changed, or deleted (no `after`).

    Only the names of the settings that differ are written, and never a value, so no secret can get in.
    """
    if before is None or after is None:
        record_admin_action(connection, actor, f"{thing}.{'added' if before is None else 'deleted'}", key)
        return
    old, new = serialization.to_plain(before), serialization.to_plain(after)
    if names := [name for name in new | old if old.get(name) != new.get(name)]:
        record_admin_action(connection, actor, f"{thing}.changed", key, ", ".join(names))


def record_admin_action(
    connection: Connection, actor: Actor, action: str, key: str | None = None, text: str | None = None
) -> None:
    """Any other change of configuration, such as `form.published`. The text must hold no secret."""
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
) -> int:
    """The log was read, exported, verified or looked up in. Gives the entry's number."""
    facts = {"actor": describe_actor(actor), "action": action, "counts": counts}
    masked = {name: masking.mask(each, {}) for name, each in details.items()}
    return log.append(connection, actor.workspace, kind="access", text=text, details=masked, **facts)


def describe_actor(actor: Actor) -> str:
    """Two people can have one name, but not one user name."""
    is_plain = actor.username in (None, actor.name.lower())
    return actor.name if is_plain else f"{actor.name[:90]} ({actor.username})"
