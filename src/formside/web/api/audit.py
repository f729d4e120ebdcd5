"""The audit log and its proof."""

import asyncio
from typing import Annotated

from litestar import Response, get, post
from litestar.params import QueryParameter
from litestar.response import Stream
from sqlalchemy import Connection

from formside import serialization
from formside.accounts.permissions import Permission
from formside.audit import checkpoints, export, search
from formside.audit.checkpoints import Checkpoint
from formside.audit.log import Entry
from formside.db import ResultPage
from formside.serialization import JsonStruct
from formside.web.api.responses import JsonResponse, attachment_header
from formside.web.dependencies import CurrentUser, Db, Injected, QueryParam, VaultDep
from formside.workflows import audit_searches, lookups
from formside.workflows.lookups import Lookup

READ = Permission.AUDIT_READ
JSON_LINES = "application/jsonl"
PEM = "application/x-pem-file"


class References(JsonStruct, frozen=True):
    references: list[str]


@get("/api/audit", needs=READ)
async def list_audit_entries(
    db: Db,
    user: CurrentUser,
    q: QueryParam = None,
    kind: QueryParam = None,
    form: QueryParam = None,
    agent: QueryParam = None,
    provider: QueryParam = None,
    model: QueryParam = None,
    tool: QueryParam = None,
    outcome: QueryParam = None,
    reference: QueryParam = None,
    since: Annotated[str | None, QueryParameter(name="from")] = None,
    to: QueryParam = None,
    cursor: QueryParam = None,
) -> ResultPage[Entry]:
    """Search the audit log, newest first. The request is an entry too, which the next search shows."""
    facets = {"form": form, "agent": agent, "provider": provider, "model": model, "tool": tool, "outcome": outcome}
    wanted = search.AuditFilter.parse({"q": q, "kind": kind, "reference": reference, "from": since, "to": to} | facets)
    return await db.read(
        search.search_entries,
        user.workspace,
        await audit_searches.begin_search(db, user, "log.searched", wanted),
        cursor,
    )


@get("/api/audit/export", needs=READ, media_type=JSON_LINES)
async def export_audit_log(db: Db, vault: VaultDep, user: CurrentUser) -> Stream:
    """Export the whole log with its checkpoints, as `formside audit verify` takes it."""
    chunks = await asyncio.to_thread(export.export_log, db, vault, user)
    return Stream(chunks, media_type=JSON_LINES, headers=attachment_header(f"audit-{user.workspace}.jsonl"))


@get("/api/audit/checkpoint", needs=READ)
async def read_checkpoint(db: Db, vault: VaultDep, user: CurrentUser) -> JsonResponse[Checkpoint]:
    """Sign the log as it is now. Keep the checkpoint elsewhere, since it shows a later rollback."""
    checkpoint = serialization.load(await db.write(checkpoints.sign, vault, user.workspace), Checkpoint)
    return JsonResponse(
        checkpoint, headers=attachment_header(f"checkpoint-{user.workspace}-{checkpoint.sequence}.json")
    )


@get("/api/audit/key", needs=READ, media_type=PEM, response_class=Response)
async def read_public_keys(db: Db, vault: VaultDep, user: CurrentUser) -> Response[bytes]:
    """Read the public keys that have signed this workspace's log, oldest first."""

    def load(connection: Connection) -> bytes:
        checkpoints.sign(connection, vault, user.workspace)  # a new workspace has no key before that
        return checkpoints.to_pem(checkpoints.load_public_keys(connection, vault, user.workspace))

    return Response(await db.write(load), media_type=PEM, headers=attachment_header(f"audit-{user.workspace}.pem"))


@post("/api/audit/lookups", needs=Permission.AUDIT_IDENTIFY, status_code=200)
async def look_up_conversations(db: Db, user: CurrentUser, payload: Injected[Lookup]) -> References:
    """Find the references of conversations. Give one of `user`, `embedUser`, `case` and `submission`."""
    return References(await db.write(lookups.look_up, user, payload))


ROUTES = [list_audit_entries, export_audit_log, read_checkpoint, read_public_keys, look_up_conversations]
