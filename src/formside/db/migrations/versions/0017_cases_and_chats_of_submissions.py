"""The submissions behind a case, and the submission that a reviewer's chat is about."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("conversations", sa.Column("submission_id", sa.Text()))
    op.create_index(op.f("ix_conversations_submission_id"), "conversations", ["submission_id"])
    op.create_table(
        "case_submissions",
        sa.Column("form_id", sa.Text(), nullable=False),
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("case_id", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["case_id"], ["cases.id"], name=op.f("fk_case_submissions_case_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["form_id", "submission_id"],
            ["submissions.form_id", "submissions.id"],
            name=op.f("fk_case_submissions_form_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("form_id", "submission_id", name=op.f("pk_case_submissions")),
    )
    op.create_index(op.f("ix_case_submissions_case_id"), "case_submissions", ["case_id"])
