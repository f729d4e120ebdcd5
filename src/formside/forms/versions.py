"""Published versions, which never change, and which of them a user may open."""

from collections.abc import Collection
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Literal, NamedTuple

from sqlalchemy import Column, Connection, Integer, Table, Text, and_, bindparam, insert, select

from formside import serialization
from formside.accounts import tokens, users, workspaces
from formside.accounts.rate_limits import RateLimit
from formside.accounts.users import Caller, User
from formside.db import Timestamp, metadata, now, owner_column, upsert
from formside.db.optimistic import Outdated
from formside.forms import access, notified_groups, origins, reviewers, store
from formside.forms.design import publishing
from formside.forms.design.definition import Definition
from formside.forms.resources import WorkspaceResources
from formside.forms.store import Form, forms
from formside.i18n import FormLanguage, _
from formside.problems import Conflict, NotFound, raise_if_errors
from formside.serialization import JsonStruct

RequestedVersion = int | Literal["draft"] | None  # None is the latest

NEW_VISITORS = RateLimit(
    "visitors",
    120,
    timedelta(minutes=1),
    lambda limit: _("This address has started %(limit)d visits in a minute.", limit=limit),
)
VISITOR_WRITES = RateLimit(
    "writes", 30, timedelta(minutes=1), lambda limit: _("You can add %(limit)d files or chats a minute.", limit=limit)
)


class Version(JsonStruct, frozen=True):
    number: int
    published: datetime
    publisher: str


class FormAtVersion(NamedTuple):
    """A form at one version, or at its draft."""

    form: Form
    version: int | None
    definition: Definition
    submission_id: str | None = None  # where it was opened to review that one
    language: FormLanguage | None = None  # that `definition` has been put into
    designed: Definition | None = None  # as it was before that


class PublishableDraft(NamedTuple):
    """A draft that has passed validation for publishing, with what it was validated against."""

    form: Form
    definition: Definition
    resources: WorkspaceResources


