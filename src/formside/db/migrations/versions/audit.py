"""The audit log's chain, checkpoints, index and private links."""

import sqlalchemy as sa
from alembic import op

from formside.db import word_index

revision = "audit"
down_revision = "0001"


def _of_workspace(name: str, *columns: sa.Column[object] | sa.Constraint, key: tuple[str, ...] = ()) -> None:
    op.create_table(
        name,
        sa.Column("workspace", sa.Text(), nullable=False),
        *columns,
        sa.ForeignKeyConstraint(["workspace"], ["workspaces.key"], name=f"fk_{name}_workspace", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("workspace", *key, name=f"pk_{name}"),
    )


def _required(name: str, kind: type) -> sa.Column[object]:
    return sa.Column(name, kind(), nullable=False)


def _optional(name: str, kind: type) -> sa.Column[object]:
    return sa.Column(name, kind(), nullable=True)


def _index(table: str, *columns: str) -> None:
    op.create_index("_".join(["ix", table, *columns]), table, list(columns))


def upgrade() -> None:
    op.drop_table("audit_entries")
    op.drop_table("audit_heads")
    _of_workspace(
        "audit_heads", _required("sequence", sa.BigInteger), _required("hash", sa.Text), _required("time", sa.DateTime)
    )
    _of_workspace(
        "audit_entries",
        _required("sequence", sa.BigInteger),
        _required("time", sa.DateTime),
        _optional("reference", sa.Text),
        _required("entry", sa.Text),
        _required("hash", sa.Text),
        _optional("erased_by", sa.BigInteger),
        *(_optional(name, sa.Text) for name in ("salt", "text", "details")),
        key=("sequence",),
    )
    _index("audit_entries", "workspace", "reference", "sequence")
    _index("audit_entries", "workspace", "time", "sequence")
    _of_workspace(
        "audit_checkpoints", _required("sequence", sa.BigInteger), _required("checkpoint", sa.Text), key=("sequence",)
    )
    _of_workspace(
        "audit_keys",
        _required("id", sa.Text),
        _required("created", sa.DateTime),
        _required("sealed_public", sa.Text),
        _optional("sealed_private", sa.Text),
        key=("id",),
    )
    link = ("reference", "kind", "key")
    _of_workspace("audit_links", *(_required(name, sa.Text) for name in link), key=link)
    _index("audit_links", "workspace", "kind", "key")
    _of_workspace(
        "audit_policies",
        _required("retention", sa.Text),
        _required("expired", sa.BigInteger),
        _optional("verified", sa.Text),
    )
    _of_workspace("audit_choices", _required("facet", sa.Text), _required("value", sa.Text), key=("facet", "value"))
    op.create_table(
        "audit_index_positions",
        sa.Column("number", sa.Integer(), nullable=False, autoincrement=False),
        _required("workspace", sa.Text),
        _required("sequence", sa.BigInteger),
        sa.ForeignKeyConstraint(
            ["workspace"], ["workspaces.key"], name="fk_audit_index_positions_workspace", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("number", name="pk_audit_index_positions"),
        sa.UniqueConstraint("workspace", name="uq_audit_index_positions_workspace"),
    )
    rowid = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "audit_entry_words",
        sa.Column("id", rowid, nullable=False, autoincrement=False),
        _optional("turn", sa.BigInteger),
        _required("words", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_audit_entry_words"),
    )
    _index("audit_entry_words", "turn")
    op.create_table(
        "audit_turns",
        sa.Column("id", rowid, nullable=False, autoincrement=False),
        _required("reference", sa.Text),
        _optional("number", sa.BigInteger),
        _required("day", sa.Integer),
        *(_optional(name, sa.Text) for name in ("model", "outcome", "feedback")),
        _required("tools", sa.Integer),
        _required("is_denied", sa.Boolean),
        _required("tokens", sa.BigInteger),
        _optional("first_word_milliseconds", sa.BigInteger),
        _required("words", sa.Text),
        sa.PrimaryKeyConstraint("id", name="pk_audit_turns"),
    )
    _index("audit_turns", "reference")
    for table in ("audit_entry_words", "audit_turns"):
        for statement in word_index.creation(op.get_bind(), table):
            op.execute(statement)

    op.execute(f"INSERT INTO audit_heads SELECT key, 0, '{'0' * 64}', '2000-01-01 00:00:00' FROM workspaces")
    op.execute("INSERT INTO audit_policies SELECT key, '{}', 0, NULL FROM workspaces")
    op.execute("INSERT INTO audit_index_positions SELECT row_number() OVER (ORDER BY key), key, 0 FROM workspaces")
