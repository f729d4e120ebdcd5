"""The vectors of passages, and the headings that passages stand under. A job fills in both."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("records", sa.Column("indexed_with", sa.Text(), nullable=False, server_default="1.0.0"))
    op.create_index(op.f("ix_records_collection_id_indexed_with"), "records", ["collection_id", "indexed_with"])
    op.add_column("passages", sa.Column("context", sa.Text(), nullable=False, server_default=""))
    op.create_table(
        "embeddings",
        sa.Column("passage_id", sa.Integer(), nullable=False, autoincrement=False),
        sa.Column("collection_id", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("batch", sa.BigInteger(), nullable=False),
        sa.Column("signs", sa.LargeBinary(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["passage_id"], ["passages.id"], name=op.f("fk_embeddings_passage_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("passage_id", name=op.f("pk_embeddings")),
    )
    op.create_index(op.f("ix_embeddings_collection_id_model_batch"), "embeddings", ["collection_id", "model", "batch"])
    op.create_table(
        "document_embeddings",
        sa.Column("document_id", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["document_id"], ["documents.id"], name=op.f("fk_document_embeddings_document_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("document_id", "model", "digest", name=op.f("pk_document_embeddings")),
    )
    with op.batch_alter_table("jobs") as jobs:
        jobs.add_column(sa.Column("collection_id", sa.Text(), nullable=True))
        jobs.create_foreign_key(
            op.f("fk_jobs_collection_id"), "collections", ["collection_id"], ["id"], ondelete="CASCADE"
        )
        jobs.create_index(op.f("ix_jobs_collection_id"), ["collection_id"])
