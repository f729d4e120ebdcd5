"""Erasing a person's data, and what is kept for how long."""

from litestar import get, post

from formside import serialization
from formside.accounts.permissions import Permission
from formside.audit import checkpoints, policy
from formside.audit.policy import Retention
from formside.i18n import _
from formside.problems import FieldError, Invalid
from formside.web.dependencies import CurrentUser, Db, PostedFields, Request, VaultDep
from formside.web.form_fields import FormFields
from formside.web.pages import editing
from formside.web.rendering import Html, redirect, render_page
from formside.workflows import erasure
from formside.workflows.erasure import Erasure

ERASE = Permission.DATA_ERASE


@get("/admin/erasure", needs=ERASE)
async def erasure_page(request: Request, fields: PostedFields) -> Html:
    by = "reference" if "reference" in fields else "user"
    return await render_page(request, "admin/erasure.html", by=by, key=fields.get_text(by))


@post("/admin/erasure", needs=ERASE)
async def erase(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    """Preview an erasure, or carry it out. The preview holds the request that it counted, for confirming."""
    wanted = serialization.parse(parse_subject(fields), Erasure)
    if is_confirmed := fields.get_bool("confirmed"):
        counts = await db.write(erasure.erase, user, wanted, with_account=fields.get_bool("account"))
    else:
        counts = await db.read(erasure.preview, user, wanted)
    asked = fields.get_texts("by", "key", "reason")
    return await render_page(request, "admin/erasure-counts.html", counts=counts, asked=asked, is_done=is_confirmed)


@get("/admin/retention", needs=ERASE)
async def retention_page(request: Request, db: Db, user: CurrentUser) -> Html:
    periods, keys = (
        await db.read(policy.get_retention, user.workspace),
        await db.read(checkpoints.list_keys, user.workspace),
    )
    return await render_page(request, "admin/retention.html", periods=periods, keys=keys)


@post("/admin/retention", needs=ERASE)
async def change_retention(request: Request, db: Db, user: CurrentUser, fields: PostedFields) -> Html:
    typed = {name: text for name, text in fields.get_texts("auditDays", "conversationDays").items() if text}
    entered = {name: text if (days := fields.get_int(name)) is None else days for name, text in typed.items()}
    periods = serialization.parse(entered, Retention)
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


def parse_subject(fields: FormFields) -> dict[str, str]:
    if not fields.get_text("key"):
        raise Invalid(FieldError("key", _("This is required.")))
    return {fields.get_text("by"): fields.get_text("key"), "reason": fields.get_text("reason")}


ROUTES = [erasure_page, erase, retention_page, change_retention, rotate_key]
