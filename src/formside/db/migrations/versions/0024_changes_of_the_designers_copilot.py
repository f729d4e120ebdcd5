"""The change that the designer's Copilot has proposed in a conversation."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    op.add_column("conversations", sa.Column("design_change", sa.Text()))
