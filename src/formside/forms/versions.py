"""Published versions, which never change, and which of them a user may open."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from sqlalchemy import Column, Connection, Integer, Table, Text, and_, bindparam, insert, select

from formside import shapes
from formside.accounts import tokens, users, workspaces
from formside.accounts.permissions import Permission
from formside.accounts.throttle import Limit
from formside.accounts.users import Caller, User
from formside.db import Timestamp, metadata, now, owned_by, upsert
from formside.forms import origins, publishing, store
from formside.forms.definition import Definition
from formside.forms.stock import Stock
from formside.forms.store import Form, forms
from formside.i18n import N_, _
from formside.problems import Conflict, NotFound, refuse
from formside.shapes import Shape

Wanted = int | Literal["draft"] | None  # None is the latest

NEW_VISITORS = Limit(
    "visitors", 120, timedelta(minutes=1), N_("This address has started %(limit)d visits in a minute.")
)
VISITOR_WRITES = Limit("writes", 30, timedelta(minutes=1), N_("You can add %(limit)d files or chats a minute."))


class Version(Shape, frozen=True):
    number: int
    published: datetime
    publisher: str


class Opened(NamedTuple):
    """A form at one version, or at its draft."""

    form: Form
    version: int | None
    definition: Definition


versions = Table(
    "form_versions",
    metadata,
    owned_by("form_id", "forms.id", primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("published", Timestamp, nullable=False),
    Column("publisher", Text, nullable=False),
    Column("definition", Text, nullable=False),
)

beginnings = Table(
    "form_beginnings",
    metadata,
    owned_by("form_id", "forms.id", primary_key=True),
    owned_by("user_id", "users.id", primary_key=True, index=True),
    Column("version", Integer, primary_key=True),
)

_DEFINITION = select(versions.c.definition).filter_by(form_id=bindparam("form"), number=bindparam("number"))


def publish(connection: Connection, workspace: str, key: str, publisher: str, if_match: str | None = None) -> Form:
    workspaces.lock(connection, workspace)
    form = store.get(connection, workspace, key, lock=True)
    definition = store.draft(connection, form)
    shapes.require_match(if_match, definition)
    refuse(publishing.problems(definition, Stock.of(connection, workspace)), code="not_publishable")
    number = (form.version or 0) + 1
    row = {"form_id": form.id, "number": number, "published": now(), "publisher": publisher}
    connection.execute(insert(versions).values(**row, definition=shapes.encode(definition)))
    origins.replace(connection, form, definition.allowed_origins)
    return store.change(connection, form, version=number, online=True)


def admit_visitor(connection: Connection, workspace: str, key: str, caller: Caller) -> tuple[User, str]:
    """A new anonymous user of a public form, and their token."""
    form = store.find(connection, workspace, key)
    if not (form and is_public(connection, form)):
        raise store.missing(key)
    origins.require(definition(connection, form, _require_online(form)), caller.origin)
    NEW_VISITORS.take(connection, caller.address)
    visitor = users.add_visitor(connection, workspace, form.id)
    return visitor, tokens.issue(connection, "visitor", visitor.id)


def let_store(connection: Connection, user: User) -> None:
    """Before an upload or a new conversation. Anyone can be a visitor, so theirs are counted, and end with the form."""
    if user.only_form:
        open_for(connection, user, connection.scalar(select(forms.c.key).filter_by(id=user.only_form)) or "")
        VISITOR_WRITES.take(connection, user.id)


def is_public(connection: Connection, form: Form) -> bool:
    return bool(form.version and definition(connection, form, form.version).access == "public")


def every(connection: Connection, form: Form) -> list[Version]:
    query = select(versions.c.number, versions.c.published, versions.c.publisher).where(versions.c.form_id == form.id)
    return [Version(**row._asdict()) for row in connection.execute(query.order_by(versions.c.number.desc()))]


def definition(connection: Connection, form: Form, number: int) -> Definition:
    if not 1 <= number <= (form.version or 0):
        raise NotFound(_("The form has no version %(number)d.", number=number))
    return store.decode(connection.execute(_DEFINITION, {"form": form.id, "number": number}).scalar_one())


def definitions(connection: Connection, form: Form) -> list[Definition]:
    """Newest first."""
    return [definition(connection, form, number) for number in range(form.version or 0, 0, -1)]


def online(connection: Connection, workspace: str) -> list[Opened]:
    """The latest version of each form that is online."""
    latest = and_(versions.c.form_id == forms.c.id, versions.c.number == forms.c.version)
    query = (
        select(forms, versions.c.definition)
        .join(versions, latest)
        .where(forms.c.workspace == workspace, forms.c.online)
    )
    return [
        Opened(Form(**dict(zip(forms.c.keys(), row, strict=False))), row.version, store.decode(row.definition))
        for row in connection.execute(query.order_by(forms.c.title))
    ]


def open_for(connection: Connection, user: User, key: str, wanted: Wanted = None) -> Opened:
    """A form as this user may use it now."""
    form = store.get(connection, user.workspace, key)
    if user.only_form not in (None, form.id):
        raise store.missing(key)
    if wanted == "draft":
        user.require(Permission.FORMS_DESIGN)
        draft = store.draft(connection, form)
        origins.require(draft, user.caller.origin)
        return Opened(form, None, draft)
    latest = definition(connection, form, _require_online(form))
    if user.is_visitor and latest.access != "public":
        raise store.missing(key)
    origins.require(latest, user.caller.origin)
    if wanted is None or wanted == form.version:
        return Opened(form, form.version, latest)
    older = Opened(form, wanted, definition(connection, form, wanted))
    if connection.execute(select(beginnings).filter_by(form_id=form.id, user_id=user.id, version=wanted)).first():
        return older
    raise Conflict(_("Version %(number)d has been replaced. Start again.", number=wanted), code="version_replaced")


def begin(connection: Connection, user: User, key: str, wanted: Wanted = None) -> Opened:
    """Open a form, and let this user keep to that version after the next is published."""
    opened = open_for(connection, user, key, wanted)
    if opened.version:
        upsert(connection, beginnings, form_id=opened.form.id, user_id=user.id, version=opened.version)
    return opened


def _require_online(form: Form) -> int:
    """Gives the version that is online."""
    if form.version is None:
        raise NotFound(_("This form is not published yet."), code="form_unpublished")
    if not form.online:
        raise NotFound(_("This form has been withdrawn."), code="form_withdrawn")
    return form.version
