"""Blocks of one's own: sections that the designers of a workspace have saved, to put into other forms."""

from sqlalchemy import Column, Connection, Table, Text, delete, insert, select

from formside.accounts.users import User
from formside.audit import admin_log
from formside.db import Json, metadata, new_id, workspace_column
from formside.forms.controls.tree import Section
from formside.forms.design.definition import label_of
from formside.i18n import _
from formside.problems import Conflict, NotFound

MAX_BLOCKS = 100

blocks = Table(
    "blocks",
    metadata,
    workspace_column(primary_key=True),
    Column("id", Text, primary_key=True),
    Column("title", Text, nullable=False),
    Column("section", Json(Section), nullable=False),
)


def list_titles(connection: Connection, workspace: str) -> dict[str, str]:
    """List the titles by id, in the order of the alphabet."""
    rows = connection.execute(select(blocks.c.id, blocks.c.title).filter_by(workspace=workspace))
    return {row.id: row.title for row in sorted(rows, key=lambda row: row.title.casefold())}


def get(connection: Connection, workspace: str, block_id: str) -> Section:
    found: Section | None = connection.scalar(select(blocks.c.section).filter_by(workspace=workspace, id=block_id))
    if not found:
        raise NotFound(_("This block has been deleted."))
    return found


def add(connection: Connection, user: User, section: Section) -> None:
    """Save a section under its title. Saving the same one again does nothing. The caller has locked the workspace."""
    title, titles = label_of(section)[:200], list_titles(connection, user.workspace)
    if same := next((block_id for block_id, each in titles.items() if each == title), None):
        if get(connection, user.workspace, same) == section:
            return
        raise Conflict(_("There is a block “%(title)s” already. Delete it, or retitle this section.", title=title))
    if len(titles) >= MAX_BLOCKS:
        raise Conflict(_("A workspace can have up to %(limit)d blocks.", limit=MAX_BLOCKS))
    connection.execute(insert(blocks).values(workspace=user.workspace, id=new_id(), title=title, section=section))
    admin_log.record_admin_action(connection, user, "block.added", text=title)


def remove(connection: Connection, user: User, block_id: str) -> None:
    """Delete a block, if it is still there. The forms that it was put into have their own copies."""
    if title := list_titles(connection, user.workspace).get(block_id):
        connection.execute(delete(blocks).filter_by(workspace=user.workspace, id=block_id))
        admin_log.record_admin_action(connection, user, "block.deleted", text=title)
