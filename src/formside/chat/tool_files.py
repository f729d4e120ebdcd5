"""The files that tools have given. They belong to their conversation, and go with it."""

from sqlalchemy import Column, Connection, Table, Text, insert, select

from formside.accounts.users import User
from formside.chat import conversations
from formside.chat.events import Attachment
from formside.db import files, metadata, new_id, owner_column
from formside.db.files import StoredFile
from formside.i18n import _
from formside.problems import NotFound
from formside.tools.interface import ToolFile

PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # not SVG, which can hold a script

tool_files = Table(
    "tool_files",
    metadata,
    Column("id", Text, primary_key=True),
    owner_column("conversation_id", "conversations.id", index=True),
    Column("name", Text, nullable=False),
    Column("type", Text, nullable=False),
)


def add(connection: Connection, conversation_id: str, file: ToolFile) -> Attachment:
    is_picture = file.type in PICTURES
    type = file.type if is_picture else "application/octet-stream"
    row = {"id": new_id(), "name": file.name, "type": type}
    connection.execute(insert(tool_files).values(**row, conversation_id=conversation_id))
    files.add(connection, row["id"], file.content, tool_file_id=row["id"])
    return Attachment(**row, kind="image" if is_picture else "file")


def get(connection: Connection, user: User, conversation_id: str, file_id: str) -> tuple[StoredFile, str, str]:
    """Return a file of a conversation that this user may read, with its name and type."""
    conversation = conversations.get(connection, user, conversation_id)
    query = select(tool_files.c.name, tool_files.c.type).filter_by(id=file_id, conversation_id=conversation.id)
    if row := connection.execute(query).first():
        return files.get(connection, file_id), row.name, row.type
    raise NotFound(_("There is no such file."))
