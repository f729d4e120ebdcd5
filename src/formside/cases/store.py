"""Stored cases. Readership is part of every query, so a case that someone may not read does not exist for them."""

from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from msgspec import Meta, structs
from sqlalchemy import Column, Connection, Select, Table, Text, UniqueConstraint, delete, insert, select

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.audit import admin_log
from formside.db import Json, ResultPage, metadata, new_id, owner_column, paginate, upsert, workspace_column
from formside.i18n import _
from formside.problems import NotFound
from formside.serialization import JsonStruct, Key, ShortString, Title

Text100k = Annotated[str, Meta(max_length=100_000)]


class Note(JsonStruct, frozen=True):
    at: datetime | None = None
    text: Text100k = ""

    def __post_init__(self) -> None:
        if self.at:
            zoned = self.at if self.at.tzinfo else self.at.replace(tzinfo=UTC)
            with suppress(OverflowError):  # some systems write "never" as the first hour of year 1, in local time
                zoned = zoned.astimezone(UTC)
            structs.force_setattr(self, "at", zoned.replace(tzinfo=UTC))


class Step(Note, frozen=True):
    activity: ShortString = ""


class Case(JsonStruct, frozen=True):
    title: Title
    status: ShortString | None = None
    process: Key | None = None
    details: dict[Title, Any] = {}
    variables: dict[Title, Any] = {}
    history: tuple[Step, ...] = ()
    notes: tuple[Note, ...] = ()
    readers: Annotated[tuple[Key, ...], Meta(max_length=100)] = ()
    # In replies; ignored in a request, so that a reply can be sent back.
    id: str = ""
    key: str = ""


cases = Table(
    "cases",
    metadata,
    Column("id", Text, primary_key=True),
    workspace_column(),
    Column("key", Text, nullable=False),
    Column("words", Text, nullable=False),  # its ref, title and status in lower case, for the search
    Column("stored", Json(Case), nullable=False),
    UniqueConstraint("workspace", "key"),
)

readers = Table(
    "case_readers",
    metadata,
    owner_column("case_id", "cases.id", primary_key=True),
    Column("group_key", Text, primary_key=True),  # not a foreign key: visitors have a group that no table lists
)


def list_page(connection: Connection, user: User, cursor: str | None, search: str | None = None) -> ResultPage[Case]:
    words = (cases.c.words.contains(word, autoescape=True) for word in (search or "").lower().split()[:20])
    return paginate(
        connection, _select_readable(user).where(*words), lambda row: row.stored, by=cases.c.key, cursor=cursor
    )


def find(connection: Connection, user: User, value: str, by: Literal["ref", "id"] = "ref") -> Case | None:
    row = connection.execute(
        _select_readable(user).where((cases.c.key if by == "ref" else cases.c.id) == value)
    ).first()
    return row.stored if row else None


def get(connection: Connection, user: User, value: str, by: Literal["ref", "id"] = "ref") -> Case:
    if found := find(connection, user, value, by):
        return found
    raise NotFound(_("There is no such case, or you may not read it."), code="case_not_found")


def save(connection: Connection, user: User, ref: str, case: Case, if_match: str | None = None) -> Case:
    serialization.parse(ref, Key, "key")
    workspaces.lock(connection, user.workspace)
    before = find(connection, user, ref)
    serialization.require_etag_match(if_match, before)
    stored = structs.replace(case, id=before.id if before else new_id(), key=ref)
    words = f"{ref} {case.title} {case.status or ''}".lower()
    upsert(connection, cases, id=stored.id, workspace=user.workspace, key=ref, words=words, stored=stored)
    connection.execute(delete(readers).filter_by(case_id=stored.id))
    for group in set(case.readers):
        connection.execute(insert(readers).values(case_id=stored.id, group_key=group))
    admin_log.record_change(connection, user, "case", ref, before, stored)
    return stored


def remove(connection: Connection, user: User, case: Case) -> None:
    connection.execute(delete(cases).filter_by(id=case.id))
    admin_log.record_admin_action(connection, user, "case.deleted", case.key)


def _select_readable(user: User) -> Select[*tuple[Any, ...]]:
    query = select(cases).where(cases.c.workspace == user.workspace)
    if user.may(Permission.CONTENT_MANAGE):
        return query
    by_group = cases.c.id.in_(select(readers.c.case_id).where(readers.c.group_key.in_(user.groups)))
    return query.where(by_group | cases.c.key.in_(user.claims.cases))
