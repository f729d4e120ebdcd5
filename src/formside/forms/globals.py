"""Global variables: values that all the forms of a workspace can read."""

from typing import Any

from msgspec import UNSET, UnsetType, structs
from sqlalchemy import Column, Connection, Table, Text, delete, select

from formside.db import Json, ResultPage, metadata, paginate, upsert, workspace_column
from formside.expressions import ExpressionError, Scalar, Value, from_json
from formside.i18n import _
from formside.problems import FieldError, Invalid, NotFound
from formside.serialization import JsonStruct


class Global(JsonStruct, frozen=True):
    type: Scalar
    value: Any = None
    key: str | UnsetType = UNSET  # in replies; ignored in a request, so that a reply can be sent back

    @property
    def current(self) -> Value:
        return from_json(self.value, self.type)


globals_ = Table(
    "globals",
    metadata,
    workspace_column(primary_key=True),
    Column("key", Text, primary_key=True),
    Column("stored", Json(Global), nullable=False),
)


def list_all(connection: Connection, workspace: str) -> dict[str, Global]:
    rows = connection.execute(select(globals_).where(globals_.c.workspace == workspace).order_by(globals_.c.key))
    return {row.key: row.stored for row in rows}


def list_page(connection: Connection, workspace: str, cursor: str | None) -> ResultPage[Global]:
    query = select(globals_).where(globals_.c.workspace == workspace)
    return paginate(connection, query, lambda row: row.stored, by=globals_.c.key, cursor=cursor)


def find(connection: Connection, workspace: str, key: str) -> Global | None:
    found: Global | None = connection.scalar(
        select(globals_.c.stored).where(globals_.c.workspace == workspace, globals_.c.key == key)
    )
    return found


def get(connection: Connection, workspace: str, key: str) -> Global:
    if found := find(connection, workspace, key):
        return found
    raise NotFound(_("There is no global “%(key)s”.", key=key))


def save(connection: Connection, workspace: str, key: str, variable: Global) -> Global:
    try:
        from_json(variable.value, variable.type)
    except ExpressionError as error:
        raise Invalid(FieldError("value", str(error))) from None
    stored = structs.replace(variable, key=key)
    upsert(connection, globals_, workspace=workspace, key=key, stored=stored)
    return stored


def remove(connection: Connection, workspace: str, key: str) -> None:
    get(connection, workspace, key)
    connection.execute(delete(globals_).where(globals_.c.workspace == workspace, globals_.c.key == key))
