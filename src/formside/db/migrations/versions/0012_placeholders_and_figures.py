"""A conversation's placeholders for personal data, and the figures of an answer that no source has."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("conversations", sa.Column("placeholders", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("unsupported", sa.Text(), nullable=True))
