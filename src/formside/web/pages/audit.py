"""The auditor's page: the prompts, and one conversation beside them."""

from typing import Any

from litestar import get
from sqlalchemy import Connection

from formside.accounts.permissions import Permission
from formside.audit import reading, search
from formside.forms import store as forms
from formside.providers import store as providers
from formside.web.rendering import Html, page
from formside.web.routing import Db, Me, Posted, Request


@get("/audit", needs=Permission.AUDIT_READ)
async def audit_page(request: Request, db: Db, user: Me, fields: Posted) -> Html:
    filters = fields.texts("q", "form", "from", "to")
    wanted = await reading.begin(db, user, "log.searched", search.Filter.of(filters))
    cursor, reference = fields.text("cursor"), fields.text("reference")

    def load(connection: Connection) -> dict[str, Any]:
        titles = {form.key: form.title for form in forms.every(connection, user.workspace)}
        return {
            "exchanges": search.exchanges(connection, user.workspace, wanted, cursor),
            "transcript": search.transcript(connection, user.workspace, reference) if reference else [],
            "forms": {key: titles.get(key, key) for key in search.choices(connection, user.workspace)["form"]},
            "providers": {key: each.title for key, each in providers.every(connection, user.workspace).items()},
        }

    return await page(
        request, "audit/audit.html", filters=filters, cursor=cursor, reference=reference, **await db.read(load)
    )


ROUTES = [audit_page]
