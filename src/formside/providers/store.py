"""A workspace's providers. Their keys are stored encrypted, and are never read back out to anyone."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec import UNSET, Struct, structs
from sqlalchemy import Boolean, Column, Connection, Row, Table, Text, bindparam, delete, select

from formside import outbound, serialization
from formside.accounts import workspaces
from formside.accounts.users import User
from formside.audit import admin_log
from formside.db import Json, ResultPage, cache_in_read, metadata, paginate, upsert, workspace_column
from formside.i18n import _
from formside.problems import Conflict, FieldError, Forbidden, NotFound, raise_if_errors
from formside.providers import builtin
from formside.providers.presets import PRESETS
from formside.providers.types import BUILTIN_KEY, Azure, Builtin, OpenAICompatible, Provider, split_api_key
from formside.serialization import Key
from formside.vault import Vault


class StoredProvider(Struct, frozen=True):
    """A provider with what it takes to call it."""

    key: str
    provider: Provider
    sealed_api_key: str | None = None
    allow_private: bool = False

    @property
    def title(self) -> str:
        return self.provider.title or (_(self.provider.label) if self.provider.fixed_key else self.key)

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

_ALL = select(providers).filter_by(workspace=bindparam("workspace")).order_by(providers.c.key)


def add_builtin(connection: Connection, workspace: str) -> None:
    _upsert(connection, workspace, StoredProvider(BUILTIN_KEY, Builtin()))


@cache_in_read
def list_all(connection: Connection, workspace: str) -> Mapping[str, StoredProvider]:
    return {row.key: _from_row(row) for row in connection.execute(_ALL, {"workspace": workspace})}


def list_page(connection: Connection, workspace: str, cursor: str | None) -> ResultPage[Provider]:
    query = select(providers).where(providers.c.workspace == workspace)
    return paginate(connection, query, lambda row: _from_row(row).public, by=providers.c.key, cursor=cursor)


def find(connection: Connection, workspace: str, key: str) -> StoredProvider | None:
    row = connection.execute(
        select(providers).where(providers.c.workspace == workspace, providers.c.key == key)
    ).first()
    return _from_row(row) if row else None


def get(connection: Connection, workspace: str, key: str) -> StoredProvider:
    if found := find(connection, workspace, key):
        return found
    raise NotFound(_("There is no provider “%(key)s”.", key=key))


def find_for_embeddings(connection: Connection, workspace: str) -> StoredProvider | None:
    return choose_for_embeddings(list_all(connection, workspace).values())


def choose_for_embeddings(candidates: Iterable[StoredProvider]) -> StoredProvider | None:
    """Choose the provider that embeds a workspace's texts: the first, by key, that is enabled and has such a model."""
    stored = sorted(candidates, key=lambda each: each.key)
    return next((each for each in stored if each.provider.enabled and each.provider.embedding_model), None)


def get_builtin_model(connection: Connection, workspace: str) -> str:
    model = get(connection, workspace, BUILTIN_KEY).provider.local_model
    assert model
    return model


def prepare(connection: Connection, vault: Vault, user: User, key: str, provider: Provider) -> StoredProvider:
    """Check a provider, and give it as `save` would store it."""
    before = find(connection, user.workspace, key)
    raise_if_errors([*_validate(key, provider), *_validate_fallback(connection, user.workspace, key, provider)])
    model = provider.local_model
    if model and model not in builtin.CATALOGUE and not (before and before.provider.local_model == model):
        _check_model_file(user, model)
    provider, api_key = split_api_key(structs.replace(provider, key=UNSET))
    if not provider.urls:
        return StoredProvider(key, provider)

    allow_private = user.is_operator or bool(before and before.allow_private and provider.urls == before.provider.urls)
    if not allow_private:
        outbound.refuse_private_urls(provider.urls)
    if api_key is UNSET:
        sealed = before.sealed_api_key if before and _keeps_key(before.provider, provider) else None
    else:
        sealed = vault.encrypt(api_key) if (api_key := (api_key or "").strip()) else None
    return StoredProvider(key, provider, sealed, allow_private)


