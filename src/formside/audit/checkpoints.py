"""Signed statements that a workspace's log had some hash at some entry, and the keys that sign them."""

from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from datetime import datetime
from hashlib import sha256
from typing import Literal, NamedTuple

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from msgspec import structs
from sqlalchemy import BigInteger, Column, Connection, Table, Text, and_, exists, insert, select, update

from formside.audit import admin_log, chain, log
from formside.audit.admin_log import Actor
from formside.audit.log import LogHead, heads
from formside.db import Timestamp, metadata, now, workspace_column
from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.serialization import JsonStruct
from formside.vault import Vault

Keys = Mapping[str, Ed25519PublicKey]  # by id

_PEM_END = b"-----END PUBLIC KEY-----"


class Checkpoint(JsonStruct, frozen=True, kw_only=True, omit_defaults=True):
    v: int
    kind: Literal["checkpoint"]
    workspace: str
    sequence: int
    hash: str
    time: datetime
    key_id: str
    next_key: str | None = None  # the public key that takes over from here
    lines: int | None = None  # only the one that closes an export has it: how many came before
    signature: str | None = None


class SigningKey(NamedTuple):
    id: str
    created: datetime
    is_current: bool


checkpoints = Table(
    "audit_checkpoints",
    metadata,
    workspace_column(primary_key=True),
    Column("sequence", BigInteger, primary_key=True),
    Column("checkpoint", Text, nullable=False),
)

keys = Table(
    "audit_keys",
    metadata,
    workspace_column(primary_key=True),
    Column("id", Text, primary_key=True),
    Column("created", Timestamp, nullable=False),
    Column("sealed_public", Text, nullable=False),  # or whoever can write to the database could put in their own
    Column("sealed_private", Text),  # destroyed when the key is replaced
)


def sign(connection: Connection, vault: Vault, workspace: str) -> str:
    """Return a checkpoint of the log as it is now, as JSON. It is signed and stored unless there is one already."""
    head = log.get_head(connection, workspace, lock=True)
    stored = select(checkpoints.c.checkpoint).filter_by(workspace=workspace, sequence=head.sequence)
    return connection.scalar(stored) or _sign_and_store(
        connection, workspace, head, load_signing_key(connection, vault, workspace)
    )


def list_unsigned_workspaces(connection: Connection) -> list[str]:
    """List the workspaces that have entries after their last checkpoint."""
    at_head = and_(checkpoints.c.workspace == heads.c.workspace, checkpoints.c.sequence == heads.c.sequence)
    return list(connection.scalars(select(heads.c.workspace).where(heads.c.sequence > 0, ~exists().where(at_head))))


def rotate_key(connection: Connection, vault: Vault, actor: Actor) -> None:
    """Replace a workspace's signing key.

    The old key's last checkpoint names the new one, so whoever trusts the old key can follow.
    """
    log.get_head(connection, actor.workspace, lock=True)
    old = load_signing_key(connection, vault, actor.workspace)
    connection.execute(update(keys).filter_by(workspace=actor.workspace).values(sealed_private=None))
    new = load_signing_key(connection, vault, actor.workspace).public_key()
    admin_log.record_admin_action(connection, actor, "signing-key.rotated", key_id(new))
    _sign_and_store(
        connection, actor.workspace, log.get_head(connection, actor.workspace), old, next_key=_encode_public_key(new)
    )


def load_signing_key(connection: Connection, vault: Vault, workspace: str) -> Ed25519PrivateKey:
    """Load the current signing key, or create the first. Where it may create one, lock the log's head first."""
    current = select(keys.c.sealed_private).filter_by(workspace=workspace).where(keys.c.sealed_private.is_not(None))
    if sealed := connection.scalar(current):
        return Ed25519PrivateKey.from_private_bytes(b64decode(vault.decrypt(sealed)))
    key = Ed25519PrivateKey.generate()
    row = {"workspace": workspace, "id": key_id(key.public_key()), "created": now()}
    row["sealed_public"] = vault.encrypt(_encode_public_key(key.public_key()))
    row["sealed_private"] = vault.encrypt(b64encode(key.private_bytes_raw()).decode())
    connection.execute(insert(keys), row)
    return key


def sign_checkpoint(key: Ed25519PrivateKey, workspace: str, head: LogHead, **fields: str | int) -> bytes:
    checkpoint = Checkpoint(
        v=chain.VERSION,
        kind="checkpoint",
        workspace=workspace,
        sequence=head.sequence,
        hash=head.hash,
        time=now(),
        key_id=key_id(key.public_key()),
    )
    checkpoint = structs.replace(checkpoint, **fields)
    signature = b64encode(key.sign(chain.canonical_json(checkpoint))).decode()
    return chain.canonical_json(structs.replace(checkpoint, signature=signature))


def has_valid_signature(plain: Mapping[str, object], key: Ed25519PublicKey) -> bool:
    """Whether a checkpoint is signed by this key. Pass it just as it was read, so that no field goes unchecked."""
    encoded = str(plain.get("signature"))
    try:
        signature = b64decode(encoded)
        key.verify(signature, chain.canonical_json({name: each for name, each in plain.items() if name != "signature"}))
    except (InvalidSignature, ValueError):
        return False
    return b64encode(signature).decode() == encoded  # Base64 has spare bits, and other spellings decode alike


def list_keys(connection: Connection, workspace: str) -> list[SigningKey]:
    """List a workspace's signing keys, newest first."""
    rows = connection.execute(select(keys).filter_by(workspace=workspace).order_by(keys.c.created.desc()))
    return [SigningKey(row.id, row.created, row.sealed_private is not None) for row in rows]


def load_public_keys(connection: Connection, vault: Vault, workspace: str | None = None) -> Keys:
    """Load the public keys of a workspace, or of all workspaces, oldest first."""
    query = select(keys.c.sealed_public).filter_by(**{"workspace": workspace} if workspace else {})
    sealed = connection.scalars(query.order_by(keys.c.created))
    return _index_by_key_id(decode_public_key(vault.decrypt(each)) for each in sealed if vault.can_decrypt(each))


def to_pem(public: Keys) -> bytes:
    spki = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    return b"".join(key.public_bytes(*spki) for key in public.values())


def from_pem(content: bytes) -> Keys:
    blocks = content.split(_PEM_END)[:-1]
    try:
        found = [serialization.load_pem_public_key(block[block.find(b"-----") :] + _PEM_END) for block in blocks]
    except (ValueError, UnsupportedAlgorithm):
        found = []
    if usable := _index_by_key_id(key for key in found if isinstance(key, Ed25519PublicKey)):
        return usable
    raise Invalid(FieldError("key", _("This is not an Ed25519 public key in PEM.")))


def key_id(key: Ed25519PublicKey) -> str:
    return sha256(key.public_bytes_raw()).hexdigest()[:16]


def decode_public_key(encoded: str) -> Ed25519PublicKey:
    return Ed25519PublicKey.from_public_bytes(b64decode(encoded))


def _encode_public_key(key: Ed25519PublicKey) -> str:
    return b64encode(key.public_bytes_raw()).decode()


def _index_by_key_id(found: Iterator[Ed25519PublicKey]) -> Keys:
    return {key_id(key): key for key in found}


def _sign_and_store(
    connection: Connection, workspace: str, head: LogHead, key: Ed25519PrivateKey, **fields: str
) -> str:
    checkpoint = sign_checkpoint(key, workspace, head, **fields).decode()
    connection.execute(insert(checkpoints).values(workspace=workspace, sequence=head.sequence, checkpoint=checkpoint))
    return checkpoint
