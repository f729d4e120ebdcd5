"""The outbox, each member's e-mail address, and the groups that a version's notifications go to."""

import sqlalchemy as sa
from alembic import op

revision = "0021"
down_revision = "0020"


def upgrade() -> None:
    op.add_column("users", sa.Column("email", sa.Text()))
    op.create_table(
        "mails",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("workspace", sa.Text(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("recipient", sa.Text(), nullable=False),
        sa.Column("content", sa.Text(), nullable=False),
        sa.Column("sealed", sa.Text()),
        sa.Column("attachment", sa.Text()),
        sa.Column("user_id", sa.Text()),
        sa.Column("form_id", sa.Text()),
        sa.Column("submission_id", sa.Text()),
        sa.Column("is_for_staff", sa.Boolean(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("queued", sa.DateTime(), nullable=False),
        sa.Column("tried", sa.DateTime()),
        sa.Column("cause", sa.Text()),
        sa.Column("reply", sa.Text()),
        sa.Column("origin", sa.Text()),
        sa.ForeignKeyConstraint(["workspace"], ["workspaces.key"], name=op.f("fk_mails_workspace"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_mails_user_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["form_id"], ["forms.id"], name=op.f("fk_mails_form_id"), ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["form_id", "submission_id"],
            ["submissions.form_id", "submissions.id"],
            name=op.f("fk_mails_submission_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_mails")),
    )
    for columns in (
        ["user_id"],
        ["origin"],
        ["form_id", "submission_id"],
        ["submission_id", "time"],
        ["workspace", "id"],
        ["state", "id"],
    ):
        op.create_index(op.f("ix_mails_" + "_".join(columns)), "mails", columns)
    op.create_table(
        "notified_groups",
        sa.Column("form_id", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("group_key", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["form_id"], ["forms.id"], name=op.f("fk_notified_groups_form_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("form_id", "version", "group_key", name=op.f("pk_notified_groups")),
    )
