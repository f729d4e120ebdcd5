"""The way from what was read to its entries, with the readings of conversations that the log still names."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

_READINGS = """SELECT workspace, sequence, entry, details FROM audit_entries
    WHERE reference IS NULL AND (details LIKE '%"conversation":%' OR details LIKE '%"reference":%')"""


def upgrade() -> None:
    readings = op.create_table(
        "audit_readings",
        sa.Column("workspace", sa.Text(), nullable=False),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
        sa.Column("first_id", sa.Text(), nullable=False),
        sa.Column("last_id", sa.Text(), nullable=False),
        sa.Column("form", sa.Text(), nullable=False),
        sa.Column("actor", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace"], ["workspaces.key"], name=op.f("fk_audit_readings_workspace"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("workspace", "sequence", "first_id", name=op.f("pk_audit_readings")),
    )
    op.create_index(
        op.f("ix_audit_readings_workspace_form_last_id"), "audit_readings", ["workspace", "form", "last_id"]
    )
    rows = []
    for workspace, sequence, stored_entry, stored_details in op.get_bind().execute(sa.text(_READINGS)):
        try:
            entry, details = json.loads(stored_entry), json.loads(stored_details)
            reference = details.get("conversation") or details["reference"]
            row = {"workspace": workspace, "sequence": sequence, "first_id": reference, "last_id": reference}
            rows.append(row | {"form": "", "actor": entry["actor"], "action": entry["action"]})
        except (ValueError, KeyError):  # a damaged entry must not stop the upgrade
            continue
    op.bulk_insert(readings, rows)
    # What an auditor typed in the place of a reference may be anything, and must stay within reach of retention.
    op.execute(
        """DELETE FROM audit_readings WHERE NOT EXISTS (SELECT 1 FROM audit_entries
        WHERE audit_entries.workspace = audit_readings.workspace AND reference = audit_readings.first_id)"""
    )
