"""The audit log, its proof, and erasure."""

import asyncio
from typing import Annotated

from litestar import Response, get, post
from litestar.params import QueryParameter
from litestar.response import Stream
from sqlalchemy import Connection

from formside import shapes
from formside.accounts.permissions import Permission
from formside.audit import checkpoints, export, reading, search
from formside.audit.checkpoints import Checkpoint
from formside.audit.log import Entry
from formside.db import Page
from formside.lifecycle import erasure, lookups
from formside.lifecycle.erasure import Counts, Erasure
from formside.lifecycle.lookups import Lookup
from formside.shapes import Shape
from formside.web.api.reply import Reply, attachment
from formside.web.routing import Db, Given, InQuery, Me, TheHousekeeping, TheVault

READ = Permission.AUDIT_READ
JSON_LINES = "application/jsonl"
PEM = "application/x-pem-file"


class References(Shape, frozen=True):
    references: list[str]


@get("/api/audit", needs=READ)
async def list_audit_entries(
    db: Db,
    user: Me,
    q: InQuery = None,
    kind: InQuery = None,
    form: InQuery = None,
    agent: InQuery = None,
    provider: InQuery = None,
    model: InQuery = None,
    tool: InQuery = None,
    outcome: InQuery = None,
    reference: InQuery = None,
    since: Annotated[str | None, QueryParameter(name="from")] = None,
    to: InQuery = None,
    cursor: InQuery = None,
) -> Page[Entry]:
    """Newest first. The request is an entry too, which the next one shows."""
    facets = {"form": form, "agent": agent, "provider": provider, "model": model, "tool": tool, "outcome": outcome}
    wanted = search.Filter.of({"q": q, "kind": kind, "reference": reference, "from": since, "to": to} | facets)
    return await db.read(search.matching, user.workspace, await reading.begin(db, user, "log.searched", wanted), cursor)


@get("/api/audit/export", needs=READ, media_type=JSON_LINES)
async def export_audit_log(db: Db, vault: TheVault, user: Me) -> Stream:
    """The whole log with its checkpoints, as `formside audit verify` takes it."""
    chunks = await asyncio.to_thread(export.whole, db, vault, user)
    return Stream(chunks, media_type=JSON_LINES, headers=attachment(f"audit-{user.workspace}.jsonl"))


@get("/api/audit/checkpoint", needs=READ)
async def read_checkpoint(db: Db, vault: TheVault, user: Me) -> Reply[Checkpoint]:
    """Of the log as it is now. Keep it elsewhere: it shows a later rollback."""
    checkpoint = shapes.load(await db.write(checkpoints.sign, vault, user.workspace), Checkpoint)
    return Reply(checkpoint, headers=attachment(f"checkpoint-{user.workspace}-{checkpoint.sequence}.json"))


@get("/api/audit/key", needs=READ, media_type=PEM, response_class=Response)
async def read_public_keys(db: Db, vault: TheVault, user: Me) -> Response[bytes]:
    """All that have signed this workspace's log, oldest first."""

    def load(connection: Connection) -> bytes:
        checkpoints.sign(connection, vault, user.workspace)  # a new workspace has no key before that
        return checkpoints.as_pem(checkpoints.trusted(connection, vault, user.workspace))

    return Response(await db.write(load), media_type=PEM, headers=attachment(f"audit-{user.workspace}.pem"))


@post("/api/audit/lookups", needs=Permission.AUDIT_IDENTIFY, status_code=200)
async def look_up_conversations(db: Db, user: Me, payload: Given[Lookup]) -> References:
    """Give one of `user`, `embedUser`, `case` and `submission`."""
    return References(await db.write(lookups.look_up, user, payload))


@post("/api/erasures", needs=Permission.DATA_ERASE, status_code=200)
async def erase_person(db: Db, housekeeping: TheHousekeeping, user: Me, payload: Given[Erasure]) -> Counts:
    """Give one of `user`, `embedUser` and `reference`. With `preview`, it only counts."""
    if payload.preview:
        return await db.read(erasure.preview, user, payload)
    counts = await db.write(erasure.erase, user, payload)
    await housekeeping.scrub(rewrite=True)
    return counts


ROUTES = [list_audit_entries, export_audit_log, read_checkpoint, read_public_keys, look_up_conversations, erase_person]
