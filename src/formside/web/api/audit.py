"""The audit log."""

from typing import Annotated

from litestar import get
from litestar.params import QueryParameter

from formside.accounts.permissions import Permission
from formside.audit import search
from formside.audit.log import Entry
from formside.db import Page
from formside.web.routing import Db, InQuery, Me


@get("/api/audit", needs=Permission.AUDIT_READ)
async def list_audit_entries(
    db: Db,
    user: Me,
    q: InQuery = None,
    kind: InQuery = None,
    form: InQuery = None,
    reference: InQuery = None,
    since: Annotated[str | None, QueryParameter(name="from")] = None,
    to: InQuery = None,
    cursor: InQuery = None,
) -> Page[Entry]:
    """Newest first."""
    wanted = search.Filter(q, kind, form, reference).between(since, to)
    return await db.read(search.matching, user.workspace, wanted, cursor)


ROUTES = [list_audit_entries]
