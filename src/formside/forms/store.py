"""Stored forms. A draft is a position in a list of revisions, which `undo` moves."""

from collections.abc import Collection
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    Integer,
    Table,
    Text,
    UniqueConstraint,
    bindparam,
    delete,
    func,
    insert,
    or_,
    select,
    update,
)

from formside import serialization
from formside.accounts import workspaces
from formside.db import (
    ResultPage,
    Timestamp,
    cache_in_read,
    for_update,
    metadata,
    new_id,
    now,
    owner_column,
    paginate,
    workspace_column,
)
from formside.db.optimistic import Outdated
from formside.forms import globals as global_variables
from formside.forms.caching import cache_in_argument
from formside.forms.design import edits, validation
from formside.forms.design.definition import Definition
from formside.forms.globals import Global
from formside.i18n import _
from formside.problems import NotFound, raise_if_errors
from formside.serialization import JsonStruct, Key

UNDO_STEPS = 100
TYPING_PAUSE = timedelta(seconds=10)  # edits of one setting that are closer together undo as one


class Form(JsonStruct, frozen=True):
    id: str
    workspace: str
    key: str
    title: str
    position: int
    version: int | None  # the latest published one
    online: bool
    updated: datetime

    @property
    def summary(self) -> "Summary":
        return Summary(self.key, self.title, self.version, self.online, self.updated)


class Summary(JsonStruct, frozen=True):
    key: str
    title: str
    version: int | None
    online: bool
    updated: datetime


class ValidDraft(NamedTuple):
    """A definition that has passed validation, with the globals that it was validated against."""

    definition: Definition
    globals: dict[str, Global]


