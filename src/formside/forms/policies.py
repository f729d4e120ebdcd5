"""A form's policy: who edits it, who reads its submissions, how long they are kept, and when it takes them.

A policy applies at once, so it is stored beside the definition and has no versions.
"""

from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta
from sqlalchemy import Column, Connection, Integer, Row, Table, bindparam, select

from formside.db import Json, Timestamp, for_update, metadata, owner_column, upsert
from formside.forms.store import Form, forms
from formside.serialization import JsonStruct, Key

GroupKeys = Annotated[tuple[Key, ...], Meta(max_length=100)]
ZonedTime = Annotated[datetime, Meta(tz=True)]


class FormPolicy(JsonStruct, frozen=True):
    """`None` sets no limit. An empty list of groups admits nobody."""

    editors: GroupKeys | None = None
    readers: GroupKeys | None = None
    keep_days: Annotated[int, Meta(ge=1, le=36_500)] | None = None
    opens_at: ZonedTime | None = None
    closes_at: ZonedTime | None = None
    max_submissions: Annotated[int, Meta(ge=0, le=1_000_000_000)] | None = None


policies = Table(
    "form_policies",
    metadata,
    owner_column("form_id", "forms.id", primary_key=True),
    Column("editors", Json(tuple[str, ...])),
    Column("readers", Json(tuple[str, ...])),
    Column("keep_days", Integer),
    Column("opens_at", Timestamp),
    Column("closes_at", Timestamp),
    Column("max_submissions", Integer),
)

_BY_FORM = select(policies).where(policies.c.form_id == bindparam("form_id"))


def get(connection: Connection, form_id: str) -> FormPolicy:
    row = connection.execute(_BY_FORM, {"form_id": form_id}).first()
    return _from_row(row) if row else FormPolicy()


def lock(connection: Connection, form_id: str) -> None:
    connection.execute(for_update(_BY_FORM), {"form_id": form_id})


def list_all(connection: Connection, workspace: str) -> dict[str, FormPolicy]:
    """List the policies by their forms' ids. A form that was never given one is left out."""
    rows = connection.execute(select(policies).join(forms).where(forms.c.workspace == workspace))
    return {row.form_id: _from_row(row) for row in rows}


def save(connection: Connection, form: Form, policy: FormPolicy) -> None:
    upsert(connection, policies, form_id=form.id, **msgspec.structs.asdict(policy))


def copy(connection: Connection, original: Form, duplicate: Form) -> None:
    """Give a form's duplicate the same protection. Its opening times and its limit are not copied."""
    policy = get(connection, original.id)
    save(connection, duplicate, FormPolicy(policy.editors, policy.readers, policy.keep_days))


def _from_row(row: Row[Any]) -> FormPolicy:
    return FormPolicy(*row[1:])
