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

_FETCH = 200
_CHUNK = 100_000


def export_log(db: Database, vault: Vault, actor: Actor) -> Iterator[bytes]:
    """Records the export at once. The chunks are read as they are asked for, all as of one moment."""
    workspace = actor.workspace
    with db.writing() as connection:
        admin_log.record_access(connection, actor, "log.exported")
        checkpoints.sign(connection, vault, workspace)

    def chunks() -> Iterator[bytes]:
        with db.reading() as connection:
            chunk, count = bytearray(), 0
            for row in iter_rows(connection, workspace):
                chunk += chain.canonical_json(to_export_line(row)) + b"\n"
                count += 1
                if len(chunk) > _CHUNK:
                    yield bytes(chunk)
                    chunk.clear()
            key, head = checkpoints.load_signing_key(connection, vault, workspace), log.get_head(connection, workspace)
        yield bytes(chunk) + checkpoints.sign_checkpoint(key, workspace, head, lines=count) + b"\n"

    return chunks()


def iter_rows(connection: Connection, workspace: str) -> Iterator[AnyRow]:
    """The entries, and after each its checkpoint if it has one."""
    streams = (
        connection.execute(
            select(table).filter_by(workspace=workspace).order_by(table.c.sequence).execution_options(yield_per=_FETCH)
        )
        for table in (entries, checkpoints.checkpoints)
    )
    return heapq.merge(*streams, key=lambda row: row[1])


def is_entry(row: AnyRow) -> bool:
    return len(row) == len(entries.c)


def to_export_line(row: AnyRow) -> dict[str, Any]:
    if not is_entry(row):
        return _decoded(row.checkpoint)
    _workspace, _sequence, _time, _reference, entry, hash, erased_by, salt, text, details = row  # quicker than by name
    beside = {"hash": hash, "erasedBy": erased_by, "salt": salt, "text": text, "details": details and _decoded(details)}
    return _decoded(entry) | {name: value for name, value in beside.items() if value is not None}


def _decoded(stored: str) -> dict[str, Any]:
    """A damaged row is passed on, for the verifier to name."""
    try:
        return msgspec.json.decode(stored, type=dict)
    except msgspec.DecodeError:
        return {"damaged": stored}
