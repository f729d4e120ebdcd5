"""The people of a workspace: its members, the users of sites that embed its forms, and anonymous visitors."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import groupby
from typing import Annotated, Any, NamedTuple

from msgspec import Meta, Struct
from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    ForeignKeyConstraint,
    Index,
    Row,
    Table,
    Text,
    UniqueConstraint,
    and_,
    bindparam,
    delete,
    insert,
    select,
    update,
)

from formside.accounts import groups, workspaces
from formside.accounts.groups import EMBEDDED, VISITORS
from formside.accounts.permissions import ADMIN, MEMBER, Permission
from formside.accounts.workspaces import SendMode
from formside.db import for_update, metadata, new_id, owner_column, workspace_column
from formside.email_addresses import normalize_address
from formside.i18n import _
from formside.problems import Conflict, FieldError, Forbidden, Invalid, NotFound, Unauthenticated, raise_if_errors
from formside.serialization import JsonStruct, Key, Title


class Profile(JsonStruct, frozen=True):
    """A member's details, as an administrator sets them."""

    name: Title
    username: Annotated[str, Meta(min_length=1, max_length=200)]
    groups: tuple[Key, ...] = ()
    enabled: bool = True
    email: str | None = None


class DraftClaim(JsonStruct, frozen=True):
    """The one half-filled form that a "Finish later" link opens. Files and chats from before it are out of reach."""

    id: str
    started: datetime | None


class Claims(JsonStruct, frozen=True, omit_defaults=True):
    """What a host site's server has said of an embedded user. It holds for one token."""

    groups: tuple[str, ...] = ()
    language: str | None = None
    variables: dict[str, Any] = {}
    cases: tuple[str, ...] = ()  # by ref
    documents: tuple[str, ...] = ()
    correction: str | None = None  # set by a private link instead: the id of the one submission that it may correct
    draft: DraftClaim | None = None


class Caller(NamedTuple):
    """Where a request comes from."""

    address: str = ""  # as a keyed hash
    origin: str | None = None  # of a page on another site


class User(Struct, frozen=True, kw_only=True):
    id: str
    workspace: str
    name: str
    username: str | None
    groups: frozenset[str]
    permissions: frozenset[Permission]
    enabled: bool = True
    email: str | None = None  # only members have one
    has_password: bool = False
    only_form: str | None = None  # the id of the one form that a visitor or an embed token may use
    external_id: str | None = None  # what the host site calls an embedded user
    claims: Claims = Claims()
    language: str | None = None
    send_mode: SendMode | None = None
    caller: Caller = Caller()

    @property
    def is_visitor(self) -> bool:
        return bool(self.only_form) and self.external_id is None

    @property
    def reaches_back_to(self) -> datetime | None:
        """The time before which their own files and chats are closed to this token, if there is one."""
        return self.claims.draft.started if self.claims.draft else None

    @property
    def profile(self) -> Profile:
        return Profile(self.name, self.username or "", tuple(sorted(self.groups)), self.enabled, self.email)

    @property
    def for_expressions(self) -> dict[str, str]:
        return {"name": self.name, "id": self.external_id or self.id}

    @property
    def is_operator(self) -> bool:
        """Whether this is an administrator of the default workspace.

        Operators run the server, so they alone may point it at its own files and network.
        """
        return self.workspace == workspaces.DEFAULT_WORKSPACE and ADMIN in self.groups and not self.only_form

    @property
    def identifiers(self) -> dict[str, str]:
        """The values that would identify this person in the audit log, each with the label that masks it."""
        names = {self.name: "NAME", self.username or "": "NAME"} | ({self.email: "EMAIL"} if self.email else {})
        return names | {self.id: "ID", self.external_id or "": "ID"}

    def may(self, permission: str) -> bool:
        return permission in self.permissions

    def require(self, permission: Permission) -> None:
        if not self.may(permission):
            detail = _("You need the permission %(permission)s. Ask an administrator.", permission=permission.value)
            raise Forbidden(detail)


