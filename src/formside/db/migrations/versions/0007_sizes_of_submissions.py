"""The size of each submission."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("submissions", sa.Column("size", sa.Integer(), nullable=False, server_default="0"))
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    size = "length(CAST(content AS BLOB))" if is_sqlite else "octet_length(content)"
    op.execute(sa.table("submissions", sa.column("size")).update().values(size=sa.text(size)))
    op.create_index(op.f("ix_submissions_form_id_size"), "submissions", ["form_id", "size"])
