"""What each form has learned of the labels in its documents."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.create_table(
        "learned_labels",
        sa.Column("form_id", sa.Text(), nullable=False),
        sa.Column("control", sa.Text(), nullable=False),
        sa.Column("learned", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["form_id"], ["forms.id"], name=op.f("fk_learned_labels_form_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("form_id", "control", name=op.f("pk_learned_labels")),
    )
