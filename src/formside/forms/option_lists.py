"""Option lists that all the forms of a workspace share, and the options that a form takes from outside itself."""

from collections.abc import Collection, Mapping
from typing import Annotated, TypeAlias

from msgspec import UNSET, Meta, UnsetType, structs
from sqlalchemy import Column, Connection, Table, Text, delete, null, select

from formside.accounts.users import User
from formside.db import Json, ResultPage, metadata, paginate, upsert, workspace_column
from formside.forms.controls.options import MAX_SHARED_OPTIONS, Option, OptionSource, validate_options
from formside.i18n import _
from formside.problems import FieldError, NotFound, raise_if_errors
from formside.search import collections, field_values
from formside.search.tables import records
from formside.serialization import JsonStruct, Title

LoadedOptions: TypeAlias = Mapping[OptionSource, tuple[str | Option, ...]]


class OptionList(JsonStruct, frozen=True):
    title: Title
    options: Annotated[tuple[Title | Option, ...], Meta(min_length=1, max_length=MAX_SHARED_OPTIONS)]
    key: str | UnsetType = UNSET  # in replies; ignored in a request, so that a reply can be sent back


option_lists = Table(
    "option_lists",
    metadata,
    workspace_column(primary_key=True),
    Column("key", Text, primary_key=True),
    Column("stored", Json(OptionList), nullable=False),
)


def list_all(connection: Connection, workspace: str) -> dict[str, OptionList]:
    rows = connection.execute(select(option_lists).filter_by(workspace=workspace).order_by(option_lists.c.key))
    return {row.key: row.stored for row in rows}


def list_page(connection: Connection, workspace: str, cursor: str | None) -> ResultPage[OptionList]:
    query = select(option_lists).filter_by(workspace=workspace)
    return paginate(connection, query, lambda row: row.stored, by=option_lists.c.key, cursor=cursor)


def find(connection: Connection, workspace: str, key: str) -> OptionList | None:
    found: OptionList | None = connection.scalar(select(option_lists.c.stored).filter_by(workspace=workspace, key=key))
    return found


def get(connection: Connection, workspace: str, key: str) -> OptionList:
    if found := find(connection, workspace, key):
        return found
    raise NotFound(_("There is no option list “%(key)s”.", key=key))


def save(connection: Connection, workspace: str, key: str, option_list: OptionList) -> OptionList:
    raise_if_errors([FieldError("options", message) for message in validate_options(option_list.options)])
    stored = structs.replace(option_list, key=key)
    upsert(connection, option_lists, workspace=workspace, key=key, stored=stored)
    return stored


def remove(connection: Connection, workspace: str, key: str) -> None:
    get(connection, workspace, key)
    connection.execute(delete(option_lists).filter_by(workspace=workspace, key=key))


def load_options(connection: Connection, user: User, sources: Collection[OptionSource]) -> LoadedOptions:
    """Load the options of lists and collections. One that is gone, or that this user may not read, has none."""
    loaded: dict[OptionSource, tuple[str | Option, ...]] = {}
    for source in sources:
        if source.kind == "collection":
            loaded[source] = _load_records(connection, user, source)
        else:
            loaded[source] = found.options if (found := find(connection, user.workspace, source.key or "")) else ()
    return loaded


def has_too_many_records(connection: Connection, collection_id: str) -> bool:
    beyond = select(records.c.id).filter_by(collection_id=collection_id).offset(MAX_SHARED_OPTIONS).limit(1)
    return connection.scalar(beyond) is not None


def _load_records(connection: Connection, user: User, source: OptionSource) -> tuple[Option, ...]:
    try:
        collection = collections.get(connection, user, source.key or "")
    except NotFound:
        return ()
    query = select(records.c.key, records.c.title, records.c.fields if source.filter_field else null())
    query = query.where(records.c.collection_id == collection.id).order_by(records.c.folded_title, records.c.key)
    return tuple(
        Option(key, title.strip() or key, show_for=_list_texts((fields or {}).get(source.filter_field)))
        for key, title, fields in connection.execute(query.limit(MAX_SHARED_OPTIONS))
    )


def _list_texts(given: object) -> tuple[str, ...]:
    return tuple(each.text for each in field_values.to_field_values(given))
