"""Each submission's reference, state and revisions, and the groups that review it."""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"

_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"


def upgrade() -> None:
    for column in (
        sa.Column("reference", sa.Text(), nullable=False, server_default=""),
        sa.Column("state", sa.Text(), nullable=False, server_default="received"),
        sa.Column("step", sa.Text()),
        sa.Column("revision", sa.Integer(), nullable=False, server_default="1"),
        sa.Column("changed", sa.DateTime()),
        sa.Column("office", sa.Text()),
        sa.Column("language", sa.Text()),
    ):
        op.add_column("submissions", column)
    _give_references()
    op.create_index(op.f("ix_submissions_reference_form_id"), "submissions", ["reference", "form_id"], unique=True)
    op.create_index(op.f("ix_submissions_form_id_state_id"), "submissions", ["form_id", "state", "id"])
    op.create_table(
        "submission_revisions",
        sa.Column("form_id", sa.Text(), nullable=False),
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("time", sa.DateTime(), nullable=False),
        sa.Column("step", sa.Text()),
        sa.Column("reviewer_id", sa.Text()),
        sa.Column("reviewer", sa.Text()),
        sa.Column("comment", sa.Text()),
        sa.Column("audit_sequence", sa.BigInteger()),
        sa.Column("replaced", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["form_id", "submission_id"],
            ["submissions.form_id", "submissions.id"],
            name=op.f("fk_submission_revisions_form_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["reviewer_id"], ["users.id"], name=op.f("fk_submission_revisions_reviewer_id"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("form_id", "submission_id", "revision", name=op.f("pk_submission_revisions")),
    )
    op.create_index(op.f("ix_submission_revisions_reviewer_id"), "submission_revisions", ["reviewer_id"])
    op.create_table(
        "review_groups",
        sa.Column("form_id", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("step", sa.Text(), nullable=False),
        sa.Column("group_key", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["form_id"], ["forms.id"], name=op.f("fk_review_groups_form_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("form_id", "version", "step", "group_key", name=op.f("pk_review_groups")),
    )
    op.create_index(op.f("ix_review_groups_group_key"), "review_groups", ["group_key"])


def _give_references() -> None:
    submissions = sa.table("submissions", sa.column("form_id"), sa.column("id"), sa.column("reference"))
    keys = op.get_bind().execute(sa.select(submissions.c.form_id, submissions.c.id)).all()
    references: set[str] = set()
    while len(references) < len(keys):
        references.add("-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _half in range(2)))
    rows = [{"form": form, "key": key, "new": new} for (form, key), new in zip(keys, references, strict=True)]
    if rows:
        one = submissions.update().filter_by(form_id=sa.bindparam("form"), id=sa.bindparam("key"))
        op.get_bind().execute(one.values(reference=sa.bindparam("new")), rows)
