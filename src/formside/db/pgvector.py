"""pgvector's HNSW index over the signs of the embeddings, on a PostgreSQL that has the extension.

The index is on an expression, so the table is the same in every database, and a backup can be restored to any.
It is not in `metadata`, since it holds nothing of its own.
"""

import logging
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, literal_column, select, text
from sqlalchemy.exc import DBAPIError

SIGN_BITS = 512
INDEX = "embeddings_hnsw"

_AS_BITS = f"('x' || encode(signs, 'hex'))::bit({SIGN_BITS})"
# From 0.8, a search goes on until enough rows have passed its conditions.
_IS_AVAILABLE = text("""
    SELECT true FROM pg_available_extensions
    WHERE name = 'vector' AND coalesce(installed_version, default_version) !~ '^0[.][0-7][.]'""")

logger = logging.getLogger(__name__)


def create_index(connection: Connection) -> None:
    """Create the extension and the index, if the database has the one and lacks the other."""
    if connection.dialect.name == "sqlite" or has_index(connection) or not connection.scalar(_IS_AVAILABLE):
        return
    try:
        with connection.begin_nested():
            connection.exec_driver_sql("CREATE EXTENSION IF NOT EXISTS vector")
            connection.exec_driver_sql(f"CREATE INDEX {INDEX} ON embeddings USING hnsw (({_AS_BITS}) bit_hamming_ops)")
    except DBAPIError as error:  # most often, only a superuser may create the extension
        logger.warning("pgvector is installed, and is not used: %s", " ".join(str(error.orig).split()))


def has_index(connection: Connection) -> bool:
    return connection.dialect.name != "sqlite" and bool(connection.scalar(select(func.to_regclass(INDEX))))


def order_by_distance(connection: Connection, signs: bytes, limit: int) -> ColumnElement[Any]:
    """Give the ORDER BY that the index serves, and have this transaction search it for `limit` rows."""
    settings = {"hnsw.ef_search": str(limit), "hnsw.iterative_scan": "relaxed_order"}
    connection.execute(select(*(func.set_config(name, value, True) for name, value in settings.items())))
    return literal_column(f"({_AS_BITS})").op("<~>")(literal_column(f"x'{signs.hex()}'"))
