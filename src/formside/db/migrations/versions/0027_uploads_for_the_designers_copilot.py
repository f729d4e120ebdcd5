"""Which uploads are for the designer's Copilot, so that those which are never sent can be deleted."""

import sqlalchemy as sa
from alembic import op

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    op.add_column("form_uploads", sa.Column("send_by", sa.DateTime()))
    op.create_index(op.f("ix_form_uploads_send_by"), "form_uploads", ["send_by"])
