"""The files that tools have given. They belong to their conversation, and go with it."""

from sqlalchemy import Column, Connection, LargeBinary, Table, Text, insert, select

from formside.accounts.users import User
from formside.chat import conversations
from formside.chat.events import Attachment
from formside.db import metadata, new_id, owner_column
from formside.i18n import _
from formside.problems import NotFound
from formside.tools.interface import ToolFile

PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")  # not SVG, which can hold a script

files = Table(
    "tool_files",
    metadata,
    Column("id", Text, primary_key=True),
    owner_column("conversation_id", "conversations.id", index=True),
    Column("name", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
)


def add(connection: Connection, conversation_id: str, file: ToolFile) -> Attachment:
    is_picture = file.type in PICTURES
    type = file.type if is_picture else "application/octet-stream"
    row = {"id": new_id(), "name": file.name, "type": type}
    connection.execute(insert(files).values(**row, conversation_id=conversation_id, content=file.content))
    return Attachment(**row, kind="image" if is_picture else "file")


def get(connection: Connection, user: User, conversation_id: str, file_id: str) -> ToolFile:
    conversation = conversations.get(connection, user, conversation_id)
    query = select(files.c.name, files.c.type, files.c.content).filter_by(id=file_id, conversation_id=conversation.id)
    if row := connection.execute(query).first():
        return ToolFile(*row)
    raise NotFound(_("There is no such file."))
