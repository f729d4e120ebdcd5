"""A workspace's MCP servers, each with its secrets encrypted, and with what it last listed or said went wrong."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from msgspec import UNSET, Struct, structs
from sqlalchemy import Boolean, Column, Connection, Row, Table, Text, delete, select, update

from formside import outbound, serialization
from formside.accounts import workspaces
from formside.accounts.users import User
from formside.audit import admin_log
from formside.db import Json, ResultPage, metadata, new_id, paginate, upsert, workspace_column
from formside.i18n import _
from formside.problems import FieldError, Forbidden, NotFound, raise_if_errors
from formside.serialization import Key
from formside.tools.interface import Tool
from formside.tools.server_types import Command, Grants, Http, McpServer
from formside.vault import Vault


class Secrets(Struct, frozen=True):
    values: dict[str, str] = {}  # of the environment, or of the headers
    client_secret: str | None = None


class StoredServer(Struct, frozen=True):
    key: str
    settings: McpServer
    sealed_secrets: str
    allow_private: bool  # an operator chose its address
    revision: str  # new whenever its address, command or secrets change; connections and OAuth tokens belong to one
    tools: tuple[Tool, ...] | None = None  # None until it has been reached
    last_error: str | None = None

    @property
    def title(self) -> str:
        return self.settings.title or self.key

    @property
    def public(self) -> McpServer:
        return structs.replace(self.settings, key=self.key)

    def decrypt_secrets(self, vault: Vault) -> Secrets:
        return serialization.load(vault.decrypt(self.sealed_secrets), Secrets)

    @property
    def grants(self) -> Grants:
        return self.settings.grants

    def needs_approval(self, tool: Tool, *, holds_private: bool) -> bool:
        return self.settings.approval == "always" or (self.settings.approval == "writes" and not tool.is_read_only)


servers = Table(
    "mcp_servers",
    metadata,
    workspace_column(primary_key=True),
    Column("key", Text, primary_key=True),
    Column("settings", Json(McpServer), nullable=False),
    Column("sealed_secrets", Text, nullable=False),
    Column("allow_private", Boolean, nullable=False),
    Column("revision", Text, nullable=False, unique=True),
    Column("tools", Json(tuple[Tool, ...])),
    Column("last_error", Text),
)


def list_all(connection: Connection, workspace: str, keys: Collection[str] | None = None) -> dict[str, StoredServer]:
    query = select(servers).filter_by(workspace=workspace).order_by(servers.c.key)
    rows = connection.execute(query if keys is None else query.where(servers.c.key.in_(keys)))
    return {row.key: _from_row(row) for row in rows}


def list_page(connection: Connection, workspace: str, cursor: str | None) -> ResultPage[McpServer]:
    query = select(servers).filter_by(workspace=workspace)
    return paginate(connection, query, lambda row: _from_row(row).public, by=servers.c.key, cursor=cursor)


def find(connection: Connection, workspace: str, key: str) -> StoredServer | None:
    return list_all(connection, workspace, [key]).get(key)


def get(connection: Connection, workspace: str, key: str) -> StoredServer:
    if found := find(connection, workspace, key):
        return found
    raise NotFound(_("There is no MCP server “%(key)s”.", key=key))


def save(
    connection: Connection,
    vault: Vault,
    user: User,
    key: str,
    server: McpServer,
    if_match: str | None = None,
    *,
    stored_as: Mapping[str, str] = {},
) -> StoredServer:
    """Check and store a server. `stored_as` has the old names of renamed headers or variables, by their new ones."""
    serialization.parse(key, Key, "key")
    workspaces.lock(connection, user.workspace)
    before = find(connection, user.workspace, key)
    serialization.require_etag_match(if_match, before and before.public)
    raise_if_errors(_validate(server))
    previous = before.decrypt_secrets(vault) if before else Secrets()
    # A secret never follows to another host.
    settings, secrets = _split_secrets(
        server, previous if before and _get_origin(before.settings) == _get_origin(server) else Secrets(), stored_as
    )
    if before and (_get_connection_settings(before.settings), previous) == (
        _get_connection_settings(settings),
        secrets,
    ):
        stored = structs.replace(before, settings=settings)
    else:
        same_address = before and isinstance(server, Http) and server.url == getattr(before.settings, "url", None)
        allow_private = user.is_operator or bool(before and same_address and before.allow_private)
        if not allow_private:
            _refuse_operator_settings(server)
        stored = StoredServer(key, settings, vault.encrypt(serialization.encode(secrets)), allow_private, new_id())
        connection.execute(delete(servers).filter_by(workspace=user.workspace, key=key))  # and with it, its tokens
    upsert(connection, servers, workspace=user.workspace, **structs.asdict(stored))
    admin_log.record_change(
        connection, user, "mcp-server", key, before and _to_audited_settings(before), _to_audited_settings(stored)
    )
    return stored


def remove(connection: Connection, user: User, key: str) -> None:
    get(connection, user.workspace, key)
    connection.execute(delete(servers).filter_by(workspace=user.workspace, key=key))
    admin_log.record_admin_action(connection, user, "mcp-server.deleted", key)


def save_status(connection: Connection, revision: str, /, **status: object) -> None:
    """Store a server's `tools` or its `last_error`."""
    connection.execute(update(servers).filter_by(revision=revision).values(status))


