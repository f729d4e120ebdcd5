"""On PostgreSQL, packed results are stored uncompressed, since a search would unpack all of their texts each time."""

from alembic import op

revision = "0026"
down_revision = "0025"


def upgrade() -> None:
    if op.get_bind().dialect.name == "postgresql":
        for column in ("positions", "numbers", "texts"):
            op.execute(f"ALTER TABLE result_series ALTER COLUMN {column} SET STORAGE EXTERNAL")
        op.execute("ALTER TABLE result_blocks ALTER COLUMN ids SET STORAGE EXTERNAL")
