"""Stored cases. Readership is part of every query, so a case that someone may not read does not exist for them."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType, structs
from sqlalchemy import Column, Connection, Row, Select, Table, Text, UniqueConstraint, delete, insert, select, true

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.audit import admin_log
from formside.cases import submitted
from formside.cases.submitted import CaseSubmission
from formside.db import Json, ResultPage, for_update, metadata, new_id, owner_column, paginate, upsert, workspace_column
from formside.i18n import _
from formside.problems import FieldError, Invalid, NotFound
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
    submission: str | UnsetType = UNSET  # the reference of the one whose revision this is


class SubmissionLink(JsonStruct, frozen=True):
    form: str
    id: str
    reference: str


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
    submissions: tuple[SubmissionLink, ...] = ()  # that opened it, and added to it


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
    query = _select_readable(connection, user).where(*words)
    return paginate(connection, query, lambda row: _load(connection, row), by=cases.c.key, cursor=cursor)


def find(connection: Connection, user: User, value: str, by: Literal["ref", "id"] = "ref") -> Case | None:
    """Find a case. A submission's reference, which people type, may be in any letter case."""
    is_reference = (cases.c.key == value.upper()) & submitted.is_submitted(cases.c.id)
    is_wanted = (cases.c.key == value) | is_reference if by == "ref" else cases.c.id == value
    row = connection.execute(_select_readable(connection, user).where(is_wanted)).first()
    return _load(connection, row) if row else None


def get(connection: Connection, user: User, value: str, by: Literal["ref", "id"] = "ref") -> Case:
    if found := find(connection, user, value, by):
        return found
    raise NotFound(_("There is no such case, or you may not read it."), code="case_not_found")


def find_latest_own(connection: Connection, user: User) -> Case | None:
    """Find the case of the latest submission of this user's that has one."""
    latest = submitted.select_case_ids_of(user.id).order_by(submitted.links.c.submission_id.desc()).limit(1)
    return find(connection, user, case_id, "id") if (case_id := connection.scalar(latest)) else None


def find_of_submission(connection: Connection, form_id: str, submission_id: str) -> Case | None:
    linked = select(submitted.links.c.case_id).filter_by(form_id=form_id, submission_id=submission_id)
    row = connection.execute(select(cases).where(cases.c.id.in_(linked))).first()
    return _load(connection, row) if row else None


def find_grantable(connection: Connection, user: User, refs: Collection[str]) -> set[str]:
    """Find the refs that this user may put into an embed token. A submission's case is never among them."""
    query = _select_readable(connection, user).where(cases.c.key.in_(refs), ~submitted.is_submitted(cases.c.id))
    return {row.key for row in connection.execute(query)}


def save(connection: Connection, user: User, ref: str, case: Case, if_match: str | None = None) -> Case:
    serialization.parse(ref, Key, "key")
    workspaces.lock(connection, user.workspace)
    case_id = connection.scalar(for_update(select(cases.c.id).filter_by(workspace=user.workspace, key=ref)))
    before = get(connection, user, case_id, "id") if case_id else None
    serialization.require_etag_match(if_match, before)
    stored = structs.replace(case, id=case_id or new_id(), key=ref, submissions=())
    if parts := submitted.list_of_case(connection, user.workspace, stored.id):
        stored = _remove_submitted(stored, _add_submitted(Case(stored.title), parts))
    write(connection, user.workspace, stored)
    connection.execute(delete(readers).filter_by(case_id=stored.id))
    for group in set(case.readers):
        connection.execute(insert(readers).values(case_id=stored.id, group_key=group))
    after = _add_submitted(stored, parts)
    admin_log.record_change(connection, user, "case", ref, before, after)
    return after


def write(connection: Connection, workspace: str, case: Case) -> None:
    words = f"{case.key} {case.title} {case.status or ''}".lower()
    upsert(connection, cases, id=case.id, workspace=workspace, key=case.key, words=words, stored=case)


def remove(connection: Connection, user: User, case: Case) -> None:
    connection.execute(delete(cases).filter_by(id=case.id))
    admin_log.record_admin_action(connection, user, "case.deleted", case.key)


def _select_readable(connection: Connection, user: User) -> Select[*tuple[Any, ...]]:
    by_group = cases.c.id.in_(select(readers.c.case_id).where(readers.c.group_key.in_(user.groups)))
    is_granted = true() if user.may(Permission.CONTENT_MANAGE) else by_group | cases.c.key.in_(user.claims.cases)
    is_readable = (is_granted & ~submitted.is_submitted(cases.c.id)) | submitted.is_readable(
        connection, user, cases.c.id
    )
    return select(cases).where(cases.c.workspace == user.workspace, is_readable)


def _load(connection: Connection, row: Row[*tuple[Any, ...]]) -> Case:
    return _add_submitted(row.stored, submitted.list_of_case(connection, row.workspace, row.id))


def _add_submitted(case: Case, parts: Sequence[CaseSubmission]) -> Case:
    """Add what a case's submissions say. A status or a detail that staff have set stands in place of theirs."""
    if not parts:
        return case
    steps = [
        Step(revision.time, text, activity, part.submission.reference)
        for part in parts
        for revision in part.submission.history
        for activity, text in [part.describe_revision(revision)]
    ]
    reviewed = [part for part in parts if part.submission.state != "received"]
    return structs.replace(
        case,
        status=case.status or (reviewed or parts)[-1].status,
        details={name: value for part in parts for name, value in part.details.items()} | case.details,
        history=tuple(sorted([*steps, *case.history], key=lambda step: step.at or datetime.max.replace(tzinfo=UTC))),
        submissions=tuple(SubmissionLink(part.form, part.submission.id, part.submission.reference) for part in parts),
    )


def _remove_submitted(case: Case, shown: Case) -> Case:
    """Leave out what a case only shows of its submissions, so that saving it stores no copy."""
    if case.readers:
        message = _("A submission’s case is read by its submitter and by the form’s readers, and by no other group.")
        raise Invalid(FieldError("readers", message))
    return structs.replace(
        case,
        status=None if case.status == shown.status else case.status,
        details={name: value for name, value in case.details.items() if shown.details.get(name) != value},
        history=tuple(step for step in case.history if not step.submission),
    )
