"""Where the MCP SDK keeps one server's OAuth tokens: encrypted, and shared by all processes."""

from datetime import timedelta

from sqlalchemy import Column, Connection, Table, Text, delete, or_, select

from formside.db import Database, Timestamp, for_update, metadata, now, owner_column, upsert
from formside.tools.servers import servers
from formside.vault import Vault

values = Table(
    "mcp_oauth_values",
    metadata,
    owner_column("revision", "mcp_servers.revision", primary_key=True),
    Column("key", Text, primary_key=True),
    Column("sealed", Text, nullable=False),
    Column("expires", Timestamp),
)


class TokenStore:
    """Stores one server's OAuth values in the database. It implements the SDK's `OAuthStore`."""

    def __init__(self, db: Database, vault: Vault, revision: str) -> None:
        self._db = db
        self._vault = vault
        self._revision = revision

    async def get(self, key: object, /) -> str | None:
        return await self._db.read(self._read_value, str(key))

    async def compare_and_set(self, key: object, expected: str | None, value: str | None, ttl: int | None, /) -> bool:
        def change(connection: Connection) -> bool:
            owner = connection.scalar(for_update(select(servers.c.revision).filter_by(revision=self._revision)))
            if not owner or self._read_value(connection, str(key)) != expected:
                return False
            outdated = or_(values.c.key == str(key), values.c.expires < now())
            connection.execute(delete(values).where(values.c.revision == owner, outdated))
            if value is not None:
                expires = None if ttl is None else now() + timedelta(seconds=ttl)
                upsert(
                    connection, values, revision=owner, key=str(key), sealed=self._vault.encrypt(value), expires=expires
                )
            return True

        return await self._db.write(change)

    def _read_value(self, connection: Connection, key: str) -> str | None:
        unexpired = or_(values.c.expires.is_(None), values.c.expires > now())
        sealed = connection.scalar(select(values.c.sealed).filter_by(revision=self._revision, key=key).where(unexpired))
        return sealed and self._vault.decrypt(sealed)
