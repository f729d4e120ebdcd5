"""The size of each document."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("documents", sa.Column("size", sa.Integer(), nullable=False, server_default="0"))
    op.execute("UPDATE documents SET size = length(content)")