users = Table(
    "users",
    metadata,
    Column("id", Text, primary_key=True),
    workspace_column(),
    Column("name", Text, nullable=False),
    Column("username", Text),  # in lower case; only members have one
    Column("password_hash", Text),
    Column("enabled", Boolean, nullable=False),
    Column("only_form", Text),
    Column("external_id", Text),
    Column("language", Text),
    Column("send_mode", Text),
    Column("email", Text),
    UniqueConstraint("workspace", "username"),
    Index(None, "workspace", "external_id", unique=True),
)

memberships = Table(
    "memberships",
    metadata,
    owner_column("user_id", "users.id", primary_key=True),
    Column("group_key", Text, primary_key=True),
    Column("workspace", Text, nullable=False),
    ForeignKeyConstraint(["workspace", "group_key"], ["groups.workspace", "groups.key"], ondelete="CASCADE"),
)

_LOCK = for_update(select(users.c.id).where(users.c.id == bindparam("id")))
WITH_GROUPS = (
    select(users, memberships.c.group_key, groups.groups.c.permissions)
    .outerjoin(memberships, memberships.c.user_id == users.c.id)
    .outerjoin(
        groups.groups,
        and_(groups.groups.c.workspace == memberships.c.workspace, groups.groups.c.key == memberships.c.group_key),
    )
    .order_by(users.c.username)
)


def list_where(connection: Connection, *conditions: Any) -> list[User]:
    rows = connection.execute(WITH_GROUPS.where(*conditions))
    return [from_rows(list(grouped)) for _id, grouped in groupby(rows, lambda row: row.id)]


def from_rows(rows: Sequence[Row[*tuple[Any, ...]]]) -> User:
    """Build a user from their rows of `WITH_GROUPS`, of which there is one for each group."""
    first = rows[0]
    outsider_group = EMBEDDED if first.external_id else VISITORS if first.only_form else None
    return User(
        id=first.id,
        workspace=first.workspace,
        name=first.name,
        username=first.username,
        groups=frozenset([outsider_group] if outsider_group else (row.group_key for row in rows if row.group_key)),
        permissions=MEMBER if outsider_group else frozenset(each for row in rows for each in row.permissions or ()),
        enabled=first.enabled,
        email=first.email,
        has_password=first.password_hash is not None,
        only_form=first.only_form,
        external_id=first.external_id,
        language=first.language,
        send_mode=first.send_mode,
    )


def list_members(connection: Connection, workspace: str) -> list[User]:
    return list_where(connection, users.c.workspace == workspace, users.c.username.is_not(None))


def list_administrators(connection: Connection, workspace: str) -> list[User]:
    in_group = select(memberships.c.user_id).filter_by(workspace=workspace, group_key=ADMIN).correlate(None)
    return list_where(connection, users.c.id.in_(in_group), users.c.enabled)


def list_with_email(connection: Connection, workspace: str, group_keys: Iterable[str]) -> list[User]:
    """List the enabled members of these groups who have an e-mail address."""
    in_groups = select(memberships.c.user_id).filter_by(workspace=workspace).correlate(None)
    in_groups = in_groups.where(memberships.c.group_key.in_(group_keys))
    return list_where(connection, users.c.id.in_(in_groups), users.c.enabled, users.c.email.is_not(None))


def list_staffed_groups(connection: Connection, workspace: str, *conditions: Any) -> frozenset[str]:
    """List the keys of the groups that have an enabled member, who meets any conditions."""
    query = select(memberships.c.group_key).join(users).where(memberships.c.workspace == workspace, users.c.enabled)
    return frozenset(connection.scalars(query.where(*conditions).distinct()))


def get(connection: Connection, workspace: str, user_id: str) -> User:
    for user in list_where(connection, users.c.workspace == workspace, users.c.id == user_id):
        return user
    raise NotFound(_("There is no such person."))


def find_by_username(connection: Connection, workspace: str, username: str) -> User | None:
    found = list_where(connection, users.c.workspace == workspace, users.c.username == username.strip().lower())
    return found[0] if found else None


