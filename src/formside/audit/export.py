"""The whole log as JSON Lines, in constant memory."""

import heapq
from collections.abc import Iterator
from typing import Any

import msgspec
from sqlalchemy import Connection, Row, select

from formside.audit import admin_log, chain, checkpoints, log
from formside.audit.admin_log import Actor
from formside.audit.log import entries
from formside.db import Database
from formside.vault import Vault

AnyRow = Row[*tuple[Any, ...]]

_ROWS_PER_FETCH = 200
_CHUNK_BYTES = 100_000


def export_log(db: Database, vault: Vault, actor: Actor) -> Iterator[bytes]:
    """Export a workspace's log in chunks, ending with a signed checkpoint.

    The export is recorded at once. The chunks are read as they are asked for, all from one snapshot.
    """
    workspace = actor.workspace
    with db.writing() as connection:
        admin_log.record_access(connection, actor, "log.exported")
        checkpoints.sign(connection, vault, workspace)

    def iter_chunks() -> Iterator[bytes]:
        with db.reading() as connection:
            chunk, count = bytearray(), 0
            for row in iter_rows(connection, workspace):
                chunk += chain.canonical_json(to_export_line(row)) + b"\n"
                count += 1
                if len(chunk) > _CHUNK_BYTES:
                    yield bytes(chunk)
                    chunk.clear()
            key, head = checkpoints.load_signing_key(connection, vault, workspace), log.get_head(connection, workspace)
        yield bytes(chunk) + checkpoints.sign_checkpoint(key, workspace, head, lines=count) + b"\n"

    return iter_chunks()


def iter_rows(connection: Connection, workspace: str) -> Iterator[AnyRow]:
    """Yield the rows of the entries in order, each followed by its checkpoint if it has one."""
    streams = (
        connection.execute(
            select(table)
            .filter_by(workspace=workspace)
            .order_by(table.c.sequence)
            .execution_options(yield_per=_ROWS_PER_FETCH)
        )
        for table in (entries, checkpoints.checkpoints)
    )
    return heapq.merge(*streams, key=lambda row: row[1])


def is_entry(row: AnyRow) -> bool:
    return len(row) == len(entries.c)


def to_export_line(row: AnyRow) -> dict[str, Any]:
    if not is_entry(row):
        return _decode_json(row.checkpoint)
    _workspace, _sequence, _time, _reference, entry, hash, erased_by, salt, text, details = row  # quicker than by name
    unhashed = {
        "hash": hash,
        "erasedBy": erased_by,
        "salt": salt,
        "text": text,
        "details": details and _decode_json(details),
    }
    return _decode_json(entry) | {name: value for name, value in unhashed.items() if value is not None}


def _decode_json(stored: str) -> dict[str, Any]:
    """Decode a stored JSON object. A damaged one is passed on, for the verifier to name."""
    try:
        return msgspec.json.decode(stored, type=dict)
    except msgspec.DecodeError:
        return {"damaged": stored}
