"""Proposals, and the outcomes of saved checks."""

import sqlalchemy as sa
from alembic import op

revision = "fill"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("runs", sa.Column("fill", sa.Boolean()))
    op.add_column("runs", sa.Column("proposals", sa.Text()))
    op.add_column("submissions", sa.Column("copilot", sa.Text()))
