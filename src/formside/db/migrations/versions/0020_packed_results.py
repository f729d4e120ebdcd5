"""The packed copy of submissions, from which results are worked out. A job fills it."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    op.add_column("submissions", sa.Column("block_id", sa.Text()))
    op.add_column("submissions", sa.Column("is_packed", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_index(op.f("ix_submissions_form_id_block_id_id"), "submissions", ["form_id", "block_id", "id"])
    op.create_index(op.f("ix_submissions_form_id_is_packed_size"), "submissions", ["form_id", "is_packed", "size"])
    op.create_table(
        "result_blocks",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("form_id", sa.Text(), nullable=False),
        sa.Column("is_full", sa.Boolean(), nullable=False),
        sa.Column("ids", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["form_id"], ["forms.id"], name=op.f("fk_result_blocks_form_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_result_blocks")),
    )
    op.create_index(op.f("ix_result_blocks_form_id"), "result_blocks", ["form_id"])
    op.create_table(
        "result_series",
        sa.Column("form_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("block_id", sa.Text(), nullable=False),
        sa.Column("positions", sa.LargeBinary(), nullable=False),
        sa.Column("numbers", sa.LargeBinary(), nullable=False),
        sa.Column("texts", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["block_id"], ["result_blocks.id"], name=op.f("fk_result_series_block_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("form_id", "name", "block_id", name=op.f("pk_result_series")),
    )
    op.create_index(op.f("ix_result_series_block_id"), "result_series", ["block_id"])
