"""Tools and agents."""

import sqlalchemy as sa
from alembic import op

revision = "lead"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "agents",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("workspace", sa.Text(), nullable=False),
        sa.Column("revision", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("avatar", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["workspace"], ["workspaces.key"], name=op.f("fk_agents_workspace"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_agents")),
    )
    with op.batch_alter_table("agents", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_agents_workspace"), ["workspace"], unique=False)

    op.create_table(
        "mcp_servers",
        sa.Column("workspace", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
        sa.Column("sealed_secrets", sa.Text(), nullable=False),
        sa.Column("allow_private", sa.Boolean(), nullable=False),
        sa.Column("revision", sa.Text(), nullable=False),
        sa.Column("tools", sa.Text(), nullable=True),
        sa.Column("last_error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["workspace"], ["workspaces.key"], name=op.f("fk_mcp_servers_workspace"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("workspace", "key", name=op.f("pk_mcp_servers")),
        sa.UniqueConstraint("revision", name=op.f("uq_mcp_servers_revision")),
    )
    op.create_table(
        "mcp_oauth_values",
        sa.Column("revision", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("sealed", sa.Text(), nullable=False),
        sa.Column("expires", sa.DateTime(), nullable=True),
        sa.ForeignKeyConstraint(
            ["revision"], ["mcp_servers.revision"], name=op.f("fk_mcp_oauth_values_revision"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("revision", "key", name=op.f("pk_mcp_oauth_values")),
    )
    op.create_table(
        "tool_files",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("conversation_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["conversation_id"], ["conversations.id"], name=op.f("fk_tool_files_conversation_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tool_files")),
    )
    with op.batch_alter_table("tool_files", schema=None) as batch_op:
        batch_op.create_index(batch_op.f("ix_tool_files_conversation_id"), ["conversation_id"], unique=False)

    with op.batch_alter_table("conversations", schema=None) as batch_op:
        batch_op.add_column(sa.Column("agent_id", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("provider", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("title", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("documents", sa.Text(), nullable=False))
        batch_op.add_column(sa.Column("selection", sa.Text(), nullable=False))
        batch_op.add_column(sa.Column("allowed", sa.Text(), nullable=False))
        batch_op.add_column(sa.Column("used", sa.DateTime(), nullable=False))
        batch_op.alter_column("form_id", existing_type=sa.TEXT(), nullable=True)
        batch_op.alter_column("control", existing_type=sa.TEXT(), nullable=True)
        batch_op.create_index(batch_op.f("ix_conversations_agent_id"), ["agent_id"], unique=False)
        batch_op.create_index(batch_op.f("ix_conversations_used"), ["used"], unique=False)
        batch_op.create_foreign_key(
            batch_op.f("fk_conversations_agent_id"), "agents", ["agent_id"], ["id"], ondelete="CASCADE"
        )
        batch_op.drop_column("created")

    with op.batch_alter_table("runs", schema=None) as batch_op:
        batch_op.add_column(sa.Column("attachments", sa.Text(), nullable=False))
        batch_op.add_column(sa.Column("tools", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("steps", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("decisions", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("sources", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("outputs", sa.Text(), nullable=True))
        batch_op.add_column(sa.Column("feedback", sa.Text(), nullable=True))
