"""A half-filled form. The server keeps it, as typed, so that it survives a reload."""

from datetime import timedelta
from typing import Any

from msgspec import Struct, field
from sqlalchemy import Boolean, Column, Connection, Table, delete, select

from formside.accounts.users import User
from formside.db import Json, Timestamp, metadata, new_id, now, owned_by, upsert
from formside.forms import store, versions
from formside.forms.credits import Accepted
from formside.forms.store import Form, forms
from formside.forms.versions import Opened

STILL_WANTED = timedelta(days=30)


class Filling(Struct, kw_only=True):
    id: str = field(default_factory=new_id)  # also the submission's clientId, so a second click adds nothing
    version: int | None
    locale: str  # in which its numbers were typed
    # By field: a control's name, or NAME@ROW in a repeat. A repeat's own entry lists the ids of its rows.
    typed: dict[str, list[str]] = {}
    variables: dict[str, Any] = {}
    conversations: dict[str, str] = {}
    accepted: dict[str, list[Accepted]] = {}  # by conversation, since the user may clear one before submitting
    page: str | None = None
    left: set[str] = set()  # the fields that the user is done with, whose errors therefore show
    watched: dict[str, str] = {}  # each watched value as it was when actions last ran
    has_summary: bool = False  # going on was refused, and not all the errors are mended yet
    begun: bool = False  # the user has typed or chatted, so it keeps its version


fillings = Table(
    "fillings",
    metadata,
    owned_by("form_id", "forms.id", primary_key=True),
    owned_by("user_id", "users.id", primary_key=True, index=True),
    Column("is_preview", Boolean, primary_key=True),
    Column("filling", Json(Filling), nullable=False),
    Column("updated", Timestamp, nullable=False),
)


def find(connection: Connection, form: Form, user: User, *, is_preview: bool) -> Filling | None:
    found: Filling | None = connection.scalar(
        select(fillings.c.filling).filter_by(form_id=form.id, user_id=user.id, is_preview=is_preview)
    )
    return found


def discard_outdated_preview(connection: Connection, form: Form, user: User) -> None:
    """A changed draft starts afresh, so that its defaults and its actions on loading show."""
    preview = delete(fillings).filter_by(form_id=form.id, user_id=user.id, is_preview=True)
    connection.execute(preview.where(fillings.c.updated <= form.updated))


def save(connection: Connection, form: Form, user: User, filling: Filling) -> None:
    key = {"form_id": form.id, "user_id": user.id, "is_preview": filling.version is None}
    upsert(connection, fillings, **key, filling=filling, updated=now())


def discard(connection: Connection, form: Form, user: User, *, is_preview: bool) -> None:
    connection.execute(delete(fillings).filter_by(form_id=form.id, user_id=user.id, is_preview=is_preview))


def older_versions(connection: Connection, workspace: str) -> list[Opened]:
    """The replaced versions of online forms that someone has been filling in lately."""
    recent = (
        select(forms.c.key, forms.c.version, fillings.c.filling)
        .join(fillings)
        .where(forms.c.workspace == workspace, forms.c.online, fillings.c.updated > now() - STILL_WANTED)
    )
    begun = {
        (key, filling.version)
        for key, latest, filling in connection.execute(recent)
        if filling.begun and filling.version not in (None, latest)
    }
    found = [(store.get(connection, workspace, key), version) for key, version in sorted(begun)]
    return [Opened(form, version, versions.definition(connection, form, version)) for form, version in found]
