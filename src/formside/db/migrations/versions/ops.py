"""Token totals and budgets, metrics, and sign-in by OpenID Connect."""

import sqlalchemy as sa
from alembic import op

revision = "ops"
down_revision = "0001"


def _workspace() -> sa.Column[str]:
    return sa.Column("workspace", sa.Text(), sa.ForeignKey("workspaces.key", ondelete="CASCADE"), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "spending",
        _workspace(),
        sa.Column("day", sa.Integer(), primary_key=True),
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("form", "agent", "model")),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in ("answers", "input_tokens", "output_tokens")),
    )
    op.create_table(
        "budgets",
        _workspace(),
        sa.Column("form", sa.Text(), primary_key=True),
        sa.Column("tokens", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "metrics",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("labels", sa.Text(), primary_key=True),
        sa.Column("total", sa.Double(), nullable=False),
    )
    op.create_table(
        "issuers",
        _workspace(),
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("issuer", "discovery")),
        sa.Column("sealed_secret", sa.Text()),
        sa.Column("allow_private", sa.Boolean(), nullable=False),
    )
    op.create_table(
        "identities",
        _workspace(),
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("issuer", "subject")),
        sa.Column("user_id", sa.Text(), sa.ForeignKey("users.id", ondelete="CASCADE"), nullable=False, index=True),
    )
