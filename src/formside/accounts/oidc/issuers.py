"""The identity provider of each workspace that has one, and what its claims mean here."""

from collections.abc import Mapping
from functools import reduce
from typing import Annotated, Any

from msgspec import Meta, Struct, structs
from sqlalchemy import Boolean, Column, Connection, Table, Text, delete, select

from formside import outbound, serialization
from formside.accounts import workspaces
from formside.accounts.oidc import protocol
from formside.accounts.oidc.protocol import Discovery, OidcClient
from formside.accounts.users import User
from formside.accounts.workspaces import WebAddress
from formside.audit import admin_log
from formside.db import Json, metadata, upsert, workspace_column
from formside.i18n import _
from formside.problems import FieldError, Invalid, NotFound
from formside.serialization import JsonStruct, Key, ShortString, Title
from formside.vault import Vault

EVERYONE = "*"

_AUDITED_AS = "single-sign-on"


class Issuer(JsonStruct, frozen=True):
    """An identity provider's settings, as an administrator enters them."""

    title: Title
    url: WebAddress
    client_id: Title
    scopes: ShortString = "profile email"
    groups_claim: Title = "groups"
    groups: dict[Key, Annotated[tuple[Title, ...], Meta(max_length=100)]] = {}  # the claim's values that give each

    def map_groups(self, claims: Mapping[str, Any]) -> set[str]:
        claimed = self._get_groups_claim(claims)
        values = [EVERYONE, *(claimed if isinstance(claimed, list) else [claimed])]
        return {key for key, wanted in self.groups.items() if any(each in values for each in wanted)}

    def lacks_groups(self, claims: Mapping[str, Any]) -> bool:
        """Whether a group here depends on the groups claim, and that is not among these claims."""
        is_needed = any(EVERYONE not in wanted for wanted in self.groups.values())
        return is_needed and self._get_groups_claim(claims) is None

    def has_overage(self, claims: Mapping[str, Any]) -> bool:
        """Whether the provider says that it left the groups out. Entra ID does, for someone in over 200."""
        is_elsewhere = _get_nested_claim(claims.get("_claim_names"), self.groups_claim)
        return bool(is_elsewhere or (self.groups_claim == "groups" and claims.get("hasgroups")))

    def _get_groups_claim(self, claims: Mapping[str, Any]) -> Any:
        return claims.get(self.groups_claim, reduce(_get_nested_claim, self.groups_claim.split("."), claims))


class StoredIssuer(Struct, frozen=True):
    issuer: Issuer
    discovery: Discovery
    sealed_secret: str | None
    allow_private: bool

    def create_client(self, vault: Vault) -> OidcClient:
        secret = self.sealed_secret and vault.decrypt(self.sealed_secret)
        return OidcClient(self.discovery, self.issuer.client_id, secret, self.allow_private)


issuers = Table(
    "issuers",
    metadata,
    workspace_column(primary_key=True),
    Column("issuer", Json(Issuer), nullable=False),
    Column("discovery", Json(Discovery), nullable=False),
    Column("sealed_secret", Text),
    Column("allow_private", Boolean, nullable=False),  # an operator chose its address
)


def find(connection: Connection, workspace: str) -> StoredIssuer | None:
    row = connection.execute(select(issuers).filter_by(workspace=workspace)).first()
    return StoredIssuer(row.issuer, row.discovery, row.sealed_secret, row.allow_private) if row else None


def get(connection: Connection, workspace: str) -> StoredIssuer:
    if found := find(connection, workspace):
        return found
    raise NotFound(_("This workspace has no single sign-on."), code="no_single_sign_on")


def list_titles(connection: Connection) -> dict[str, str]:
    """Map each workspace that has an identity provider to that provider's title."""
    return {row.workspace: row.issuer.title for row in connection.execute(select(issuers))}


async def prepare(vault: Vault, user: User, issuer: Issuer, secret: str, before: StoredIssuer | None) -> StoredIssuer:
    """Check the settings, and ask the provider for its endpoints. Without a secret, the same client keeps its own."""
    if not protocol.is_secure(issuer.url):
        raise Invalid(FieldError("url", _("Enter an address that starts with https://.")))
    if not issuer.groups:
        raise Invalid(FieldError("", _("Fill in at least one group, or nobody could sign in.")))
    same_issuer = before if before and before.issuer.url == issuer.url else None
    allow_private = user.is_operator or bool(same_issuer and same_issuer.allow_private)
    if not allow_private:
        outbound.refuse_private_urls({"url": issuer.url})
    try:
        discovery = await protocol.discover(issuer.url, allow_private=allow_private)
    except protocol.OidcError as failure:
        raise Invalid(FieldError("url", failure.detail)) from None
    kept_secret = (
        same_issuer.sealed_secret if same_issuer and same_issuer.issuer.client_id == issuer.client_id else None
    )
    return StoredIssuer(issuer, discovery, vault.encrypt(secret) if secret else kept_secret, allow_private)


def save(connection: Connection, user: User, stored: StoredIssuer) -> None:
    workspaces.lock(connection, user.workspace)
    before = find(connection, user.workspace)
    upsert(connection, issuers, workspace=user.workspace, **structs.asdict(stored))
    admin_log.record_change(
        connection,
        user,
        _AUDITED_AS,
        stored.issuer.url,
        before and _to_audited_settings(before),
        _to_audited_settings(stored),
    )


def remove(connection: Connection, user: User) -> None:
    before = get(connection, user.workspace)
    connection.execute(delete(issuers).filter_by(workspace=user.workspace))
    admin_log.record_change(connection, user, _AUDITED_AS, before.issuer.url, before, None)


def _to_audited_settings(stored: StoredIssuer) -> object:
    return serialization.to_plain(stored.issuer) | {"clientSecret": stored.sealed_secret}


def _get_nested_claim(value: Any, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else None
