"""Erasing a person's data, and what is kept for how long."""

from litestar import get, post

from formside import shapes
from formside.accounts.permissions import Permission
from formside.audit import checkpoints, policy
from formside.audit.policy import Retention
from formside.i18n import _
from formside.lifecycle import erasure
from formside.lifecycle.erasure import Erasure
from formside.problems import Fault, Invalid
from formside.web.fields import Fields
from formside.web.rendering import Html, go_to, page
from formside.web.routing import Db, Me, Posted, Request, TheHousekeeping, TheVault

ERASE = Permission.DATA_ERASE


@get("/admin/erasure", needs=ERASE)
async def erasure_page(request: Request, fields: Posted) -> Html:
    by = "reference" if "reference" in fields else "user"
    return await page(request, "admin/erasure.html", by=by, key=fields.text(by))


@post("/admin/erasure", needs=ERASE)
async def erase(request: Request, db: Db, housekeeping: TheHousekeeping, user: Me, fields: Posted) -> Html:
    """The preview carries the request that it counted, so that is the one that is confirmed."""
    wanted = shapes.parse(whom(fields), Erasure)
    if is_confirmed := fields.flag("confirmed"):
        counts = await db.write(erasure.erase, user, wanted, with_account=fields.flag("account"))
        await housekeeping.scrub(rewrite=True)
    else:
        counts = await db.read(erasure.preview, user, wanted)
    asked = fields.texts("by", "key", "reason")
    return await page(request, "admin/erasure-counts.html", counts=counts, asked=asked, is_done=is_confirmed)


@get("/admin/retention", needs=ERASE)
async def retention_page(request: Request, db: Db, user: Me) -> Html:
    periods, keys = await db.read(policy.retention, user.workspace), await db.read(checkpoints.listed, user.workspace)
    return await page(request, "admin/retention.html", periods=periods, keys=keys)


@post("/admin/retention", needs=ERASE)
async def change_retention(request: Request, db: Db, user: Me, fields: Posted) -> Html:
    typed = {name: text for name, text in fields.texts("auditDays", "conversationDays").items() if text}
    entered = {name: text if (days := fields.whole(name)) is None else days for name, text in typed.items()}
    await db.write(policy.set_retention, user, shapes.parse(entered, Retention))
    return go_to(request, "/admin/retention#saved")


@post("/admin/retention/key", needs=ERASE)
async def rotate_key(request: Request, db: Db, vault: TheVault, user: Me) -> Html:
    await db.write(checkpoints.rotate, vault, user)
    return go_to(request, "/admin/retention#saved")


def whom(fields: Fields) -> dict[str, str]:
    if not fields.text("key"):
        raise Invalid(Fault("key", _("This is required.")))
    return {fields.text("by"): fields.text("key"), "reason": fields.text("reason")}


ROUTES = [erasure_page, erase, retention_page, change_retention, rotate_key]
