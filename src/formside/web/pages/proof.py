"""Verifying the audit log, and its exports."""

import asyncio

from litestar import get, post
from litestar.datastructures import UploadFile
from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.accounts.users import User
from formside.audit import checkpoints, policy, staff, verification
from formside.audit.policy import Verified
from formside.audit.verification import MAX_SMALL_FILE, Flaw, Line
from formside.db import Database, now
from formside.i18n import _
from formside.problems import Fault, Invalid
from formside.vault import Vault
from formside.web.rendering import Html, page
from formside.web.routing import Db, Me, Request, TheVault

READ = Permission.AUDIT_READ
MAX_EXPORT = 2_000_000_000  # it waits on the disk, not in memory


@get("/audit/proof", needs=READ)
async def proof_page(request: Request, db: Db, user: Me) -> Html:
    verified, keys = await db.read(policy.verified, user.workspace), await db.read(checkpoints.listed, user.workspace)
    command = f"formside audit verify audit-{user.workspace}.jsonl --key audit-{user.workspace}.pem"
    return await page(request, "audit/proof.html", verified=verified, keys=keys, command=command)


@post("/audit/verification", needs=READ)
async def verify_log(request: Request, db: Db, vault: TheVault, user: Me) -> Html:
    checkpoint = await _chosen(request, "checkpoint")
    witness = verification.read_witness(await checkpoint.read(MAX_SMALL_FILE)) if checkpoint else None
    return await page(request, "audit/verdict.html", verified=await _verify(db, vault, user, witness), is_export=False)


@post("/audit/export-verification", needs=READ, request_max_body_size=MAX_EXPORT)
async def verify_export(request: Request, db: Db, vault: TheVault, user: Me) -> Html:
    if not (export := await _chosen(request, "export")):
        raise Invalid(Fault("export", _("Choose a file.")))
    keys = await db.read(checkpoints.trusted, vault, user.workspace)
    try:
        verified = Verified(now(), (await asyncio.to_thread(verification.of_export, export.file, keys)).sequence)
    except Flaw as flaw:
        verified = Verified(now(), 0, flaw.detail)
    return await page(request, "audit/verdict.html", verified=verified, is_export=True)


async def _verify(db: Database, vault: Vault, user: User, witness: Line | None) -> Verified:
    def check(connection: Connection) -> Verified:
        keys = checkpoints.trusted(connection, vault, user.workspace)
        try:
            return Verified(now(), verification.of_database(connection, user.workspace, keys, witness).sequence)
        except Flaw as flaw:
            return Verified(now(), 0, flaw.detail)

    def keep(connection: Connection) -> None:
        policy.change(connection, user.workspace, verified=verified)
        staff.accessed(connection, user, "verification.failed" if verified.flaw else "log.verified", verified.flaw)

    verified = await db.read(check)
    await db.write(keep)
    return verified


async def _chosen(request: Request, name: str) -> UploadFile | None:
    file = (await request.form()).get(name)
    return file if isinstance(file, UploadFile) and file.filename else None


ROUTES = [proof_page, verify_log, verify_export]