def save(
    connection: Connection, vault: Vault, user: User, key: str, provider: Provider, if_match: str | None = None
) -> StoredProvider:
    serialization.parse(key, Key, "key")
    workspaces.lock(connection, user.workspace)
    before = find(connection, user.workspace, key)
    serialization.require_etag_match(if_match, before and before.public)
    stored = prepare(connection, vault, user, key, provider)
    _upsert(connection, user.workspace, stored)
    admin_log.record_change(
        connection, user, "provider", key, before and _describe_for_audit(before), _describe_for_audit(stored)
    )
    return stored


def remove(connection: Connection, user: User, key: str) -> None:
    if not get(connection, user.workspace, key).provider.can_be_deleted:
        raise Conflict(_("The built-in provider cannot be deleted. Disable it instead."), code="builtin")
    if titles := [
        each.title for each in list_all(connection, user.workspace).values() if each.provider.fallback == key
    ]:
        detail = _("These providers fall back on it: %(titles)s. Change them first.", titles=", ".join(titles))
        raise Conflict(detail, code="in_use")
    connection.execute(delete(providers).filter_by(workspace=user.workspace, key=key))
    admin_log.record_admin_action(connection, user, "provider.deleted", key)


def _describe_for_audit(stored: StoredProvider) -> object:
    return serialization.to_plain(stored.provider) | {"apiKey": stored.sealed_api_key}


def _upsert(connection: Connection, workspace: str, stored: StoredProvider) -> None:
    upsert(connection, providers, workspace=workspace, **structs.asdict(stored))


def _from_row(row: Row[*tuple[Any, ...]]) -> StoredProvider:
    return StoredProvider(row.key, row.provider, row.sealed_api_key, row.allow_private)


def _keeps_key(before: Provider, after: Provider) -> bool:
    """Whether a stored key stays. It never follows to another host, nor becomes another application's secret."""
    return _parse_origins(after) <= _parse_origins(before) and after.entra_application == before.entra_application


def _parse_origins(provider: Provider) -> set[object]:
    return {outbound.parse_origin(url) for url in provider.urls.values()}


def _validate(key: str, provider: Provider) -> Iterator[FieldError]:
    if provider.fixed_key != (key if key == BUILTIN_KEY else None):
        yield FieldError("type", _("The key “builtin” and the type “builtin” go only with each other."))
    yield from outbound.validate_urls(provider.urls)
    match provider:
        case OpenAICompatible(preset=str(preset)) if preset not in PRESETS:
            yield FieldError("preset", _("Choose one of %(presets)s.", presets=", ".join(PRESETS)))
        case Azure(protocol="responses", deployment=None | ""):
            yield FieldError("deployment", _("The Responses protocol needs the name of a deployment."))
        case Azure(embedding_model=str(name), deployment=None | "") if name:
            yield FieldError("deployment", _("Embeddings need the v1 address, and so the name of a deployment."))
        case Azure(deployment=str(name)) if name and "/deployments/" in provider.url:
            yield FieldError("url", _("With a deployment’s name, give the address that ends in /openai/v1."))
        case Azure(tenant_id=tenant, client_id=client) if bool(tenant) != bool(client):
            yield FieldError("clientId" if tenant else "tenantId", _("Entra ID needs both a tenant and a client ID."))


def _validate_fallback(connection: Connection, workspace: str, key: str, provider: Provider) -> Iterator[FieldError]:
    if not provider.fallback:
        return
    if provider.fallback == key:
        yield FieldError("fallback", _("A provider cannot fall back on itself."))
    elif not (fallback := find(connection, workspace, provider.fallback)):
        yield FieldError("fallback", _("There is no provider “%(key)s”.", key=provider.fallback))
    elif provider.agent_id or fallback.provider.agent_id:
        yield FieldError("fallback", _("An agent neither has a fallback nor is one. Its own providers can have one."))


def _check_model_file(user: User, model: str) -> None:
    path = Path(model)
    if not (path.is_absolute() and path.suffix == ".gguf"):
        message = _(
            "Choose one of %(models)s, or give the full path of a .gguf file.", models=", ".join(builtin.CATALOGUE)
        )
        raise_if_errors([FieldError("model", message)])
    if not user.is_operator:
        detail = _("Only an administrator of the default workspace may choose a file on the server.")
        raise Forbidden(detail, errors=[FieldError("model", detail)])
    if not path.is_file():
        raise_if_errors([FieldError("model", _("The server has no file at this path."))])
