"""The bytes of documents and tool files leave their rows: for a folder on SQLite, and for chunks on PostgreSQL.

If this is cut off, the transaction is undone with every row as it was, and the next try writes the same files again.
"""

import os
import shutil
from pathlib import Path

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_CHUNK_BYTES = 256 * 1024
_OWNERS = {"documents": "document_id", "tool_files": "tool_file_id"}


def upgrade() -> None:
    _create_tables()
    for table, owner in _OWNERS.items():
        op.execute(f"INSERT INTO stored_files (id, {owner}, size) SELECT id, id, length(content) FROM {table}")
        if op.get_bind().dialect.name == "sqlite":
            _copy_to_folder(table)
        else:
            _copy_to_chunks(table)
        with op.batch_alter_table(table) as altered:
            altered.drop_column("content")
    op.add_column("documents", sa.Column("size", sa.Integer(), nullable=False, server_default="0"))
    op.execute("UPDATE documents SET size = (SELECT size FROM stored_files WHERE stored_files.id = documents.id)")


def _create_tables() -> None:
    op.create_table(
        "stored_files",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("document_id", sa.Text(), nullable=True),
        sa.Column("tool_file_id", sa.Text(), nullable=True),
        sa.Column("size", sa.Integer(), nullable=False),
        *(
            sa.ForeignKeyConstraint([owner], [f"{table}.id"], name=op.f(f"fk_stored_files_{owner}"), ondelete="CASCADE")
            for table, owner in _OWNERS.items()
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_stored_files")),
    )
    for owner in _OWNERS.values():
        op.create_index(op.f(f"ix_stored_files_{owner}"), "stored_files", [owner])
    op.create_table(
        "file_chunks",
        sa.Column("file_id", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["file_id"], ["stored_files.id"], name=op.f("fk_file_chunks_file_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("file_id", "number", name=op.f("pk_file_chunks")),
    )


def _copy_to_folder(table: str) -> None:
    connection = op.get_bind()
    database = Path(connection.engine.url.database or "")
    (folder := database.with_name(f"{database.stem}-files")).mkdir(mode=0o700, exist_ok=True)
    for rowid, file_id in connection.exec_driver_sql(f"SELECT rowid, id FROM {table}"):
        (path := folder / Path(file_id).name).touch(mode=0o600)
        with connection.connection.blobopen(table, "content", rowid, readonly=True) as blob, path.open("wb") as file:
            shutil.copyfileobj(blob, file)
    os.sync()  # before the rows lose their copies


def _copy_to_chunks(table: str) -> None:
    # Joining an empty string unpacks each file once, where `substring` would unpack it again for each chunk.
    op.execute(
        f"""INSERT INTO file_chunks (file_id, number, content)
        SELECT id, start / {_CHUNK_BYTES}, substring(whole FROM start + 1 FOR {_CHUNK_BYTES})
        FROM (SELECT id, content || ''::bytea AS whole FROM {table} OFFSET 0) AS unpacked,
            generate_series(0, length(whole) - 1, {_CHUNK_BYTES}) AS start"""
    )
