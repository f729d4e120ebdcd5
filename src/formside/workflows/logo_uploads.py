"""Takes a new logo, and makes room for it by deleting those that nothing uses."""

import re
from datetime import timedelta
from pathlib import Path

from sqlalchemy import Connection, delete, select

from formside.accounts import workspaces
from formside.accounts.users import User
from formside.db import Database, now
from formside.documents.service import DocumentService
from formside.forms.branding import store as brands
from formside.forms.branding.brand import LOGO_PATTERN
from formside.forms.branding.logo_file import convert_to_logo
from formside.forms.branding.store import logos
from formside.forms.store import forms, revisions
from formside.forms.versions import versions

UNUSED_KEPT_FOR = timedelta(days=1)  # an editor may not have saved yet


async def add_logo(db: Database, document_service: DocumentService, user: User, path: Path) -> str:
    png = await document_service.typeset(convert_to_logo, path)

    def store(connection: Connection) -> str:
        workspaces.lock(connection, user.workspace)
        _remove_unused(connection, user.workspace)
        return brands.add_logo(connection, user, png)

    return await db.write(store)


def _remove_unused(connection: Connection, workspace: str) -> None:
    """Delete the old logos that neither the workspace's brand, a version, a draft nor an undo step names."""
    old = select(logos.c.id).filter_by(workspace=workspace).where(logos.c.added < now() - UNUSED_KEPT_FOR)
    unused = set(connection.scalars(old)) - {brands.get(connection, workspace).logo}
    for table in (versions, revisions) if unused else ():
        naming = select(table.c.definition).join(forms).where(forms.c.workspace == workspace)
        for definition in connection.scalars(naming.where(table.c.definition.contains('"logo":"logo'))):
            unused.difference_update(re.findall(LOGO_PATTERN, definition))
    connection.execute(delete(logos).where(logos.c.workspace == workspace, logos.c.id.in_(unused)))
