"""Verifying the audit log, and its exports."""

import asyncio

from litestar import get, post
from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.audit import admin_log, checkpoints, policy, verification
from formside.audit.policy import LastVerification
from formside.audit.verification import MAX_SMALL_FILE, ExportLine, VerificationError
from formside.db import Database, now
from formside.vault import Vault
from formside.web.dependencies import CurrentUser, Db, Request, VaultDep
from formside.web.rendering import Html, render_page
from formside.web.uploads import receive_file, receive_optional_file

READ = Permission.AUDIT_READ
MAX_EXPORT = 2_000_000_000  # it waits on the disk, not in memory


@get("/audit/proof", needs=READ)
async def proof_page(request: Request, db: Db, user: CurrentUser) -> Html:
    verified, keys = (
        await db.read(policy.get_last_verification, user.workspace),
        await db.read(checkpoints.list_keys, user.workspace),
    )
    command = f"formside audit verify audit-{user.workspace}.jsonl --key audit-{user.workspace}.pem"
    return await render_page(request, "audit/proof.html", verified=verified, keys=keys, command=command)


@post("/audit/verification", needs=READ)
async def verify_log(request: Request, db: Db, vault: VaultDep, user: CurrentUser) -> Html:
    saved_checkpoint = None
    async with receive_optional_file(request, "checkpoint") as upload:
        if upload:
            with upload.path.open("rb") as checkpoint:
                saved_checkpoint = verification.read_saved_checkpoint(checkpoint.read(MAX_SMALL_FILE))
    return await render_page(
        request,
        "audit/verdict.html",
        verified=await _verify_and_record(db, vault, user, saved_checkpoint),
        is_export=False,
    )


@post("/audit/export-verification", needs=READ, request_max_body_size=MAX_EXPORT)
async def verify_export(request: Request, db: Db, vault: VaultDep, user: CurrentUser) -> Html:
    keys = await db.read(checkpoints.load_public_keys, vault, user.workspace)
    try:
        async with receive_file(request, "export") as upload:
            with upload.path.open("rb") as export:
                head = await asyncio.to_thread(verification.verify_export, export, keys)
        verified = LastVerification(now(), head.sequence)
    except VerificationError as flaw:
        verified = LastVerification(now(), 0, flaw.detail)
    return await render_page(request, "audit/verdict.html", verified=verified, is_export=True)


async def _verify_and_record(
    db: Database, vault: Vault, user: User, saved_checkpoint: ExportLine | None
) -> LastVerification:
    def check(connection: Connection) -> LastVerification:
        keys = checkpoints.load_public_keys(connection, vault, user.workspace)
        try:
            return LastVerification(
                now(), verification.verify_database(connection, user.workspace, keys, saved_checkpoint).sequence
            )
        except VerificationError as flaw:
            return LastVerification(now(), 0, flaw.detail)

    def record(connection: Connection) -> None:
        policy.change(connection, user.workspace, verified=verified)
        admin_log.record_access(
            connection, user, "verification.failed" if verified.flaw else "log.verified", verified.flaw
        )

    verified = await db.read(check)
    await db.write(record)
    return verified


ROUTES = [proof_page, verify_log, verify_export]
