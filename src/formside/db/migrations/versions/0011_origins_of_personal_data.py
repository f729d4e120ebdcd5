"""The form that a document was uploaded in, and whose data a deleted account has left behind."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "form_uploads",
        sa.Column("document_id", sa.Text(), nullable=False),
        sa.Column("form_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("document_id", name=op.f("pk_form_uploads")),
        sa.ForeignKeyConstraint(
            ["document_id"], ["documents.id"], name=op.f("fk_form_uploads_document_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["form_id"], ["forms.id"], name=op.f("fk_form_uploads_form_id"), ondelete="CASCADE"),
    )
    op.create_table(
        "former_submitters",
        sa.Column("form_id", sa.Text(), nullable=False),
        sa.Column("submission_id", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("form_id", "submission_id", name=op.f("pk_former_submitters")),
        sa.ForeignKeyConstraint(
            ["form_id", "submission_id"],
            ["submissions.form_id", "submissions.id"],
            name=op.f("fk_former_submitters_form_id"),
            ondelete="CASCADE",
        ),
    )
    op.create_table(
        "former_uploaders",
        sa.Column("document_id", sa.Text(), nullable=False),
        sa.Column("user_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("document_id", name=op.f("pk_former_uploaders")),
        sa.ForeignKeyConstraint(
            ["document_id"], ["documents.id"], name=op.f("fk_former_uploaders_document_id"), ondelete="CASCADE"
        ),
    )
    for table, columns in (
        ("form_uploads", ["form_id"]),
        ("former_submitters", ["user_id"]),
        ("former_uploaders", ["user_id"]),
        ("submissions", ["form_id", "time"]),
        ("submitted_files", ["submission_id"]),
    ):
        op.create_index(op.f(f"ix_{table}_{'_'.join(columns)}"), table, columns)
