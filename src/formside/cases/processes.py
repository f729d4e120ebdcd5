"""Processes: each describes itself and its activities, so that a model can make sense of a case."""

from typing import Annotated

from msgspec import Meta, structs
from sqlalchemy import Column, Connection, Table, Text, delete, select

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.users import User
from formside.audit import admin_log
from formside.db import Json, ResultPage, metadata, paginate, upsert, workspace_column
from formside.i18n import _
from formside.problems import NotFound
from formside.serialization import JsonStruct, Key, ShortString, Title

Description = Annotated[str, Meta(max_length=20_000)]


class Process(JsonStruct, frozen=True):
    title: ShortString = ""
    description: Description = ""
    activities: dict[Title, Description] = {}
    key: str = ""  # in replies; ignored in a request, so that a reply can be sent back

    @property
    def is_described(self) -> bool:
        return bool(self.description and self.activities and all(self.activities.values()))


processes = Table(
    "processes",
    metadata,
    workspace_column(primary_key=True),
    Column("key", Text, primary_key=True),
    Column("process", Json(Process), nullable=False),
)


def list_all(connection: Connection, workspace: str) -> dict[str, Process]:
    rows = connection.execute(select(processes).filter_by(workspace=workspace).order_by(processes.c.key))
    return {row.key: row.process for row in rows}


def list_page(connection: Connection, workspace: str, cursor: str | None) -> ResultPage[Process]:
    query = select(processes).filter_by(workspace=workspace)
    return paginate(connection, query, lambda row: row.process, by=processes.c.key, cursor=cursor)


def find(connection: Connection, workspace: str, key: str | None) -> Process | None:
    found: Process | None = connection.scalar(select(processes.c.process).filter_by(workspace=workspace, key=key))
    return found


def get(connection: Connection, workspace: str, key: str) -> Process:
    if found := find(connection, workspace, key):
        return found
    raise NotFound(_("There is no process “%(key)s”.", key=key))


def save(connection: Connection, user: User, key: str, process: Process, if_match: str | None = None) -> Process:
    stored = structs.replace(process, key=serialization.parse(key, Key, "key"))
    workspaces.lock(connection, user.workspace)
    before = find(connection, user.workspace, key)
    serialization.require_etag_match(if_match, before)
    upsert(connection, processes, workspace=user.workspace, key=key, process=stored)
    admin_log.record_change(connection, user, "process", key, before, stored)
    return stored


def remove(connection: Connection, user: User, key: str) -> None:
    get(connection, user.workspace, key)
    connection.execute(delete(processes).filter_by(workspace=user.workspace, key=key))
    admin_log.record_admin_action(connection, user, "process.deleted", key)
