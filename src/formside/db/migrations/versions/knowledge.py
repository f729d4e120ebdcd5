"""Collections, with their records and the full-text index of their passages."""

import sqlalchemy as sa
from alembic import op

from formside.db import fulltext

revision = "knowledge"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "collections",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("workspace", sa.Text(), sa.ForeignKey("workspaces.key", ondelete="CASCADE"), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("stored", sa.Text(), nullable=False),
        sa.UniqueConstraint("workspace", "key"),
    )
    op.create_table(
        "collection_readers",
        sa.Column("collection_id", sa.Text(), sa.ForeignKey("collections.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("group_key", sa.Text(), primary_key=True),
    )
    op.create_table(
        "records",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("collection_id", sa.Text(), sa.ForeignKey("collections.id", ondelete="CASCADE"), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("folded_title", sa.Text(), nullable=False),
        sa.Column("updated", sa.DateTime(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("failure", sa.Text()),
        sa.Column("document_id", sa.Text(), sa.ForeignKey("documents.id", ondelete="SET NULL"), index=True),
        sa.Column("owns_document", sa.Boolean(), nullable=False),
        sa.Column("fields", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.UniqueConstraint("collection_id", "key"),
        sa.Index(None, "collection_id", "updated"),
        sa.Index(None, "state", "collection_id"),
    )
    op.create_table(
        "record_values",
        sa.Column("record_id", sa.Integer(), sa.ForeignKey("records.id", ondelete="CASCADE"), nullable=False),
        sa.Column("collection_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("folded", sa.Text(), nullable=False),
        sa.Column("rank", sa.Double()),
        sa.Index(None, "record_id", "name", "folded"),
        sa.Index(None, "collection_id", "name", "type"),
        sa.Index(None, "collection_id", "name", "folded", "record_id"),
    )
    op.create_table(
        "passages",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column(
            "record_id", sa.Integer(), sa.ForeignKey("records.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column("collection_id", sa.Text(), nullable=False),
        sa.Column("lot", sa.Double(), nullable=False),
        sa.Column("page", sa.Integer()),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("terms", sa.Text(), nullable=False),
        sa.Index(None, "collection_id", "lot"),
    )
    for statement in fulltext.creation(op.get_bind(), "passages", "terms"):
        op.execute(statement)
