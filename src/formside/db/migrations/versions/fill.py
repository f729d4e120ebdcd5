"""Proposals, and the outcomes of saved checks."""

import sqlalchemy as sa
from alembic import op

revision = "fill"
down_revision = "0001"


def _form() -> sa.Column[str]:
    return sa.Column("form_id", sa.Text(), sa.ForeignKey("forms.id", ondelete="CASCADE"), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "check_outcomes",
        _form(),
        sa.Column("question", sa.Text(), primary_key=True),
        sa.Column("is_comparison", sa.Boolean(), primary_key=True),
        sa.Column("outcome", sa.Text(), nullable=False),
    )
    op.create_table(
        "check_rounds",
        _form(),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("progress", sa.Text(), nullable=False),
        sa.Column("lease", sa.DateTime(), nullable=False),
    )
    op.add_column("runs", sa.Column("fill", sa.Boolean()))
    op.add_column("runs", sa.Column("proposals", sa.Text()))
    op.add_column("submissions", sa.Column("copilot", sa.Text()))
