"""The values that a preview's prompt was sent with, for Save as check."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("runs", sa.Column("preview_values", sa.Text(), nullable=True))
