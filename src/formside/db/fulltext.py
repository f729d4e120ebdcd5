"""A full-text index on a column of words: FTS5 on SQLite, and a tsvector under GIN on PostgreSQL.

The words are taken as they are, so whoever writes the column chooses the stemming, and both databases agree on what
matches. The index follows its table by itself. It is not in `metadata`, since it holds nothing of its own.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Select, column, func, literal_column, select, table

from formside.db import pgvector

_NO_STEMMING: ColumnElement[Any] = literal_column("'simple'")


def is_modelled(name: str | None, *_place: object) -> bool:
    """Say whether a table or index belongs in `metadata`. It serves as Alembic's `include_name`."""
    return "fulltext" not in (name or "") and name != pgvector.INDEX


def creation(connection: Connection, owner: str, words: str) -> list[str]:
    """Return the SQL that creates the index. The table needs an integer `id`, and its rows must never be updated."""
    index = f"{owner}_fulltext"
    if connection.dialect.name == "sqlite":
        return [
            f"CREATE VIRTUAL TABLE {index} USING fts5({words}, content={owner}, content_rowid=id, tokenize=ascii)",
            f"""CREATE TRIGGER {index}_added AFTER INSERT ON {owner} BEGIN
                INSERT INTO {index}(rowid, {words}) VALUES (new.id, new.{words}); END""",
            f"""CREATE TRIGGER {index}_deleted AFTER DELETE ON {owner} BEGIN
                INSERT INTO {index}({index}, rowid, {words}) VALUES ('delete', old.id, old.{words}); END""",
        ]
    return [
        f"ALTER TABLE {owner} ADD fulltext tsvector GENERATED ALWAYS AS (to_tsvector('simple', {words})) STORED",
        f"ALTER TABLE {owner} SET (toast_tuple_target = 8160)",  # or ranking would unpack each row, once a word
        f"CREATE INDEX {index} ON {owner} USING gin (fulltext) WITH (gin_pending_list_limit = 512)",
    ]


class FullText:
    """Queries of one table's index, on one connection. A word is made of letters and digits."""

    def __init__(self, connection: Connection, key: Column[int]) -> None:
        self._is_sqlite = connection.dialect.name == "sqlite"
        self._key = key
        self._name = f"{key.table.name}_fulltext"
        self._index = table(self._name, column("rowid"))
        self._vector: ColumnElement[Any] = literal_column(f"{key.table.name}.fulltext")

    def matching_keys(self, words: Collection[str], *, every: bool = False) -> Select[int]:
        """Select the keys of the rows with any of the words, or every one. Conditions on the table can be added."""
        if self._is_sqlite:
            return self._select_fts5_matches(_join_quoted(words, " AND " if every else " OR "))
        return select(self._key).where(self._vector.bool_op("@@")(_build_tsquery(words, " & " if every else " | ")))

    def keys_with_word(self, word: str) -> Select[int]:
        """Select the keys of the rows with one word, from the index alone where the database can."""
        if self._is_sqlite:
            return select(self._index.c.rowid).where(literal_column(self._name).match(f'"{word}"'))
        return self.matching_keys([word])

    def keys_with_prefix(self, start: str) -> Select[int]:
        """Select the keys of the rows with a word that has this prefix."""
        if self._is_sqlite:
            return self._select_fts5_matches(f'"{start}"*')
        return select(self._key).where(self._vector.bool_op("@@")(func.to_tsquery(_NO_STEMMING, f"'{start}':*")))

    def scored_keys(
        self, words: Collection[str], weights: Mapping[str, float], *, every: bool = False
    ) -> Select[int, float]:
        """Select what `matching_keys` does, each with a `score` for all the words in `weights`.

        FTS5's BM25 weighs words by itself. PostgreSQL's ranking knows nothing of other rows, so it is told.
        """
        if self._is_sqlite:
            others = [word for word in weights if word not in words]
            # BM25 counts only the words that the query names. The second half names the others, and excludes nothing.
            wanted = _join_quoted(words, " AND " if every else " OR ")
            query = self._select_fts5_matches(f"({wanted}) AND ({_join_quoted(weights, ' OR ')})" if others else wanted)
            return query.add_columns((-func.bm25(literal_column(self._name))).label("score"))
        ranks = (weight * func.ts_rank(self._vector, _build_tsquery([word], ""), 1) for word, weight in weights.items())
        return self.matching_keys(words, every=every).add_columns(reduce(add, ranks).label("score"))

    def table_conditions(self, *where: ColumnElement[bool]) -> Sequence[ColumnElement[bool]]:
        """Adapt conditions on the table to these queries, so that SQLite need not read each match to test it."""
        if not (self._is_sqlite and where):
            return where
        return [(self._index.c.rowid + literal_column("0")).in_(select(self._key).where(*where).correlate(None))]

    def _select_fts5_matches(self, query: str) -> Select[int]:
        # With `+ 0`, SQLite cannot start from the table and then search the index once for each of its rows.
        joined = self._index.join(self._key.table, self._key == self._index.c.rowid + literal_column("0"))
        return select(self._key).select_from(joined).where(literal_column(self._name).match(query))


def _join_quoted(words: Collection[str], operator: str) -> str:
    return operator.join(f'"{word}"' for word in words)


def _build_tsquery(words: Collection[str], operator: str) -> ColumnElement[Any]:
    return func.to_tsquery(_NO_STEMMING, operator.join(f"'{word}'" for word in words))