def add(connection: Connection, workspace: str, profile: Profile) -> User:
    workspaces.lock(connection, workspace)
    user_id = new_id()
    connection.execute(insert(users).values(id=user_id, workspace=workspace, name=profile.name, enabled=True))
    return _save_profile(connection, workspace, user_id, profile)


def add_visitor(connection: Connection, workspace: str, form: str) -> User:
    user_id = new_id()
    connection.execute(insert(users).values(id=user_id, workspace=workspace, name="", enabled=True, only_form=form))
    return get(connection, workspace, user_id)


def find_embedded(connection: Connection, workspace: str, external_id: str) -> User | None:
    found = list_where(connection, users.c.workspace == workspace, users.c.external_id == external_id)
    return found[0] if found else None


def upsert_embedded(connection: Connection, workspace: str, external_id: str, name: str) -> str:
    """Add or rename a host site's user, and return our own id for them."""
    existing = find_embedded(connection, workspace, external_id)
    if not existing:
        workspaces.lock(connection, workspace)  # so that two first tokens at once make one user
        existing = find_embedded(connection, workspace, external_id)
    if existing:
        connection.execute(update(users).filter_by(id=existing.id).values(name=name))
        return existing.id
    row = {"id": new_id(), "workspace": workspace, "name": name, "external_id": external_id}
    connection.execute(insert(users).values(**row, enabled=True))
    return row["id"]


def change(connection: Connection, workspace: str, user_id: str, profile: Profile) -> User:
    workspaces.lock(connection, workspace)
    get(connection, workspace, user_id)
    if not (profile.enabled and ADMIN in profile.groups):
        _refuse_if_last_administrator(connection, workspace, leaving=user_id)
    return _save_profile(connection, workspace, user_id, profile)


def remove(connection: Connection, workspace: str, user_id: str) -> None:
    workspaces.lock(connection, workspace)
    _refuse_if_last_administrator(connection, workspace, leaving=user_id)
    connection.execute(delete(users).where(users.c.workspace == workspace, users.c.id == user_id))


def lock(connection: Connection, user: User) -> None:
    """Lock the calling user's row until the transaction ends. Raises `Unauthenticated` if they have just been deleted.

    Their requests then run one at a time, so a request that is sent twice at once takes effect once.
    """
    if not lock_if_present(connection, user):
        raise Unauthenticated(_("Your account has been deleted."))


def lock_if_present(connection: Connection, user: User) -> bool:
    """Lock a user's row until the transaction ends, and give whether there is one."""
    return bool(connection.scalar(_LOCK, {"id": user.id}))


def _save_profile(connection: Connection, workspace: str, user_id: str, profile: Profile) -> User:
    same_username = find_by_username(connection, workspace, profile.username)
    if same_username and same_username.id != user_id:
        raise Invalid(FieldError("username", _("Someone else has this user name.")))
    raise_if_errors(_validate_groups(connection, workspace, profile.groups))
    details = {"name": profile.name, "username": profile.username.strip().lower(), "enabled": profile.enabled}
    connection.execute(update(users).where(users.c.id == user_id).values(**details, email=_parse_email(profile.email)))
    connection.execute(delete(memberships).where(memberships.c.user_id == user_id))
    for key in set(profile.groups):
        connection.execute(insert(memberships).values(user_id=user_id, group_key=key, workspace=workspace))
    return get(connection, workspace, user_id)


def _parse_email(text: str | None) -> str | None:
    if text and not normalize_address(text):
        raise Invalid(FieldError("email", _("Give one e-mail address, such as ann@example.com.")))
    return normalize_address(text or "")


def _validate_groups(connection: Connection, workspace: str, keys: Iterable[str]) -> list[FieldError]:
    known = groups.list_all(connection, workspace)
    return [FieldError("groups", _("There is no group “%(key)s”.", key=key)) for key in keys if key not in known]


def _refuse_if_last_administrator(connection: Connection, workspace: str, *, leaving: str) -> None:
    if [user.id for user in list_administrators(connection, workspace)] == [leaving]:
        raise Conflict(
            _("This is the last administrator. Make someone else an administrator first."), code="last_administrator"
        )
