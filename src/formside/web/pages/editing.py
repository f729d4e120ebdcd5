"""Saving from an editor: a stale page is refused, and a change that breaks a published form is confirmed first.

The `editor` macro of `widgets.html` draws the other half. A post without a revision came from no screen, so it is
applied as the API would apply it.
"""

from collections.abc import Callable
from typing import TypeVar

from sqlalchemy import Connection

from formside import serialization
from formside.accounts import workspaces
from formside.accounts.users import User
from formside.db import Database
from formside.i18n import _
from formside.problems import Stale
from formside.web.dependencies import Request
from formside.web.form_fields import FormFields
from formside.web.rendering import Html, render_page
from formside.workflows import breakages

T = TypeVar("T")


async def save_unless_stale(
    db: Database,
    user: User,
    fields: FormFields,
    *,
    load: Callable[[Connection], object],
    save: Callable[[Connection], T],
) -> T:
    """Run `save`, if `load` still gives what the editor was drawn from."""

    def check_and_save(connection: Connection) -> T:
        workspaces.lock(connection, user.workspace)
        if "etag" in fields and fields.get_text("etag") != serialization.etag(load(connection)):
            raise stale_error()
        return save(connection)

    return await db.write(check_and_save)


def stale_error() -> Stale:
    return Stale(_("Someone else changed this since you opened it. Nothing was saved. Reload the page, and try again."))


async def warn_of_breakages(
    request: Request, db: Database, fields: FormFields, key: str, changed: breakages.Resource
) -> Html | None:
    """Render what saving would break, unless that is nothing, or just what the user has already accepted."""
    found = await db.compute(breakages.find, request.user.workspace, key, changed) if "etag" in fields else []
    if not found or fields.get_text("accepted") == serialization.etag(found):
        return None
    return await render_page(request, "admin/breakages.html", breakages=found)
