"""What is kept for how long, and the keys that sign the audit log."""

from litestar import get, post

from formside import serialization
from formside.accounts.permissions import Permission
from formside.audit import checkpoints, policy
from formside.audit.policy import Retention
from formside.db import now
from formside.web.dependencies import CurrentUser, Db, PostedFields, Request, VaultDep
from formside.web.pages import editing
from formside.web.rendering import Html, redirect, render_page
from formside.workflows import retention

ERASE = Permission.DATA_ERASE


@get("/admin/retention", needs=ERASE)
async def retention_page(request: Request, db: Db, user: CurrentUser) -> Html:
    return await render_page(
        request,
        "admin/retention.html",
        periods=await db.read(policy.get_retention, user.workspace),
        form_periods=await db.read(retention.list_form_periods, user.workspace),
        keys=await db.read(checkpoints.list_keys, user.workspace),
    )


@post("/admin/retention", needs=ERASE)
async def change_retention(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    """Save the periods. If one gets shorter, first say what would go, and wait for that to be accepted."""
    typed = {name: text for name, text in fields.get_texts("auditDays", "conversationDays").items() if text}
    entered = {name: text if (days := fields.get_int(name)) is None else days for name, text in typed.items()}
    periods = serialization.parse(entered, Retention)
    if "etag" in fields and fields.get_text("accepted") != serialization.etag(periods):
        if fields.get_text("etag") != serialization.etag(await db.read(policy.get_retention, user.workspace)):
            raise editing.stale_error()
        if shortenings := await db.compute(retention.list_shortenings, user.workspace, periods, now()):
            return await render_page(request, "admin/shortenings.html", shortenings=shortenings, periods=periods)
    await editing.save_unless_stale(
        db,
        user,
        fields,
        load=lambda connection: policy.get_retention(connection, user.workspace),
        save=lambda connection: policy.set_retention(connection, user, periods),
    )
    return redirect(request, "/admin/retention#saved")


@post("/admin/retention/key", needs=ERASE)
async def rotate_key(request: Request, db: Db, vault: VaultDep, user: CurrentUser) -> Html:
    await db.write(checkpoints.rotate_key, vault, user)
    return redirect(request, "/admin/retention#saved")


ROUTES = [retention_page, change_retention, rotate_key]
