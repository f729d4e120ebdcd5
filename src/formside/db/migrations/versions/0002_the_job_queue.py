"""The job queue, with jobs for the reading and indexing that had not finished."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_UNFINISHED_DOCUMENTS = {
    "documents.read": (
        "failure IS NULL AND pages > (SELECT count(*) FROM document_pages WHERE document_id = documents.id)"
    ),
    "search.index": "id IN (SELECT document_id FROM records WHERE state = 'reading')",
}


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("workspace", sa.Text(), nullable=True),
        sa.Column("document_id", sa.Text(), nullable=True),
        sa.Column("language", sa.Text(), nullable=False),
        sa.Column("due", sa.DateTime(), nullable=False),
        sa.Column("worker", sa.Text(), nullable=True),
        sa.Column("run_again", sa.Boolean(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["document_id"], ["documents.id"], name=op.f("fk_jobs_document_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["workspace"], ["workspaces.key"], name=op.f("fk_jobs_workspace"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_jobs")),
        sa.UniqueConstraint("kind", "key", name=op.f("uq_jobs_kind_key")),
    )
    op.create_index(op.f("ix_jobs_document_id"), "jobs", ["document_id"])
    op.create_index(op.f("ix_jobs_kind_due"), "jobs", ["kind", "due"])
    for kind, is_unfinished in _UNFINISHED_DOCUMENTS.items():
        op.execute(
            f"""INSERT INTO jobs (id, kind, key, workspace, document_id, language, due, run_again, failures)
            SELECT '{kind}-' || id, '{kind}', id, workspace, id, 'en', created, false, 0
            FROM documents WHERE {is_unfinished}"""
        )