def filter_current_revisions(connection: Connection, revisions: Collection[str]) -> set[str]:
    return set(connection.scalars(select(servers.c.revision).where(servers.c.revision.in_(revisions))))


def _from_row(row: Row[*tuple[Any, ...]]) -> StoredServer:
    return StoredServer(*(getattr(row, name) for name in StoredServer.__struct_fields__))


def _to_audited_settings(stored: StoredServer) -> object:
    return serialization.to_plain(stored.settings) | {"secrets": stored.sealed_secrets}


def _get_origin(server: McpServer) -> object:
    return outbound.parse_origin(server.url) if isinstance(server, Http) else None


def _get_connection_settings(server: McpServer) -> tuple[object, ...]:
    return (server.url, server.oauth) if isinstance(server, Http) else (server.command, server.args)


def _split_secrets(server: McpServer, kept: Secrets, stored_as: Mapping[str, str]) -> tuple[McpServer, Secrets]:
    """Split a server into its settings and its secrets. A secret that is null or left out is taken from `kept`."""
    attribute = "env" if isinstance(server, Command) else "headers"
    given = kept.values if getattr(server, attribute) is UNSET else getattr(server, attribute)
    values = {
        name: kept.values.get(stored_as.get(name, name)) if value is None else value for name, value in given.items()
    }
    secrets = Secrets({name: value for name, value in values.items() if value is not None})
    settings = structs.replace(server, key=UNSET, **{attribute: dict.fromkeys(secrets.values)})
    if isinstance(settings, Http) and settings.oauth and settings.oauth.client_id:
        secrets = structs.replace(secrets, client_secret=settings.oauth.client_secret or kept.client_secret)
        settings = structs.replace(settings, oauth=structs.replace(settings.oauth, client_secret=None))
    return settings, secrets


def _validate(server: McpServer) -> Iterator[FieldError]:
    if isinstance(server, Command):
        return
    oauth = server.oauth
    yield from outbound.validate_urls({"url": server.url})
    if oauth and oauth.issuer:
        yield from outbound.validate_urls({"oauth.issuer": oauth.issuer})
    if oauth and oauth.client_id and not oauth.issuer:
        yield FieldError("oauth.issuer", _("Name the authorisation server that gave this client id."))
    if oauth and oauth.client_secret and not oauth.client_id:
        yield FieldError("oauth.clientId", _("This is required."))


def _refuse_operator_settings(server: McpServer) -> None:
    if isinstance(server, Command):
        detail = _("Only an administrator of the default workspace may have the server run a command.")
        raise Forbidden(detail, errors=[FieldError("command", detail)])
    outbound.refuse_private_urls({"url": server.url})
