"""The user whose turn a job uses."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    with op.batch_alter_table("jobs") as jobs:
        jobs.add_column(sa.Column("user_id", sa.Text(), nullable=True))
        jobs.add_column(sa.Column("last_turn", sa.DateTime(), nullable=True))
        jobs.create_foreign_key(op.f("fk_jobs_user_id"), "users", ["user_id"], ["id"], ondelete="SET NULL")
        jobs.create_index(op.f("ix_jobs_user_id"), ["user_id"])
    op.execute("UPDATE jobs SET user_id = (SELECT owner FROM documents WHERE documents.id = jobs.document_id)")
