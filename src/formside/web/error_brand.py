"""Finds the brand for an error page at a form's address or a private link, so that it is still its organisation's."""

from typing import Any

from litestar.types import Scope
from sqlalchemy import Connection

from formside.accounts import tokens, workspaces
from formside.forms import store, versions
from formside.forms.branding.store import resolve_brand
from formside.forms.design.definition import Definition
from formside.forms.store import Form
from formside.problems import Problem
from formside.submissions.receipt_links import PrivateLink
from formside.vault import Vault

_NAMES_THE_FORM = ("form_withdrawn", "members_only")  # codes that admit that the form exists


async def load_brand(error: Exception, scope: Scope) -> None:
    """Keep the brand for the exception's handler, which cannot wait for the database."""
    if not (scope.get("method") == "GET" and isinstance(error, Problem) and (named := scope.get("path_params"))):
        return
    state, path = scope["litestar_app"].state, scope["path"]
    if path.startswith("/f/"):
        scope["state"]["branding"] = await state.db.read(_find_by_key, named["workspace"], named["key"], error.code)
    elif path.startswith(("/r/", "/resume/")):
        scope["state"]["branding"] = await state.db.read(_find_by_link, state.vault, named["secret"])


def get_branding(scope: Scope) -> dict[str, Any]:
    """Give the template's `brand` and `workspace`, or nothing where there is no brand."""
    return dict(scope["state"].get("branding", {}))


def _find_by_key(connection: Connection, workspace: str, key: str, code: str) -> dict[str, Any]:
    latest = _load_latest(connection, store.find(connection, workspace, key))
    is_known = latest and (latest.access == "public" or code in _NAMES_THE_FORM)  # or its own brand would give it away
    return _build_context(connection, workspace, latest if is_known else None)


def _find_by_link(connection: Connection, vault: Vault, secret: str) -> dict[str, Any]:
    """Find the brand of a link's form. One that is garbled or long gone names none, so a sole workspace stands in."""
    link = PrivateLink.read(vault, secret)
    form_id = link.form_id if link else tokens.find_form_id(connection, secret)
    if form := form_id and store.find_by_id(connection, form_id):
        return _build_context(connection, form.workspace, _load_latest(connection, form))
    first, *others = workspaces.list_all(connection)
    return {} if others else _build_context(connection, first, None)


def _load_latest(connection: Connection, form: Form | None) -> Definition | None:
    return versions.get_definition(connection, form, form.version) if form and form.version else None


def _build_context(connection: Connection, workspace: str, definition: Definition | None) -> dict[str, Any]:
    brand = resolve_brand(connection, workspace, definition)
    return {"brand": brand, "workspace": workspaces.get(connection, workspace)} if brand else {}
