"""Embedded users and their tokens, each user's preferences, and the sites that may embed a form."""

import sqlalchemy as sa
from alembic import op

revision = "widget"
down_revision = "0001"


def upgrade() -> None:
    for name in ("external_id", "language", "send_mode"):
        op.add_column("users", sa.Column(name, sa.Text()))
    op.create_index("ix_users_workspace_external_id", "users", ["workspace", "external_id"], unique=True)
    for name in ("only_form", "claims"):
        op.add_column("tokens", sa.Column(name, sa.Text()))
    op.add_column("runs", sa.Column("targets", sa.Text()))
    op.create_table(
        "form_origins",
        sa.Column("form_id", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["form_id"], ["forms.id"], name="fk_form_origins_form_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("form_id", "origin", name="pk_form_origins"),
    )
