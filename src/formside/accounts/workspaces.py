"""Workspaces, and the settings of each."""

from typing import Annotated, Literal

from msgspec import Meta
from sqlalchemy import Column, Connection, Table, Text, bindparam, func, insert, select, update

from formside.db import Json, for_update, metadata
from formside.i18n import N_, _
from formside.problems import FieldError, Invalid
from formside.serialization import JsonStruct, Key, Title

DEFAULT_WORKSPACE = "default"

WebAddress = Annotated[
    str, Meta(pattern=r"^https?://\S+$", max_length=2000, description=N_("Enter an address that starts with https://."))
]

SendMode = Literal["off", "multiline", "on"]  # whether a message needs Ctrl+Enter


class Workspace(JsonStruct, frozen=True):
    title: Title
    responsible_ai_url: WebAddress | None = None
    ocr_languages: tuple[Key, ...] = ("eng",)  # by Tesseract's names
    send_mode: SendMode = "off"
    may_choose_send_mode: bool = True


workspaces = Table(
    "workspaces",
    metadata,
    Column("key", Text, primary_key=True),
    Column("settings", Json(Workspace), nullable=False),
)

_BY_KEY = select(workspaces.c.settings).filter_by(key=bindparam("key"))


def send_modes() -> dict[str, str]:
    return {"off": _("Always off"), "multiline": _("Multiline only"), "on": _("Always on")}


def add(connection: Connection, key: str, workspace: Workspace) -> None:
    connection.execute(insert(workspaces).values(key=key, settings=workspace))


def change(connection: Connection, key: str, workspace: Workspace) -> None:
    connection.execute(update(workspaces).where(workspaces.c.key == key).values(settings=workspace))


def find(connection: Connection, key: str) -> Workspace | None:
    found: Workspace | None = connection.scalar(select(workspaces.c.settings).where(workspaces.c.key == key))
    return found


def resolve_key(connection: Connection, typed: str) -> str:
    """Give the key of the workspace that someone typed, in any letter case. Nothing stands for the default one."""
    wanted = typed or DEFAULT_WORKSPACE
    alike = select(workspaces.c.key).where(func.lower(workspaces.c.key) == wanted.lower())
    key: str | None = connection.scalar(alike.order_by(workspaces.c.key != wanted, workspaces.c.key))  # exact first
    if key is None:
        raise Invalid(FieldError("workspace", _("There is no such workspace. Ask its administrator for its key.")))
    return key


def get(connection: Connection, key: str) -> Workspace:
    workspace: Workspace = connection.execute(_BY_KEY, {"key": key}).scalar_one()
    return workspace


def list_all(connection: Connection) -> dict[str, Workspace]:
    return {row.key: row.settings for row in connection.execute(select(workspaces).order_by(workspaces.c.key))}


def lock(connection: Connection, key: str) -> None:
    """Lock a workspace's row until the transaction ends.

    Changes of configuration then run one at a time, so a check still holds at the write that follows it.
    """
    connection.execute(for_update(select(workspaces.c.key).where(workspaces.c.key == key)))
