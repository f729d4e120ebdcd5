"""A workspace's providers. Their keys are stored encrypted, and are never read back out to anyone."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import UNSET, Struct, structs
from sqlalchemy import Boolean, Column, Connection, Row, Table, Text, bindparam, delete, select

from formside import outbound, shapes
from formside.accounts import workspaces
from formside.accounts.users import User
from formside.audit import staff
from formside.db import Json, Page, metadata, page_of, upsert, workspace_column
from formside.i18n import _
from formside.problems import Conflict, Fault, Forbidden, NotFound, refuse
from formside.providers import builtin
from formside.providers.kinds import BUILTIN_KEY, Azure, Builtin, Provider, Remote
from formside.shapes import Key
from formside.vault import Vault


class Configured(Struct, frozen=True):
    """A provider with what it takes to call it."""

    key: str
    provider: Provider
    sealed_api_key: str | None = None
    allow_private: bool = False

    @property
    def title(self) -> str:
        return self.provider.title or (_(Builtin.label) if self.key == BUILTIN_KEY else self.key)

    @property
    def public(self) -> Provider:
        return structs.replace(self.provider, key=self.key)


providers = Table(
    "providers",
    metadata,
    workspace_column(primary_key=True),
    Column("key", Text, primary_key=True),
    Column("provider", Json(Provider), nullable=False),
    Column("sealed_api_key", Text),
    Column("allow_private", Boolean, nullable=False),  # an operator chose its address
)

_EVERY = select(providers).filter_by(workspace=bindparam("workspace")).order_by(providers.c.key)


def add_builtin(connection: Connection, workspace: str) -> None:
    _write(connection, workspace, Configured(BUILTIN_KEY, Builtin()))


def every(connection: Connection, workspace: str) -> dict[str, Configured]:
    return {row.key: _configured(row) for row in connection.execute(_EVERY, {"workspace": workspace})}


def page(connection: Connection, workspace: str, cursor: str | None) -> Page[Provider]:
    query = select(providers).where(providers.c.workspace == workspace)
    return page_of(connection, query, lambda row: _configured(row).public, by=providers.c.key, cursor=cursor)


def find(connection: Connection, workspace: str, key: str) -> Configured | None:
    row = connection.execute(
        select(providers).where(providers.c.workspace == workspace, providers.c.key == key)
    ).first()
    return _configured(row) if row else None


def get(connection: Connection, workspace: str, key: str) -> Configured:
    if found := find(connection, workspace, key):
        return found
    raise NotFound(_("There is no provider “%(key)s”.", key=key))


def builtin_model(connection: Connection, workspace: str) -> str:
    provider = get(connection, workspace, BUILTIN_KEY).provider
    assert isinstance(provider, Builtin)
    return provider.model


def prepare(connection: Connection, vault: Vault, user: User, key: str, provider: Provider) -> Configured:
    """Check a provider, and give it as `save` would store it."""
    before = find(connection, user.workspace, key)
    refuse(_faults(key, provider))
    if isinstance(provider, Builtin):
        unchanged = before and isinstance(before.provider, Builtin) and before.provider.model == provider.model
        if not (provider.model in builtin.CATALOGUE or unchanged):
            _check_model_file(user, provider.model)
    if not isinstance(provider, Remote):
        return Configured(key, structs.replace(provider, key=UNSET))

    same_origins = before is not None and _origins(provider) <= _origins(before.provider)
    allow_private = user.is_operator or bool(
        before and before.allow_private and _urls(provider) == _urls(before.provider)
    )
    if not allow_private:
        outbound.refuse_private(_urls(provider))
    if provider.api_key is UNSET:
        sealed = before.sealed_api_key if before and same_origins else None  # a key never follows to another host
    else:
        sealed = vault.seal(api_key) if (api_key := (provider.api_key or "").strip()) else None
    return Configured(key, structs.replace(provider, key=UNSET, api_key=UNSET), sealed, allow_private)


def save(
    connection: Connection, vault: Vault, user: User, key: str, provider: Provider, if_match: str | None = None
) -> Configured:
    shapes.parse(key, Key, "key")
    workspaces.lock(connection, user.workspace)
    before = find(connection, user.workspace, key)
    shapes.require_match(if_match, before and before.public)
    configured = prepare(connection, vault, user, key, provider)
    _write(connection, user.workspace, configured)
    staff.changed(connection, user, "provider", key, before and _settings(before), _settings(configured))
    return configured


def remove(connection: Connection, user: User, key: str) -> None:
    get(connection, user.workspace, key)
    if key == BUILTIN_KEY:
        raise Conflict(_("The built-in provider cannot be deleted. Disable it instead."), code="builtin")
    connection.execute(delete(providers).filter_by(workspace=user.workspace, key=key))
    staff.did(connection, user, "provider.deleted", key)


def _settings(configured: Configured) -> object:
    return shapes.to_plain(configured.provider) | {"apiKey": configured.sealed_api_key}


def _write(connection: Connection, workspace: str, configured: Configured) -> None:
    upsert(connection, providers, workspace=workspace, **structs.asdict(configured))


def _configured(row: Row[*tuple[Any, ...]]) -> Configured:
    return Configured(row.key, row.provider, row.sealed_api_key, row.allow_private)


def _urls(provider: Provider) -> dict[str, str]:
    urls = {"url": provider.url} if isinstance(provider, Remote) else {}
    return urls | {"visionUrl": provider.vision_url} if isinstance(provider, Azure) and provider.vision_url else urls


def _origins(provider: Provider) -> set[object]:
    return {outbound.origin(url) for url in _urls(provider).values()}


def _faults(key: str, provider: Provider) -> Iterator[Fault]:
    if isinstance(provider, Builtin) != (key == BUILTIN_KEY):
        yield Fault("type", _("The key “builtin” and the type “builtin” go only with each other."))
    yield from outbound.address_faults(_urls(provider))


def _check_model_file(user: User, model: str) -> None:
    path = Path(model)
    if not (path.is_absolute() and path.suffix == ".gguf"):
        message = _(
            "Choose one of %(models)s, or give the full path of a .gguf file.", models=", ".join(builtin.CATALOGUE)
        )
        refuse([Fault("model", message)])
    if not user.is_operator:
        detail = _("Only an administrator of the default workspace may choose a file on the server.")
        raise Forbidden(detail, faults=[Fault("model", detail)])
    if not path.is_file():
        refuse([Fault("model", _("The server has no file at this path."))])
