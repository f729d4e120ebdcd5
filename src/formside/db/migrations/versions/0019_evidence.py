"""What the Copilot read in each submitted file, and where that file has the submitted values."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    op.add_column("submitted_files", sa.Column("proposed", sa.Text(), nullable=True))
    op.add_column("submitted_files", sa.Column("evidence", sa.Text(), nullable=True))
