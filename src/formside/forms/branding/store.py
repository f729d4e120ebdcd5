"""A workspace's brand and its logos. A logo belongs to the workspace, and not to whoever uploaded it."""

import hashlib
from collections.abc import Container, Iterator

from msgspec import structs
from sqlalchemy import Column, Connection, LargeBinary, Table, Text, bindparam, select

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.users import User
from formside.audit import admin_log
from formside.db import Json, Timestamp, metadata, now, upsert, workspace_column
from formside.forms.branding.brand import Brand
from formside.forms.design.definition import Definition
from formside.i18n import _
from formside.problems import Conflict, FieldError, Invalid, NotFound

MAX_LOGOS = 200

brands = Table("brands", metadata, workspace_column(primary_key=True), Column("stored", Json(Brand), nullable=False))

logos = Table(
    "brand_logos",
    metadata,
    Column("id", Text, primary_key=True),  # from its bytes, so that it can be cached for good
    workspace_column(primary_key=True),
    Column("added", Timestamp, nullable=False),
    Column("png", LargeBinary, nullable=False),
)

_BY_WORKSPACE = select(brands.c.stored).filter_by(workspace=bindparam("workspace"))


def resolve_brand(connection: Connection, workspace: str, definition: Definition | None = None) -> Brand | None:
    """Give the brand that a form is shown in: its own settings over its workspace's. None if neither has any."""
    own = (definition and definition.brand) or Brand()
    if own.logo_id and own.logo_id not in list_logo_ids(connection, workspace):  # it came from elsewhere
        own = structs.replace(own, logo=None)
    brand = own.with_defaults(get(connection, workspace))
    return brand if brand.is_set else None


def get(connection: Connection, workspace: str) -> Brand:
    return connection.scalar(_BY_WORKSPACE, {"workspace": workspace}) or Brand()


def save(connection: Connection, user: User, brand: Brand, if_match: str | None = None) -> Brand:
    workspaces.lock(connection, user.workspace)
    before = get(connection, user.workspace)
    serialization.require_etag_match(if_match, before)
    if brand.logo_id and brand.logo_id not in list_logo_ids(connection, user.workspace):
        raise Invalid(FieldError("logo", _describe_missing_logo()))
    upsert(connection, brands, workspace=user.workspace, stored=brand)
    admin_log.record_change(connection, user, "brand", user.workspace, before, brand)
    return brand


def warn_of_missing_logo(definition: Definition, logo_ids: Container[str]) -> Iterator[FieldError]:
    if definition.brand and definition.brand.logo_id and definition.brand.logo_id not in logo_ids:
        yield FieldError("brand.logo", _describe_missing_logo())


def list_logo_ids(connection: Connection, workspace: str) -> frozenset[str]:
    return frozenset(connection.scalars(select(logos.c.id).filter_by(workspace=workspace)))


def get_logo(connection: Connection, logo_id: str) -> bytes:
    if png := connection.scalar(select(logos.c.png).filter_by(id=logo_id).limit(1)):
        return bytes(png)
    raise NotFound(_("There is nothing at this address."))


def add_logo(connection: Connection, user: User, png: bytes) -> str:
    """Store what `logo_file.convert_to_logo` gave, and return its id. The same picture always gets the same one."""
    workspaces.lock(connection, user.workspace)
    logo_id, held = f"logo_{hashlib.sha256(png).hexdigest()[:32]}", list_logo_ids(connection, user.workspace)
    if logo_id not in held and len(held) >= MAX_LOGOS:
        detail = _("A workspace can have up to %(limit)d logos. Unused ones go after a day.", limit=MAX_LOGOS)
        raise Conflict(detail, code="too_many_logos")
    upsert(connection, logos, id=logo_id, workspace=user.workspace, added=now(), png=png)
    if logo_id not in held:
        admin_log.record_admin_action(connection, user, "logo.added", logo_id)
    return logo_id


def _describe_missing_logo() -> str:
    return _("This workspace does not have that logo. Upload it again.")
