"""Collections. Readership is part of every query, so one that someone may not read does not exist for them.

All else in this package starts from a `Collection`, which a user gets from `get` or `list_readable`.
"""

from typing import TYPE_CHECKING, Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType, structs
from sqlalchemy import Column, Connection, Select, Table, Text, UniqueConstraint, delete, insert, select

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.audit import admin_log
from formside.db import Json, ResultPage, for_update, metadata, new_id, owner_column, paginate, upsert, workspace_column
from formside.i18n import _
from formside.problems import Conflict, FieldError, Invalid, NotFound
from formside.search import words
from formside.search.tables import drop_files, records
from formside.serialization import JsonStruct, Key, Paragraph, Title

if TYPE_CHECKING:
    Language = str
else:
    Language = Literal[*words.LANGUAGES]


class Collection(JsonStruct, frozen=True):
    title: Title
    description: Paragraph = ""
    language: Language = "en"
    readers: Annotated[tuple[Key, ...], Meta(max_length=100)] = ()
    # In replies; ignored in a request, so that a reply can be sent back.
    id: str = ""
    key: str = ""
    pending: int | UnsetType = UNSET  # records that are not fully indexed yet; it is no part of the ETag

    def terms(self, stems: list[str]) -> list[str]:
        """Turn stems into index terms. Each collection has a prefix, so a small one is not slowed by a large one."""
        mark = f"k{self.id[:4]}"
        return [mark + stem for stem in stems]


collections = Table(
    "collections",
    metadata,
    Column("id", Text, primary_key=True),
    workspace_column(),
    Column("key", Text, nullable=False),
    Column("stored", Json(Collection), nullable=False),
    UniqueConstraint("workspace", "key"),
)

readers = Table(
    "collection_readers",
    metadata,
    owner_column("collection_id", "collections.id", primary_key=True),
    Column("group_key", Text, primary_key=True),  # not a foreign key: visitors have a group that no table lists
)


def list_all(connection: Connection, workspace: str) -> dict[str, Collection]:
    """List a workspace's collections, without checking who may read them."""
    query = select(collections).filter_by(workspace=workspace).order_by(collections.c.key)
    return {row.key: row.stored for row in connection.execute(query)}


def find(connection: Connection, workspace: str, key: str) -> Collection | None:
    """Find a collection, without checking who may read it."""
    found: Collection | None = connection.scalar(select(collections.c.stored).filter_by(workspace=workspace, key=key))
    return found


def list_readable(connection: Connection, user: User) -> list[Collection]:
    return [row.stored for row in connection.execute(_select_readable(user).order_by(collections.c.key))]


def list_page(connection: Connection, user: User, cursor: str | None) -> ResultPage[Collection]:
    return paginate(connection, _select_readable(user), lambda row: row.stored, by=collections.c.key, cursor=cursor)


def get(connection: Connection, user: User, key: str) -> Collection:
    if not (row := connection.execute(_select_readable(user).where(collections.c.key == key)).first()):
        raise _not_found_error()
    collection: Collection = row.stored
    return collection


def lock(connection: Connection, collection: Collection) -> None:
    """Lock a collection against other writers. Raises if it was deleted or its language changed since it was read."""
    if not (current := connection.scalar(for_update(select(collections.c.stored).filter_by(id=collection.id)))):
        raise _not_found_error()
    if current.language != collection.language:
        raise Conflict(_("The collection’s language was changed meanwhile. Try again."))


def _not_found_error() -> NotFound:
    return NotFound(_("There is no such collection, or you may not read it."), code="collection_not_found")


def save(connection: Connection, user: User, key: str, changed: Collection, if_match: str | None = None) -> Collection:
    serialization.parse(key, Key, "key")
    workspaces.lock(connection, user.workspace)
    before = find(connection, user.workspace, key)
    serialization.require_etag_match(if_match, before)
    if before and before.language != changed.language and _has_records(connection, before):
        raise Invalid(FieldError("language", _("The language can be changed only while the collection is empty.")))
    stored = structs.replace(changed, id=before.id if before else new_id(), key=key, pending=UNSET)
    upsert(connection, collections, id=stored.id, workspace=user.workspace, key=key, stored=stored)
    connection.execute(delete(readers).filter_by(collection_id=stored.id))
    for group in set(changed.readers):
        connection.execute(insert(readers).values(collection_id=stored.id, group_key=group))
    admin_log.record_change(connection, user, "collection", key, before, stored)
    return stored


def remove(connection: Connection, user: User, key: str) -> None:
    collection = get(connection, user, key)
    drop_files(connection, records.c.collection_id == collection.id)
    connection.execute(delete(collections).filter_by(id=collection.id))
    admin_log.record_change(connection, user, "collection", key, collection, None)


def _has_records(connection: Connection, collection: Collection) -> bool:
    return bool(connection.scalar(select(select(records).filter_by(collection_id=collection.id).exists())))


def _select_readable(user: User) -> Select[*tuple[Any, ...]]:
    query = select(collections).where(collections.c.workspace == user.workspace)
    if user.may(Permission.CONTENT_MANAGE):
        return query
    shared = select(readers.c.collection_id).where(readers.c.group_key.in_(user.groups))
    return query.where(collections.c.id.in_(shared))