forms = Table(
    "forms",
    metadata,
    Column("id", Text, primary_key=True),
    workspace_column(),
    Column("key", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("position", Integer, nullable=False),
    Column("version", Integer),
    Column("online", Boolean, nullable=False),
    Column("updated", Timestamp, nullable=False),
    UniqueConstraint("workspace", "key"),
)

revisions = Table(
    "form_revisions",
    metadata,
    owner_column("form_id", "forms.id", primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("topic", Text),  # the setting that was being typed into
    Column("definition", Text, nullable=False),
)

_BY_KEY = select(forms).where(forms.c.workspace == bindparam("workspace"), forms.c.key == bindparam("key"))
_LOCK_SHARED = _BY_KEY.with_only_columns(forms.c.id).with_for_update(read=True)


@lru_cache(maxsize=128)
def decode(stored: str) -> Definition:
    """Decode a stored definition. It is cached, because a definition keeps the indexes that it has worked out."""
    return serialization.load(stored, Definition)


@cache_in_argument
def encode(definition: Definition) -> str:
    return serialization.encode(definition)


@cache_in_read
def find(connection: Connection, workspace: str, key: str, *, lock: bool = False) -> Form | None:
    row = connection.execute(for_update(_BY_KEY) if lock else _BY_KEY, {"workspace": workspace, "key": key}).first()
    return Form(**row._asdict()) if row else None


def get(connection: Connection, workspace: str, key: str, *, lock: bool = False) -> Form:
    if form := find(connection, workspace, key, lock=lock):
        return form
    raise not_found_error(key)


def find_by_id(connection: Connection, form_id: str, *, lock: bool = False) -> Form | None:
    query = select(forms).filter_by(id=form_id)
    row = connection.execute(for_update(query) if lock else query).first()
    return Form(**row._asdict()) if row else None


def lock_shared(connection: Connection, workspace: str, key: str) -> None:
    """Keep a form from being withdrawn or deleted until the transaction ends. Many can hold it at once."""
    connection.execute(_LOCK_SHARED, {"workspace": workspace, "key": key})


def not_found_error(key: str) -> NotFound:
    return NotFound(_("There is no form “%(key)s”.", key=key))


def list_all(connection: Connection, workspace: str) -> list[Form]:
    query = select(forms).where(forms.c.workspace == workspace).order_by(func.lower(forms.c.title), forms.c.key)
    return [Form(**row._asdict()) for row in connection.execute(query)]


def list_titles(connection: Connection, workspace: str) -> dict[str, str]:
    """Map each form's key to its title."""
    return {form.key: form.title for form in list_all(connection, workspace)}


def suggest_key(connection: Connection, workspace: str, title: str) -> str:
    """Make a key of a title, which no form has yet."""
    wanted = "-".join(edits.plain_words(title))[:50] or "form"
    return edits.make_unique_name(wanted, {form.key for form in list_all(connection, workspace)})


def list_page(
    connection: Connection, workspace: str, cursor: str | None, *, without: Collection[str] = ()
) -> ResultPage[Summary]:
    query = select(forms).where(forms.c.workspace == workspace, forms.c.id.not_in(without))
    return paginate(connection, query, lambda row: Form(**row._asdict()).summary, by=forms.c.key, cursor=cursor)


def get_draft(connection: Connection, form: Form, likely: Definition | None = None) -> Definition:
    """Load the draft. If it is the `likely` definition, that very object is given, with all that it has worked out."""
    query = select(revisions.c.definition).where(revisions.c.form_id == form.id, revisions.c.position == form.position)
    stored = connection.execute(query).scalar_one()
    return likely if likely and encode(likely) == stored else decode(stored)


def get_draft_by_key(connection: Connection, workspace: str, key: str) -> Definition:
    return get_draft(connection, get(connection, workspace, key))


def save_draft(connection: Connection, workspace: str, key: str, definition: Definition) -> None:
    """Validate and save in one transaction, for set-up. A request takes the two steps apart."""
    save_valid_draft(connection, workspace, key, validate_draft(connection, workspace, definition))


def validate_draft(connection: Connection, workspace: str, definition: Definition) -> ValidDraft:
    globals_ = global_variables.list_all(connection, workspace)
    raise_if_errors(validation.validate_definition(definition, globals_))
    return ValidDraft(definition, globals_)


def find_to_replace(
    connection: Connection, workspace: str, key: str, if_match: str | None, *, lock: bool = False
) -> Form | None:
    """Find the form that a save would replace. Refuses a malformed key, and a stale `If-Match`."""
    serialization.parse(key, Key, "key")
    form = find(connection, workspace, key, lock=lock)
    serialization.require_etag_match(if_match, form and get_draft(connection, form))
    return form


def save_valid_draft(
    connection: Connection, workspace: str, key: str, draft: ValidDraft, if_match: str | None = None
) -> None:
    """Make a definition the draft of a new or existing form. Raises `Outdated` if it must be validated again."""
    workspaces.lock(connection, workspace)
    form, definition = find_to_replace(connection, workspace, key, if_match, lock=True), draft.definition
    if global_variables.list_all(connection, workspace) != draft.globals:
        raise Outdated
    if form:
        add_revision(connection, form, definition)
        return
    row = {"id": new_id(), "workspace": workspace, "key": key, "title": definition.title}
    connection.execute(insert(forms).values(**row, position=0, online=False, updated=now()))
    connection.execute(
        insert(revisions).values(form_id=row["id"], position=0, definition=serialization.encode(definition))
    )


def add_revision(connection: Connection, form: Form, definition: Definition, topic: str | None = None) -> Form:
    """Make a validated definition the draft of a locked form."""
    mine = revisions.c.form_id == form.id
    current = connection.execute(select(revisions).where(mine, revisions.c.position == form.position)).one()
    if (encoded := encode(definition)) == current.definition:
        return form
    still_typing = topic and topic == current.topic and now() - form.updated < TYPING_PAUSE
    position = form.position if still_typing else form.position + 1
    forgotten = or_(revisions.c.position >= position, revisions.c.position < position - UNDO_STEPS)
    connection.execute(delete(revisions).where(mine, forgotten))
    connection.execute(
        insert(revisions), {"form_id": form.id, "position": position, "topic": topic, "definition": encoded}
    )
    return change(connection, form, position=position, title=definition.title, updated=now())


def change(connection: Connection, form: Form, **columns: object) -> Form:
    row = connection.execute(update(forms).where(forms.c.id == form.id).values(columns).returning(forms)).one()
    return Form(**row._asdict())


def remove(connection: Connection, form: Form) -> None:
    connection.execute(delete(forms).where(forms.c.id == form.id))
