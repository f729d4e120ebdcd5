"""The controls that were hidden when a form was submitted. For earlier submissions they stay unknown."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("submissions", sa.Column("hidden", sa.Text(), nullable=True))
