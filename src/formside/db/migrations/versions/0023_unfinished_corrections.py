"""A half-filled form can be the correction of a submission, beside its user's new form."""

import sqlalchemy as sa
from alembic import op

revision = "0023"
down_revision = "0022"


def upgrade() -> None:
    with op.batch_alter_table("fillings") as fillings:
        fillings.add_column(sa.Column("corrects", sa.Text(), nullable=False, server_default=""))
        fillings.drop_constraint(op.f("pk_fillings"), type_="primary")
        fillings.create_primary_key(op.f("pk_fillings"), ["form_id", "user_id", "is_preview", "corrects"])
