"""Finds the brand for an error page at a form's address, so that a withdrawn form is still its organisation's."""

from typing import Any

from litestar.types import Scope
from sqlalchemy import Connection

from formside.accounts import workspaces
from formside.forms import store, versions
from formside.forms.branding.store import resolve_brand
from formside.problems import Problem

_NAMES_THE_FORM = ("form_withdrawn", "members_only")  # codes that admit that the form exists


async def load_brand(error: Exception, scope: Scope) -> None:
    """Keep the brand for the exception's handler, which cannot wait for the database."""
    is_page = scope.get("method") == "GET" and scope["path"].startswith("/f/")
    if is_page and isinstance(error, Problem) and (named := scope.get("path_params")):
        db = scope["litestar_app"].state.db
        scope["state"]["branding"] = await db.read(_find_branding, named["workspace"], named["key"], error.code)


def get_branding(scope: Scope) -> dict[str, Any]:
    """Give the template's `brand` and `workspace`, or nothing where there is no brand."""
    return dict(scope["state"].get("branding", {}))


def _find_branding(connection: Connection, workspace: str, key: str, code: str) -> dict[str, Any]:
    form = store.find(connection, workspace, key)
    latest = versions.get_definition(connection, form, form.version) if form and form.version else None
    is_known = latest and (latest.access == "public" or code in _NAMES_THE_FORM)  # or its own brand would give it away
    brand = resolve_brand(connection, workspace, latest if is_known else None)
    return {"brand": brand, "workspace": workspaces.get(connection, workspace)} if brand else {}
