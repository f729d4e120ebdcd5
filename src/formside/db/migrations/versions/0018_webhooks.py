"""Webhooks, their deliveries, and the lanes of jobs."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.create_table(
        "webhooks",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("workspace", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("form_ids", sa.Text()),
        sa.Column("events", sa.Text()),
        sa.Column("sealed_secret", sa.Text(), nullable=False),
        sa.Column("allow_private", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace"], ["workspaces.key"], name=op.f("fk_webhooks_workspace"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_webhooks")),
        sa.UniqueConstraint("workspace", "key", name=op.f("uq_webhooks_workspace_key")),
    )
    op.create_table(
        "webhook_deliveries",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("webhook_id", sa.Text(), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("form_id", sa.Text()),
        sa.Column("submission_id", sa.Text()),
        sa.Column("form_key", sa.Text()),
        sa.Column("reference", sa.Text()),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("last_try", sa.DateTime()),
        sa.Column("status", sa.Integer()),
        sa.Column("cause", sa.Text()),
        sa.Column("expires", sa.DateTime()),
        sa.Column("body", sa.Text()),
        sa.ForeignKeyConstraint(
            ["webhook_id"], ["webhooks.id"], name=op.f("fk_webhook_deliveries_webhook_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["form_id", "submission_id"],
            ["submissions.form_id", "submissions.id"],
            name=op.f("fk_webhook_deliveries_form_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_webhook_deliveries")),
    )
    for columns in (["expires"], ["form_id", "submission_id"], ["webhook_id", "id"], ["webhook_id", "state", "id"]):
        op.create_index(op.f(f"ix_webhook_deliveries_{'_'.join(columns)}"), "webhook_deliveries", columns)
    with op.batch_alter_table("jobs") as jobs:
        jobs.add_column(sa.Column("delivery_id", sa.Text()))
        jobs.add_column(sa.Column("lane", sa.Text()))
        jobs.create_foreign_key(
            op.f("fk_jobs_delivery_id"), "webhook_deliveries", ["delivery_id"], ["id"], ondelete="CASCADE"
        )
        jobs.create_index(op.f("ix_jobs_delivery_id"), ["delivery_id"])
        jobs.create_index(op.f("ix_jobs_kind_lane_due"), ["kind", "lane", "due"])
