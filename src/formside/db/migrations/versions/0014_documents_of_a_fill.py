"""The documents that a press of Fill from document was given."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("runs", sa.Column("filled_from", sa.Text(), nullable=True))
