"""A half-filled form. The server keeps it, as typed, so that it survives a reload."""

from datetime import timedelta
from typing import Any

from msgspec import Struct, field
from sqlalchemy import Boolean, Column, Connection, Table, delete, select

from formside.accounts.users import User
from formside.db import Json, Timestamp, metadata, new_id, now, owner_column, upsert
from formside.forms import store, versions
from formside.forms.store import Form, forms
from formside.forms.versions import FormAtVersion
from formside.serialization import JsonStruct

IN_USE_FOR = timedelta(days=30)


class AcceptedProposal(JsonStruct, frozen=True):
    """A proposal that the user took into the form."""

    control: str
    value: Any  # for a repeat, one row
    verified: bool
    document: str | None = None  # in which it was found
    document_control: str | None = None  # that held the document, if the form did
    row_id: str | None = None  # of the row that it became on a page
    row: int | None = None  # where that row is among the submitted ones


class FormState(Struct, kw_only=True):
    id: str = field(default_factory=new_id)  # also the submission's clientId, so a second click adds nothing
    version: int | None
    locale: str  # in which its numbers were typed
    # By field: a control's name, or NAME@ROW in a repeat. A repeat's own entry lists the ids of its rows.
    typed: dict[str, list[str]] = {}
    variables: dict[str, Any] = {}
    conversations: dict[str, str] = {}
    accepted: dict[str, list[AcceptedProposal]] = {}  # by conversation, since the user may clear one before submitting
    page: str | None = None
    left: set[str] = set()  # the fields that the user is done with, whose errors therefore show
    watched: dict[str, str] = {}  # each watched value as it was when actions last ran
    has_summary: bool = False  # going on was refused, and not all the errors are mended yet
    begun: bool = False  # the user has typed or chatted, so it keeps its version


form_states = Table(
    "fillings",
    metadata,
    owner_column("form_id", "forms.id", primary_key=True),
    owner_column("user_id", "users.id", primary_key=True, index=True),
    Column("is_preview", Boolean, primary_key=True),
    Column("filling", Json(FormState), nullable=False),
    Column("updated", Timestamp, nullable=False),
)


def find(connection: Connection, form: Form, user: User, *, is_preview: bool) -> FormState | None:
    found: FormState | None = connection.scalar(
        select(form_states.c.filling).filter_by(form_id=form.id, user_id=user.id, is_preview=is_preview)
    )
    return found


def is_preview_outdated(connection: Connection, form: Form, user: User) -> bool:
    """Whether the draft has changed since the user last touched its preview."""
    updated = connection.scalar(
        select(form_states.c.updated).filter_by(form_id=form.id, user_id=user.id, is_preview=True)
    )
    return updated is not None and updated <= form.updated


def save(connection: Connection, form: Form, user: User, form_state: FormState) -> None:
    key = {"form_id": form.id, "user_id": user.id, "is_preview": form_state.version is None}
    upsert(connection, form_states, **key, filling=form_state, updated=now())


def discard(connection: Connection, form: Form, user: User, *, is_preview: bool) -> None:
    connection.execute(delete(form_states).filter_by(form_id=form.id, user_id=user.id, is_preview=is_preview))


def list_older_versions_in_use(connection: Connection, workspace: str) -> list[FormAtVersion]:
    """List the replaced versions of online forms that someone has been filling in lately."""
    recent = (
        select(forms.c.key, forms.c.version, form_states.c.filling)
        .join(form_states)
        .where(forms.c.workspace == workspace, forms.c.online, form_states.c.updated > now() - IN_USE_FOR)
    )
    begun = {
        (key, form_state.version)
        for key, latest, form_state in connection.execute(recent)
        if form_state.begun and form_state.version not in (None, latest)
    }
    found = [(store.get(connection, workspace, key), version) for key, version in sorted(begun)]
    return [FormAtVersion(form, version, versions.get_definition(connection, form, version)) for form, version in found]