versions = Table(
    "form_versions",
    metadata,
    owner_column("form_id", "forms.id", primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("published", Timestamp, nullable=False),
    Column("publisher", Text, nullable=False),
    Column("definition", Text, nullable=False),
)

pinned_versions = Table(
    "form_beginnings",
    metadata,
    owner_column("form_id", "forms.id", primary_key=True),
    owner_column("user_id", "users.id", primary_key=True, index=True),
    Column("version", Integer, primary_key=True),
)

_DEFINITION = select(versions.c.definition).filter_by(form_id=bindparam("form"), number=bindparam("number"))


def publish(connection: Connection, workspace: str, key: str, publisher: str) -> Form:
    """Validate and publish in one transaction, for set-up. A request takes the two steps apart."""
    return add_version(connection, prepare_publishing(connection, workspace, key), publisher)


def prepare_publishing(
    connection: Connection, workspace: str, key: str, if_match: str | None = None
) -> PublishableDraft:
    """Load a draft, and raise `Invalid` if anything blocks publishing it."""
    form = store.get(connection, workspace, key)
    definition = store.get_draft(connection, form)
    serialization.require_etag_match(if_match, definition)
    resources = WorkspaceResources.load(connection, workspace)
    raise_if_errors(publishing.validate_for_publishing(definition, resources), code="not_publishable")
    return PublishableDraft(form, definition, resources)


def add_version(connection: Connection, draft: PublishableDraft, publisher: str) -> Form:
    """Make a draft the version that is online. Raises `Outdated` if it must be validated again."""
    form, definition, resources = draft
    workspaces.lock(connection, form.workspace)
    if (
        store.find(connection, form.workspace, form.key, lock=True) != form
        or WorkspaceResources.load(connection, form.workspace).validated_parts != resources.validated_parts
    ):
        raise Outdated
    number = (form.version or 0) + 1
    row = {"form_id": form.id, "number": number, "published": now(), "publisher": publisher}
    connection.execute(insert(versions).values(**row, definition=serialization.encode(definition)))
    reviewers.add_version(connection, form, number, definition)
    notified_groups.add_version(connection, form, number, definition)
    origins.replace(connection, form, definition.allowed_origins)
    return store.change(connection, form, version=number, online=True)


def admit_visitor(connection: Connection, workspace: str, key: str, caller: Caller) -> tuple[User, str]:
    """Create an anonymous user of a public form, and give their token too."""
    form = store.find(connection, workspace, key, lock=True)  # so that simultaneous visits are counted one by one
    if not (form and is_public(connection, form)):
        raise store.not_found_error(key)
    origins.require_allowed(get_definition(connection, form, _require_online(form)), caller.origin)
    NEW_VISITORS.consume(connection, caller.address)
    visitor = users.add_visitor(connection, workspace, form.id)
    return visitor, tokens.issue(connection, "visitor", visitor.id)


def check_visitor_write_limit(connection: Connection, user: User) -> None:
    """Count a visitor's upload or new conversation, and refuse it over the limit or once the form is offline."""
    if user.only_form:
        users.lock(connection, user)
        if not (key := connection.scalar(select(forms.c.key).filter_by(id=user.only_form))):
            raise deleted_error()
        open_for_user(connection, user, key)
        VISITOR_WRITES.consume(connection, user.id)


def deleted_error() -> NotFound:
    return NotFound(_("This form has been deleted, with all that was entered in it."))


def members_only_error(*, code: str | None = None) -> NotFound:
    return NotFound(_("This form is no longer open to visitors."), code=code)


def is_public(connection: Connection, form: Form) -> bool:
    return bool(form.version and get_definition(connection, form, form.version).access == "public")


def list_all(connection: Connection, form: Form) -> list[Version]:
    query = select(versions.c.number, versions.c.published, versions.c.publisher).where(versions.c.form_id == form.id)
    return [Version(**row._asdict()) for row in connection.execute(query.order_by(versions.c.number.desc()))]


def get_definition(connection: Connection, form: Form, number: int) -> Definition:
    if not 1 <= number <= (form.version or 0):
        raise NotFound(_("The form has no version %(number)d.", number=number))
    kept = _get_kept_versions(form.id, form.updated)
    if not (definition := kept.get(number)):
        definition = store.decode(connection.execute(_DEFINITION, {"form": form.id, "number": number}).scalar_one())
        if number == form.version:
            kept[number] = definition
    return definition


@lru_cache(maxsize=128)
def _get_kept_versions(_form_id: str, _updated: datetime) -> dict[int, Definition]:
    """Give the place that keeps a form's latest version in this process, so that a request need not read it.

    A version changes only when an erasure takes checks out of it, which sets `updated` and so leads to a new place.
    """
    return {}


def get_definitions(connection: Connection, form: Form, numbers: Collection[int]) -> dict[int, Definition]:
    query = select(versions).where(versions.c.form_id == form.id, versions.c.number.in_(numbers))
    return {row.number: store.decode(row.definition) for row in connection.execute(query)}


def list_online(connection: Connection, workspace: str) -> list[FormAtVersion]:
    """List the latest version of each form that is online."""
    latest = and_(versions.c.form_id == forms.c.id, versions.c.number == forms.c.version)
    query = (
        select(forms, versions.c.definition)
        .join(versions, latest)
        .where(forms.c.workspace == workspace, forms.c.online)
    )
    return [
        FormAtVersion(Form(**dict(zip(forms.c.keys(), row, strict=False))), row.version, store.decode(row.definition))
        for row in connection.execute(query.order_by(forms.c.title))
    ]


def open_for_user(connection: Connection, user: User, key: str, wanted: RequestedVersion = None) -> FormAtVersion:
    """Load a version or the draft of a form, if this user may use it now.

    A version comes without its checks, whose documents are for the form's editors.
    """
    form = store.get(connection, user.workspace, key)
    if user.only_form not in (None, form.id):
        raise store.not_found_error(key)
    if wanted == "draft":
        access.require_editor(connection, user, form)
        draft = store.get_draft(connection, form)
        origins.require_allowed(draft, user.caller.origin)
        return FormAtVersion(form, None, draft)
    latest = get_definition(connection, form, _require_online(form)).without_checks
    if user.is_visitor and latest.access != "public":
        raise members_only_error()
    origins.require_allowed(latest, user.caller.origin)
    if wanted is None or wanted == form.version:
        return FormAtVersion(form, form.version, latest)
    older = FormAtVersion(form, wanted, get_definition(connection, form, wanted).without_checks)
    if connection.execute(select(pinned_versions).filter_by(form_id=form.id, user_id=user.id, version=wanted)).first():
        return older
    raise Conflict(_("Version %(number)d has been replaced. Start again.", number=wanted), code="version_replaced")


def pin(connection: Connection, user: User, opened: FormAtVersion) -> None:
    """Let a user keep to this version after the next is published."""
    if opened.version:
        upsert(connection, pinned_versions, form_id=opened.form.id, user_id=user.id, version=opened.version)


def _require_online(form: Form) -> int:
    """Give the number of the version that is online, or raise `NotFound`."""
    if form.version is None:
        raise NotFound(_("This form is not published yet."), code="form_unpublished")
    if not form.online:
        raise NotFound(_("This form has been withdrawn."), code="form_withdrawn")
    return form.version
